"""A report's CPU time beside the search's, and with --picture, the picture of one in the docs."""

import io
import subprocess
import sys
import time

import common
import gemsdx
from gemsdx import simulate

INPUTS = {
    "SRBCT": lambda: common.load("SRBCT"),
    "Brain_Tumor2": lambda: common.load("Brain_Tumor2"),
    "tcga_paired": lambda: common.load("tcga_paired", groups="patient"),
    "Simulated": lambda: simulate.cohort(1000, 20000, 5),
}


def cpu(work):
    start = time.process_time()
    found = work()
    return time.process_time() - start, found


def measure(name):
    """In a process of its own, so that the report's imports and templates are counted."""
    gemsdx.search(simulate.cohort(150, 200))  # Loads the compiled code, which is not the report's.
    data = INPUTS[name]()
    search, result = cpu(lambda: gemsdx.search(data))
    result.assessment.to_dict()
    panel, _ = cpu(lambda: result.panel)
    plots, _ = cpu(lambda: [plot.svg for plot in result.plots.values()])

    def documents():
        from gemsdx.report import model_card, paper_contents, render

        model_card(result)
        paper_contents(result)
        return render(result)

    again, _ = cpu(lambda: [plot.svg for plot in result.plots.values()])
    rest, text = cpu(documents)
    shape = f"{len(data.samples):,} x {len(data.genes):,}, {len(data.classes)}"
    # The report writes each plot out once more, which is counted already.
    seconds = (f"{each:.2f} s" for each in (search, panel, plots, rest - again))
    print(name, shape, *seconds, f"{len(text) / 1000:,.0f} kB", sep="\t")


def picture():
    from PIL import Image
    from playwright.sync_api import sync_playwright

    from gemsdx.report import render

    result = gemsdx.search(simulate.cohort(140, 2000, 4, shares=[5, 4, 3, 2], markers=8, seed=1))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        page = browser.new_page(viewport={"width": 920, "height": 900})
        page.set_content(render(result, name="simulated"))

        def part(first, last):
            top, end = (page.locator(each).first.bounding_box() for each in (first, last))
            height = end["y"] + end["height"] - top["y"] + 16
            clip = {"x": 0, "y": top["y"] - 12, "width": 920, "height": height}
            return Image.open(io.BytesIO(page.screenshot(full_page=True, clip=clip)))

        left = [part("header", "#performance")]
        right = [part("#panel", "#panel .columns"), part("#genes", "#genes .columns")]
        browser.close()
    height = max(sum(each.height for each in side) for side in (left, right))
    sheet = Image.new("RGB", (1840, height), "white")
    for x, side in ((0, left), (920, right)):
        for place, each in enumerate(side):
            sheet.paste(each, (x, sum(above.height for above in side[:place])))
    sheet.quantize(256, Image.Quantize.MAXCOVERAGE).save(
        common.ROOT / "docs/report.png", optimize=True
    )


if "--one" in sys.argv:
    measure(sys.argv[-1])
elif "--picture" in sys.argv:
    picture()
else:
    rows = [
        subprocess.check_output([sys.executable, __file__, "--one", name], text=True)
        .strip()
        .split("\t")
        for name in list(INPUTS)[: 1 if common.QUICK else None]
    ]
    header = [
        "Data",
        "Samples x genes, classes",
        "Search",
        "Smallest panel",
        "Plots",
        "The rest",
        "File",
    ]
    common.publish("report-time", common.table(header, rows))
