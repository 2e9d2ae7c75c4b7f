"""Every reader, plugin, kind of run and use of a model, through each interface, small and large.

python benchmarks/surface.py [--quick] [--write] [readers] [runs] [uses] [analyses] [plugins]

--quick takes only the small input, and of the readers only the first file and folder through every
interface.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path

import httpx2
import numpy as np
from playwright.sync_api import sync_playwright

import gemsdx
from common import QUICK, ROOT, publish, table, timed
from formats import PRODUCERS, write_all, write_folder, write_others
from gemsdx import simulate
from gemsdx.catalog.discovery import catalog
from gemsdx.catalog.stock import outcomes_of
from gemsdx.report import render
from gemsdx_app.wording import flags
from serving import BIN, server

sys.path.append(str(ROOT / "tests"))
from pages import click, downloaded, field, figure
from served import CHROMIUM_FLAGS, until

SHAPES = [(60, 2_000)] if QUICK else [(60, 2_000), (250, 12_000)]
INTERFACES = ["Python", "Command", "HTTP", "Browser"]
BASE = gemsdx.Study(design={"outer": 3}, normalizers="zscore", selectors="none")
SURVIVAL = {"time": "time", "event": "event"}


def gems(*words, **settings):
    command = [BIN / "gems", *map(str, words), *flags(settings)]
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)


def seen(locator):
    """Wait for it. Playwright's own wait slows to one look in half a second."""
    until(locator.is_visible, seconds=180, pause=0.02)
    return locator


class Bench:
    """Inputs of one shape, a server and a browser, and the seconds that each row has taken."""

    def __init__(self, shape, folder, client, browser, seconds):
        self.shape, self.folder, self.client, self.browser = shape, folder, client, browser
        self.seconds, self.page, self.numbers = seconds, None, itertools.count()

    def row(self, title, **works):
        """Time each interface's way of doing one thing, and give what Python's returned."""
        values = {}
        for interface in INTERFACES:
            if work := works.get(interface.lower()):
                taken, values[interface] = timed(work)
                self.seconds[title][interface].append(f"{taken:.{3 if taken < 0.1 else 2}f}")
                print(title, interface, f"{taken:.3f}", file=sys.stderr, flush=True)
        return values.get("Python")

    def place(self):
        return self.folder / f"output{next(self.numbers)}"

    def write(self, name, data):
        (path := self.folder / f"{name}.tsv").write_bytes(simulate.to_tsv(data, 3))
        return path

    def cohort(self, times=1, **traits):
        return simulate.cohort(times * self.shape[0], self.shape[1], 4, seed=2, **traits)

    @cached_property
    def labs(self):
        """Three labs' tables, each of the full size."""
        return [*map(self.write, "ABC", simulate.labs(self.cohort(3), ["log"] * 3, lacking=0))]

    def get(self, route):
        return self.client.get(f"/api/{route}").raise_for_status()

    def post(self, route, *paths, **fields):
        files = [("file", (path.name, path.read_bytes())) for path in paths]
        return self.client.post(f"/api/{route}", data=fields, files=files).raise_for_status()

    def job(self, *paths, route="jobs", **fields):
        address = f"jobs/{self.post(route, *paths, **fields).json()['id']}"
        until(lambda: self.get(address).json()["status"] not in ("queued", "running"), 3600, 0.05)
        assert self.get(address).json()["status"] == "finished"

    def visit(self, address):
        """A fresh page, loaded before any clock starts."""
        if self.page:
            self.page.close()
        self.page = self.browser.new_page(base_url=str(self.client.base_url))
        self.page.set_default_timeout(180_000)
        self.page.goto(address)
        seen(self.page.get_by_role("heading", level=1))
        return self.page

    def choose(self, paths, outcome):
        self.page.locator("#field-file").set_input_files(paths)
        return seen(outcome)


def readers(bench):
    data = bench.cohort()
    paths = write_all(data, bench.folder) | write_others(data, bench.folder)
    for number, (kind, path) in enumerate(paths.items()):
        works = {"python": partial(gemsdx.read, path)}
        assert works["python"]().X.shape == bench.shape
        if not (QUICK and number):
            shown = figure(bench.visit("#/study/dataset"), "First genes")
            works |= {
                "command": partial(gems, "inspect", path),
                "http": partial(bench.post, "inspect", path),
                "browser": partial(bench.choose, path, shown),
            }
        bench.row(f"Reading {kind}", **works)

    def send(folder, paths):
        files = [
            ("files", (path.relative_to(folder.parent).as_posix(), path.read_bytes()))
            for path in paths
        ]
        held = bench.client.post("/api/uploads", files=files).raise_for_status()
        bench.post("inspect", file=held.json()["id"])

    def choose(folder):
        field(bench.page, "Choose a folder of samples").set_input_files(folder)
        seen(figure(bench.page, "First genes"))

    for number, producer in enumerate(PRODUCERS):
        paths = write_folder(producer, folder := bench.folder / producer, *bench.shape)
        works = {"python": partial(gemsdx.read, folder)}
        if not (QUICK and number):
            bench.visit("#/study/dataset")
            works |= {
                "command": partial(gems, "inspect", folder),
                "http": partial(send, folder, paths),
                "browser": partial(choose, folder),
            }
        bench.row(f"Reading a folder of {producer} files", **works)


def runs(bench):
    def run(title, paths, settings=(), **reading):
        def in_python():
            return gemsdx.run(gemsdx.read(paths, **reading), gemsdx.Study(**dict(settings)))

        def in_browser():
            bench.choose(paths, figure(page, "First genes"))
            click(page, "Run now")
            seen(page.get_by_role("button", name="Promote to champion"))

        page, given = bench.visit("#/study/dataset"), reading | dict(settings)
        return bench.row(
            f"{title}, stored",
            python=in_python,
            command=partial(gems, "run", *paths, **given),
            http=partial(bench.job, *paths, **given),
            browser=None if given else in_browser,
        )

    result = run("The default study", bench.labs[:1])
    bench.row(
        "Its report",
        python=partial(render, gemsdx.search(result.data)),
        http=partial(bench.get, f"jobs/{result.run_id}/report"),
        browser=lambda: (
            bench.page.reload(),
            seen(bench.page.frame_locator("iframe").locator("h1")),
        ),
    )
    run("Three cohorts", bench.labs)
    run("A panel of 10 genes", bench.labs[:1], {"panel": 10})
    run("A panel of the size that it finds", bench.labs[:1], {"panel": "auto"})
    with_age = bench.write("clinical", bench.cohort(clinical=True))
    run("Clinical inputs", [with_age], target="class", clinical=["age", "stage"])
    run("Survival", [bench.write("survival", bench.cohort(outcome="survival"))], **SURVIVAL)
    run("A number", [bench.write("number", bench.cohort(outcome="continuous"))], target="value")


def uses(bench):
    from gemsdx_registry import versions
    from gemsdx_registry.runtime import formula, validation
    from gemsdx_registry.versions import erasing, monitor, transfer

    home, other, _ = bench.labs
    result = gemsdx.run(gemsdx.read(home), name="used")
    model = f"used/{result.version}"
    version, loaded = versions.resolve(model), gemsdx.load_model(model)
    page = bench.visit(f"#/diagnose/{model}")
    bench.row(
        "Predicting for a table",
        python=lambda: gemsdx.load_model(model).predict(other),
        command=partial(gems, "predict", model, other),
        http=partial(bench.post, "predict", other, model=model),
        browser=partial(bench.choose, other, figure(page, "Called")),
    )
    bench.row(
        "Adapting to that lab",
        python=partial(gemsdx.adapt, model, other, name="adapted"),
        command=partial(gems, "adapt", model, other, name="adapted"),
        http=partial(bench.post, "adapt", other, model=model, name="adapted"),
        browser=lambda: (
            click(page, "Adapt the model to this lab"),
            until(lambda: figure(page, "Called").all_inner_texts() not in ([], ["0"]), 180, 0.02),
        ),
    )
    # A cohort is logged only once, so each interface gets its own.
    data = gemsdx.read(other)
    cohorts = [bench.write(f"new{i}", data.take(np.arange(i, len(data.X)))) for i in range(4)]

    def validate():
        known = loaded.read(cohorts[0], target="class")
        versions.log_validation(version, validation.validate(loaded, known), known)

    page = bench.visit(f"#/diagnose/{model}")
    page.get_by_text("Validate on known outcomes").click()
    field(page, "Diagnosis column").fill("class")
    logged = page.get_by_role("link", name="See the validation's report")
    bench.row(
        "Validating, with its report",
        python=validate,
        command=partial(gems, "predict", model, cohorts[1], target="class"),
        http=partial(bench.post, "predict", cohorts[2], model=model, target="class"),
        browser=partial(bench.choose, cohorts[3], logged),
    )
    page = bench.visit(f"#/model/{model}")
    bench.row(
        "The monitor",
        python=partial(monitor.summary, "used"),
        command=partial(gems, "models", "monitor", "used"),
        http=partial(bench.get, "models/used/monitor"),
        browser=lambda: (page.reload(), seen(page.get_by_text("Week of").first)),
    )
    bench.row(
        "The formula",
        python=lambda: formula.of(gemsdx.load_model(model)).to_dict(),
        command=partial(gems, "models", "formula", model, "--json"),
        http=partial(bench.get, f"models/{model}/formula"),
    )
    bench.row(
        "The formula as a calculator",
        command=partial(gems, "models", "formula", model, "-o", f"{bench.place()}.xlsx"),
        http=partial(bench.get, f"models/{model}/formula?format=xlsx"),
        browser=partial(downloaded, page, "Download as a calculator"),
    )
    folder = bench.place()
    bench.row(
        "Exporting",
        python=partial(transfer.export, version, folder),
        command=partial(gems, "models", "export", model, bench.place()),
        http=partial(bench.get, f"models/{model}/export.zip"),
        browser=partial(downloaded, page, "Export"),
    )
    bench.row("Predicting from that folder", command=partial(gems, "predict", folder, other))
    archive, copy = Path(shutil.make_archive(folder, "zip", folder)), f"copy{bench.shape[0]}"
    bench.row(
        "Importing",
        python=partial(transfer.adopt, folder, copy),
        command=partial(gems, "models", "import", folder, name=copy),
        http=partial(bench.post, "import", archive, name=copy),
    )
    bench.row(
        "Erasing",
        python=partial(erasing.erase, f"{copy}/1"),
        command=partial(gems, "erase", f"{copy}/2"),
        http=lambda: bench.client.delete(f"/api/models/{copy}/3").raise_for_status(),
    )


def analyses(bench):
    path = bench.labs[0]
    data, study = gemsdx.read(path), BASE.replace(classifiers="ridge")
    both = [gemsdx.run(data, each) for each in (None, gemsdx.Study(classifiers="centroid"))]
    ids = [each.run_id for each in both]
    bench.row(
        "A paper's files",
        python=partial(gemsdx.paper, ids[0], bench.place()),
        command=partial(gems, "paper", ids[0], "-o", bench.place()),
        http=partial(bench.get, f"jobs/{ids[0]}/paper.zip"),
        browser=partial(downloaded, bench.visit(f"#/run/{ids[0]}"), "Files for a paper"),
    )
    bench.row(
        "Comparing two runs",
        python=partial(gemsdx.compare, both),
        command=partial(gems, "compare", *ids),
        http=partial(bench.post, "compare", runs=ids),
    )
    (file := path.with_name("study.toml")).write_text(study.to_toml())
    bench.row(
        "The sensitivity suite",
        python=partial(gemsdx.sensitivity, data, study),
        command=partial(gems, "sensitivity", path, study=file),
        http=partial(bench.job, path, route="sensitivity", study=study.to_toml()),
    )


def plugins(bench):
    """Each on the first outcome that it is made for."""
    for kind in ("normalizers", "selectors", "classifiers"):
        for name, plugin in catalog().plugins[kind].items():
            outcome = outcomes_of(kind, plugin)[0]
            data = bench.cohort(outcome=outcome, counts=kind == "normalizers", batches=3)
            entry = {"name": name}
            if getattr(plugin.estimator, "wants_gene_sets", False):
                entry["sets"] = {f"set{i}": data.genes[i::50][:100] for i in range(50)}
            learner = {"classifiers": "cox" if outcome == "survival" else "ridge"}
            search = partial(gemsdx.search, data, BASE.replace(**learner | {kind: entry}))
            if bench.shape == SHAPES[0]:
                search()
            bench.row(f"{kind[:-1].capitalize()} `{name}`", python=search)


def measure(folder, client, browser):
    seconds = defaultdict(lambda: defaultdict(list))
    parts = [readers, runs, uses, analyses, plugins]
    for shape in SHAPES:
        (own := folder / str(shape[0])).mkdir()
        bench = Bench(shape, own, client, browser, seconds)
        if shape == SHAPES[0]:  # Imports, the workspace and the server's job process come first.
            gemsdx.run(gemsdx.read(bench.labs[0]))
            bench.job(bench.labs[0])
        for part in [each for each in parts if each.__name__ in sys.argv] or parts:
            part(bench)
    return [[row, *(" / ".join(cells[i]) for i in INTERFACES)] for row, cells in seconds.items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ["GEMS_HOME"] = scratch
        for variable in ("MLFLOW_TRACKING_URI", "GEMS_TOKEN"):
            os.environ.pop(variable, None)
        chromium = shutil.which("chromium") or sys.exit("Chromium is not on PATH.")
        with (
            server(["gems", "serve"]) as port,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=600) as http,
            playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS) as opened,
        ):
            rows = measure(Path(scratch), http, opened)
    publish("surface", table(["Seconds, small / large", *INTERFACES], rows))
