"""A real Chromium on a real server. A script error or an outside request fails any test."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from pages import sign_in
from served import CHROMIUM_FLAGS, Server, table_of
from support import cohort, unavailable


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("browsed"), "--upload-mb", "2") as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("needs chromium on PATH")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, server):
    context = browser.new_context(base_url=server.address)
    context.set_default_timeout(120_000)
    requested, faults = [], []
    context.on("request", lambda request: requested.append(request.url))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("weberror", lambda error: faults.append(error.error))
    # A request that the policy blocks is never sent, and shows only here.
    context.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page = context.new_page()
    sign_in(page)
    yield page
    context.close()
    assert not faults
    assert f"{server.address}/api/catalog" in requested
    assert [url for url in requested if not url.startswith(f"{server.address}/")] == []


@pytest.fixture(scope="session")
def population():
    return cohort(n=84, genes=30, effect=3)


@pytest.fixture(scope="session")
def training(population):
    return population.take(np.arange(60))


@pytest.fixture(scope="session")
def new(population):
    return population.take(np.arange(60, 84))


@pytest.fixture(scope="session")
def built(server, training):
    """The jobs that built `tumour/1` and `tumour/2`."""
    given = {"name": "tumour", "outer": 3}
    first = server.submit(table_of(training), note="First <try>", **given)
    second = server.submit(table_of(training), study='classifiers = ["knn"]', **given)
    jobs = [server.ended(first), server.ended(second)]
    assert [job["status"] for job in jobs] == ["finished"] * 2, jobs
    return jobs
