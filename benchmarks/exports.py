"""What sketches recognise, and what exporting costs. `python benchmarks/exports.py`"""

import time

import numpy as np

import gemsdx
from common import QUICK, SETS, load, table
from gemsdx import simulate
from gemsdx_registry.onnx.export import export, sketch
from gemsdx_registry.onnx.preflight import check_exportable
from gemsdx_registry.runtime import formula, recognition
from gemsdx_registry.runtime.prediction import LoadedModel

COPIES = ["Exact", "Two decimals", "5% missing", "Noise of 0.1 SD", "Noise of 0.3 SD"]


def recognised(data, genes, rng):
    """The shares found of each kind of copy of two thirds of a cohort, and of the last third."""
    data = data.take(genes=np.sort(rng.permutation(len(data.genes))[:genes]))
    new, trained = np.split(rng.permutation(len(data.X)), [len(data.X) // 3])
    stored, X = recognition.sketch(data, trained, data.genes), data.X[trained]
    noise = X.std(axis=0) * rng.normal(size=X.shape)
    gapped = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    tables = [X, X.round(2), gapped, X + 0.1 * noise, X + 0.3 * noise, data.X[new]]
    return [recognition.recognise(stored, data.genes, each).found.mean() for each in tables]


def cpu_seconds(work):
    """The best of three, after the imports and compiling of a first."""
    seconds = []
    for _ in range(4):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return f"{min(seconds[1:]):.2f}"


def costs(samples, genes):
    found = gemsdx.search(simulate.cohort(samples, genes), threads=1)
    model = LoadedModel(export(found))
    steps = [check_exportable, export, sketch, formula.of]
    given = [found.plan, found, found, model]
    seconds = [cpu_seconds(lambda f=f, x=x: f(x)) for f, x in zip(steps, given, strict=True)]
    return [f"{samples:,} x {genes:,}", *seconds, f"{len(model.onnx) / 1e6:.1f}"]


if __name__ == "__main__":
    rng, cohorts = np.random.default_rng(0), [load(name) for name in SETS[: 1 if QUICK else None]]
    rows = []
    for genes in (None, 500, 100, 15):
        shares = np.mean([recognised(data, genes, rng) for data in cohorts], axis=0)
        rows.append([genes or "All", *(f"{share:.1%}" for share in shares)])
    print(table(["Genes", *COPIES, "New samples"], rows), end="\n\n")
    header = ["Table", "Check before the search", "Export", "Sketch", "Formula", "File, MB"]
    print(table(header, [costs(*size) for size in [(90, 2000), (130, 9000)][: 1 if QUICK else 2]]))
