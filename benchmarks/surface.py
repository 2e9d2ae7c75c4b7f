"""Every reader, plugin, report and analysis, through each interface, on two sizes of input."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx2
from playwright.sync_api import sync_playwright

import gemsdx
from common import QUICK, ROOT, publish, table, timed
from formats import write_all
from gemsdx.catalog.discovery import catalog
from gemsdx.report import render
from gemsdx.simulate import cohort
from serving import BIN, server

sys.path.append(str(ROOT / "tests"))
from served import CHROMIUM_FLAGS, until

SHAPES = [(60, 2_000)] + [(250, 12_000)] * (not QUICK)
INTERFACES = ["Python", "Command", "HTTP", "Browser"]
BASE = gemsdx.Study(
    design={"outer": 3}, normalizers="zscore", selectors="none", classifiers="ridge"
)
RUN, REPORT, PREDICT = "The default study, stored", "Its report", "Diagnosing the whole table"


def gems(*words):
    subprocess.run([BIN / "gems", *map(str, words)], check=True, capture_output=True)


def post(client, route, path, **fields):
    with path.open("rb") as file:
        return client.post(route, data=fields, files={"file": file}).raise_for_status()


def job(client, path):
    address = f"/api/jobs/{post(client, '/api/jobs', path, name='http').json()['id']}"
    for _ in range(6000):
        if (status := client.get(address).json()["status"]) not in ("queued", "running"):
            break
        time.sleep(0.05)
    assert status == "finished", status
    return address


def readers(paths, shape, client, wizard, clock):
    for kind, path in paths.items():
        row = f"Reading {kind}"
        assert gemsdx.read(path).X.shape == shape
        clock(row, "Python", partial(gemsdx.read, path))
        clock(row, "Command", partial(gems, "inspect", path))
        clock(row, "HTTP", partial(post, client, "/api/inspect", path))
        with wizard() as page:
            shown = page.get_by_text(f"{shape[1]:,}").first
            clock(row, "Browser", partial(choose, page, path, shown))


def seen(locator):
    """Wait for it. Playwright's own wait slows to one look in half a second."""
    until(locator.is_visible, seconds=300, pause=0.02)
    return locator


def choose(page, path, outcome):
    page.locator("#file").set_input_files(path)
    seen(outcome)


def main_job(path, client, wizard, clock):
    data = gemsdx.read(path)
    result = clock(RUN, "Python", lambda: gemsdx.run(data, name="python"))
    clock(RUN, "Command", partial(gems, "run", path))
    address = clock(RUN, "HTTP", partial(job, client, path))
    clock(REPORT, "Python", partial(render, gemsdx.search(data)))
    clock(REPORT, "HTTP", lambda: client.get(f"{address}/report").raise_for_status())
    clock(PREDICT, "Python", lambda: gemsdx.load_model("python").predict(path))
    clock(PREDICT, "Command", partial(gems, "predict", "python", path))
    clock(PREDICT, "HTTP", partial(post, client, "/api/predict", path, model="python"))
    with wizard() as page:

        def run():
            page.locator("#file").set_input_files(path)
            seen(page.get_by_role("button", name="Run now")).click()
            seen(page.get_by_role("button", name="Promote to champion"))

        def report():
            page.reload()
            seen(page.frame_locator("iframe").locator("h1").first)

        clock(RUN, "Browser", run)
        clock(REPORT, "Browser", report)
        page.get_by_role("link", name="Diagnose new patients").click()
        page.get_by_label("Model", exact=True).wait_for()
        clock(
            PREDICT,
            "Browser",
            partial(choose, page, path, page.get_by_role("region", name="Diagnoses")),
        )
    return result


def analyses(path, result, clock):
    other = gemsdx.run(result.data, BASE.replace(design={}), name="other")
    clock("Comparing two runs", "Python", partial(gemsdx.compare, [result, other]))
    clock("Comparing two runs", "Command", partial(gems, "compare", result.run_id, other.run_id))
    study = path.with_name("study.toml")
    study.write_text(BASE.to_toml())
    clock("The sensitivity suite", "Python", partial(gemsdx.sensitivity, result.data, BASE))
    clock("The sensitivity suite", "Command", partial(gems, "sensitivity", path, "--study", study))


def plugins(shape, clock):
    counts, logs = (cohort(*shape, 4, counts=flag, batches=3, seed=3) for flag in (True, False))
    for kind in ("normalizers", "selectors", "classifiers"):
        for name in catalog().plugins[kind]:
            data = counts if kind == "normalizers" else logs
            search = partial(gemsdx.search, data, BASE.replace(**{kind: name}))
            if shape == SHAPES[0]:
                search()
            clock(f"{kind[:-1].capitalize()} `{name}`", "Python", search)


def measure(folder, client, browser):
    seconds = defaultdict(lambda: defaultdict(list))

    def clock(row, interface, work):
        taken, value = timed(work)
        seconds[row][interface].append(f"{taken:.3f}" if taken < 0.1 else f"{taken:.2f}")
        print(row, interface, f"{taken:.3f}", file=sys.stderr, flush=True)
        return value

    def wizard():
        page = browser.new_page(base_url=str(client.base_url))
        page.set_default_timeout(300_000)
        page.goto("/#/study/dataset")
        page.get_by_role("heading", name="Your dataset").wait_for()
        return closing(page)

    for shape in SHAPES:
        paths = write_all(cohort(*shape, 4, seed=2), folder)
        if shape == SHAPES[0]:  # Imports, the workspace and the server's job process come first.
            gemsdx.run(gemsdx.read(paths["TSV"]))
            job(client, paths["TSV"])
        readers(paths, shape, client, wizard, clock)
        analyses(paths["TSV"], main_job(paths["TSV"], client, wizard, clock), clock)
        plugins(shape, clock)
    return [[row, *(" / ".join(cells[i]) for i in INTERFACES)] for row, cells in seconds.items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ["GEMS_HOME"] = scratch
        for variable in ("MLFLOW_TRACKING_URI", "GEMS_TOKEN"):
            os.environ.pop(variable, None)
        chromium = shutil.which("chromium") or sys.exit("Chromium is not on PATH.")
        with (
            server(["gems", "serve"], "/api/health") as port,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as http,
            playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS) as opened,
        ):
            rows = measure(Path(scratch), http, opened)
    publish("surface", table(["Seconds, small / large", *INTERFACES], rows))
