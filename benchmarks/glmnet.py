"""Nested searches beside R's nested `cv.glmnet`, and beside another checkout of gemsdx.

    python benchmarks/glmnet.py [default] [elastic-net] [outcomes] [checkout] [--quick]

RSCRIPT names an Rscript with glmnet and survival, and OTHER_PYTHON the other checkout's Python.
Both sides get the same ten outer folds. R uses one core, so each ratio is given for the elapsed
time on all cores and for processor time. With --quick, R runs one outer fold of fewer sets, and
its time is multiplied by ten.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import gemsdx
from common import DATA, QUICK, SETS, geomean, load, publish, table

NESTED = """
suppressMessages({library(glmnet); library(survival)})
with(dget(commandArgs(TRUE)[1]), {
  x <- matrix(readBin(values, "double", length(y) * genes), ncol = genes, byrow = TRUE)
  y <- switch(family, cox = Surv(y + 1e-6, events), gaussian = y, factor(y))
  suppressWarnings(predict(cv.glmnet(x[, 1:5], y, family = family), x[, 1:5]))  # Loads its code.
  start <- proc.time()
  for (fold in tested) {
    train <- folds != fold
    part <- if (family == "cox") y[train, ] else y[train]
    path <- if (length(ladder)) {
      members <- scale(model.matrix(~ part - 1), scale = FALSE)
      ladder * max(abs(crossprod(scale(x[train, ]), members)), na.rm = TRUE) / sum(train) / alpha
    }
    fit <- suppressWarnings(cv.glmnet(x[train, ], part, family = family, alpha = alpha,
      lambda = path, foldid = as.integer(factor(folds[train]))))
    predict(fit, x[!train, , drop = FALSE], s = "lambda.min")
  }
  cat((proc.time() - start)[c("elapsed", "user.self")])
})
"""

# Run by both checkouts, so it uses only what every release has.
SIZES = """
import json, sys, time, gemsdx.simulate
def once(data):
    start = time.perf_counter(), time.process_time()
    gemsdx.search(data).metrics
    return time.perf_counter() - start[0], time.process_time() - start[1]
times = []
for n, genes, classes in json.loads(sys.argv[1]):
    data = gemsdx.simulate.cohort(n, genes, classes)
    runs = [once(data) for _ in range(7 if n < 200 else 2 if n < 1000 else 1)]
    times.append([min(each) for each in zip(*runs)])
print(json.dumps(times))
"""


def ours(data, study):
    """The result, and the least elapsed and processor seconds of a few runs."""
    runs = []
    for _ in range(3):
        start = np.array([time.perf_counter(), time.process_time()])
        result = gemsdx.search(data, study)
        assert result.metrics
        runs.append(np.array([time.perf_counter(), time.process_time()]) - start)
    return result, np.min(runs, axis=0)


def glmnet(data, folds, alpha, ladder):
    """The elapsed and processor seconds of a nested `cv.glmnet`, without R's start."""
    if data.outcome == "classes":
        y, family = data.codes, "binomial" if len(data.classes) == 2 else "multinomial"
    else:
        y, family = data.y, "cox" if data.outcome == "survival" else "gaussian"
    tested = np.unique(folds)[: 1 if QUICK else None]
    events = [] if data.events is None else data.events.astype(int)
    vectors = {"y": y, "events": events, "folds": folds, "tested": tested, "ladder": ladder}
    given = [f"{name} = c({', '.join(map(str, each))})" for name, each in vectors.items()]
    given += [f'family = "{family}", alpha = {alpha}, genes = {data.X.shape[1]}, values = "x"']
    with tempfile.TemporaryDirectory() as folder:
        np.where(np.isnan(data.X), np.nanmean(data.X, axis=0), data.X).tofile(Path(folder, "x"))
        Path(folder, "given.R").write_text(f"list({', '.join(given)})")
        Path(folder, "nested.R").write_text(NESTED)
        command = [os.environ.get("RSCRIPT", "Rscript"), "nested.R", "given.R"]
        seconds = subprocess.check_output(command, cwd=folder).split()
    return np.array(seconds, float) * len(np.unique(folds)) / len(tested)


def cells(mine, theirs):
    ratios = theirs / mine
    return [f"{mine[0]:.3f} s", f"{theirs[0]:.2f} s", *(f"{ratio:,.1f}x" for ratio in ratios)]


def side_by_side(title, sets, alpha, study=None, ladder=()):
    rows, ratios = [], []
    for name, data in sets:
        result, mine = ours(data, study)
        theirs = glmnet(data, result.predictions["fold"].to_numpy(), alpha, ladder)
        rows.append([name, "{} x {:,}".format(*data.X.shape), *cells(mine, theirs)])
        ratios.append(theirs / mine)
    means = [f"**{geomean(column):,.1f}x**" for column in zip(*ratios, strict=True)]
    header = ["Set", "Shape", "gemsdx", "glmnet", "Elapsed", "Processor"]
    publish(f"glmnet-{title}", table(header, [*rows, ["Geometric mean", "", "", "", *means]]))


def benchmark_sets():
    """glmnet refuses the first, 9_Tumors, which has a class of two."""
    return ((name, load(name)) for name in SETS[3 if QUICK else 1 :])


def default():
    side_by_side("default", benchmark_sets(), 0.3)


def elastic_net():
    """The same model on the same 20 penalties."""
    step = gemsdx.ClassifierStep("elastic-net", {}, gemsdx.Shape(50, 1000, 2))
    study = gemsdx.Study(normalizers="zscore", selectors="none", classifiers="elastic-net")
    side_by_side("elastic-net", benchmark_sets(), 0.5, study, step.grid.column("penalty"))


def outcomes():
    """Ridge on both sides."""
    survival = ["rosenwald_mcl", "bullinger", "vandevijver", "rosenwald_dlbcl"]
    for title, names, columns in [
        ("survival", survival[: 1 if QUICK else None], {"time": "time", "event": "event"}),
        ("continuous", ["liver", "riboflavin"], {"target": "value"}),
    ]:
        files = ((name, DATA / "outcomes" / f"{name}.tsv.gz") for name in names)
        side_by_side(title, ((name, gemsdx.read(path, **columns)) for name, path in files), 0)


def checkout():
    """The default study on simulated cohorts."""
    shapes = [(40, 500, 2), (60, 5000, 3), (130, 9000, 3), (400, 5000, 2), (600, 300, 5)]
    shapes += [] if QUICK else [(1200, 15_000, 4)]
    mine, theirs = (
        np.array(json.loads(subprocess.check_output([python, "-c", SIZES, json.dumps(shapes)])))
        for python in (sys.executable, os.environ["OTHER_PYTHON"])
    )
    rows = [
        ["{:,} x {:,}, {}".format(*shape), *cells(a, b)]
        for shape, a, b in zip(shapes, mine, theirs, strict=True)
    ]
    header = ["Shape, classes", "This checkout", "The other", "Elapsed", "Processor"]
    publish("checkout", table(header, rows))


if __name__ == "__main__":
    parts = {"default": default, "elastic-net": elastic_net, "outcomes": outcomes}
    parts |= {"checkout": checkout} if "OTHER_PYTHON" in os.environ else {}
    for name in [name for name in parts if name in sys.argv] or parts:
        parts[name]()
