import pytest

import gemsdx
from gemsdx_registry.onnx.export import export, sketch
from gemsdx_registry.runtime.prediction import LoadedModel
from support import cohort


@pytest.fixture(scope="session")
def split():
    data = cohort(n=90, genes=60, effect=2.0)
    data = data.replace(genes=["SEPT2", "HLA-A", "1007_s_at", "ENSG00000141510.7", *data.genes[4:]])
    parts = data.take(range(60)), data.take(range(60, 90))
    for part in parts:
        part.X.flags.writeable = False
    return parts


@pytest.fixture(scope="session")
def searched(split):
    study = gemsdx.Study(
        normalizers="zscore",
        selectors={"name": "bw", "genes": 30},
        classifiers={"name": "svm-ovr", "kernel": "linear", "C": 0.1},
    )
    return gemsdx.search(split[0], study, threads=1)


@pytest.fixture(scope="session")
def model(searched):
    return LoadedModel(export(searched), "toy", 3, lambda: sketch(searched))
