import numpy as np
import pytest

from served import Server, table_of
from support import cohort


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served"), "--upload-mb", "2") as running:
        yield running


@pytest.fixture
def same_workspace(server, monkeypatch):
    """Commands in the test's own process work on the server's workspace."""
    monkeypatch.setenv("GEMS_HOME", str(server.home))


@pytest.fixture(scope="session")
def population():
    return cohort(n=66, genes=30, effect=3)


@pytest.fixture(scope="session")
def training(population):
    return population.take(np.arange(60))


@pytest.fixture(scope="session")
def new(population):
    return population.take(np.arange(60, 66))


@pytest.fixture(scope="session")
def built(server, training):
    """The jobs that built `tumour/1` and `tumour/2`, whose probabilities differ."""
    sets = [("gene_sets", ("sets.gmt", b"MARKERS\t-\tgene1\tgene2\tgene3\tgene6\tgene11\n"))]
    first = server.submit(table_of(training), files=sets, name="tumour", note="First <try>", seed=3)
    second = server.submit(table_of(training), name="tumour", study='classifiers = ["centroid"]')
    jobs = [server.ended(first), server.ended(second)]
    assert [job["status"] for job in jobs] == ["finished"] * 2, jobs
    return jobs
