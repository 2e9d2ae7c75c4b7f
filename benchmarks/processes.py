"""Whole processes, start to exit: `gems run`, `gems predict`, `gems --help`, and Ctrl-C.

python benchmarks/processes.py [--quick] [--write] [SET...]
python benchmarks/processes.py --beside=OTHER/bin/gems [SET...]    # against another installation
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from common import QUICK, ROOT, SETS, geomean, locate, publish, table, timed

GEMS = Path(sys.executable).with_name("gems")
STUDY = ROOT / "benchmarks" / "study.toml"
REPEATS = 1 if QUICK else 5
# The stock script is run in full, which takes minutes a set: name some to time only those.
NAMED = [word for word in sys.argv[1:] if not word.startswith("--")]


def seconds(*command, repeats=REPEATS):
    return timed(lambda: subprocess.run(command, check=True, capture_output=True), repeats)[0]


def interruption(data):
    """Seconds from Ctrl-C, a second into a long search, until the process is gone."""
    command = [GEMS, "run", data, "--target", "class", "--study", "gems2005", "--repeats", "20"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("Models to build"))
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        waited, status = timed(process.wait)
    assert status == 130, status
    return waited


def row(what, ours, peer="", theirs=None, ratio=""):
    return [what, f"{ours:.2f} s", peer, f"{theirs:.2f} s" if theirs else "", ratio]


def measure(folder):
    rows, gains = [], []
    for name in NAMED or SETS[: 1 if QUICK else None]:
        data = locate(name)
        run = [GEMS, "run", data, "--target", "class", "--study", STUDY, "--name", "timed"]
        # Compiles the loops and caches the bytecode, as a user's first run does.
        os.environ["GEMS_HOME"] = f"{folder}/warm-up"
        seconds(*run, repeats=1)
        os.environ["GEMS_HOME"] = f"{folder}/{name}"
        first, later = seconds(*run, repeats=1), seconds(*run)
        if QUICK:
            rows.append(row(f"`gems run`, {name}", later))
        else:
            stock = seconds(sys.executable, ROOT / "benchmarks" / "peers.py", data, repeats=1)
            gains.append(stock / later)
            ratio = f"{gains[-1]:.0f}x faster"
            rows.append(row(f"`gems run`, {name}", later, "stock script", stock, ratio))
    if len(gains) > 1:
        rows.append(["Geometric mean", "", "", "", f"{geomean(gains):.0f}x faster"])
    predict = seconds(GEMS, "predict", "timed", data)
    bare = seconds(sys.executable, "-c", "import mlflow")
    return [
        *rows,
        row(f"`gems run`, {name}, creating the workspace", first),
        row("`gems predict`", predict, "`import mlflow`", bare, f"{predict / bare:.2f}x as long"),
        row("`gems --help`", seconds(GEMS, "--help")),
        row("Ctrl-C during a search", interruption(data)),
    ]


def beside(other, folder):
    """The default run and a prediction by two installations in turn: wall and processor seconds."""

    def spent(gems, words):
        before = sum(os.times()[2:4])
        os.environ["GEMS_HOME"] = f"{folder}/{gems == GEMS}"
        return seconds(gems, *words, repeats=1), sum(os.times()[2:4]) - before

    for name in NAMED or ["SRBCT", "Brain_Tumor2"]:
        data = locate(name)
        for words in (["run", data, "--target", "class", "--name", name], ["predict", name, data]):
            # The first turn creates the workspace and compiles.
            turns = [[spent(gems, words) for gems in (GEMS, other)] for _ in range(REPEATS + 1)]
            ours, theirs = np.median(turns[1:], axis=0)
            cells = (
                f"{a:.2f} s / {b:.2f} s, {a / b:.2f}x" for a, b in zip(ours, theirs, strict=True)
            )
            yield [f"`gems {words[0]}`, {name}", *cells]


if __name__ == "__main__":
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        if others := [word.partition("=")[2] for word in sys.argv if word.startswith("--beside=")]:
            header = ["This / the other", "Wall time", "Processor time"]
            publish("processes-beside", table(header, beside(others[0], scratch)))
        else:
            header = ["Process", "Time", "Peer", "Its time", "Ratio"]
            print(table(header, measure(scratch)))
