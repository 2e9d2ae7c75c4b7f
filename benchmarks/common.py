"""What the benchmark scripts share: the public data, timing, and publishing a table in the docs."""

import os
import re
import sys
import time
from pathlib import Path

import numpy as np

import gemsdx

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("GEMS_TEST_DATA", ROOT.parent / "shared" / "data"))
SETS = ["9_Tumors", "Brain_Tumor1", "Brain_Tumor2", "Leukemia1", "SRBCT", "DLBCL"]
QUICK = "--quick" in sys.argv


def locate(name):
    """The file of a benchmark set or cohort."""
    path = DATA / ("benchmark" if name in SETS else "cohorts") / f"{name}.tsv.gz"
    if not path.exists():
        sys.exit(f"{path} is missing. The public data is not shipped: set GEMS_TEST_DATA.")
    return path


def load(name, **options):
    return gemsdx.read(locate(name), target="class", **options)


def timed(work, repeats=1):
    """The median seconds that `work` takes, and its last value."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), value


def geomean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(name, markdown):
    """Print a result; with --write, also store it between its markers in the docs."""
    print(markdown, end="\n\n", flush=True)
    if "--write" not in sys.argv:
        return
    block = re.compile(rf"(<!-- {re.escape(name)} -->).*?(<!-- /{re.escape(name)} -->)", re.DOTALL)
    for page in (ROOT / "docs").glob("*.md"):
        text, found = block.subn(lambda m: f"{m[1]}\n{markdown}\n{m[2]}", page.read_text("utf-8"))
        if found:
            page.write_text(text, "utf-8")
            return
    sys.exit(f"No page in docs/ has the markers <!-- {name} --> and <!-- /{name} -->.")


def peak_bytes():
    """This process's largest resident size so far, on Linux."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
