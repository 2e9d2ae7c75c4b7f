"""What sketches recognise, which slips are named, and what exporting costs."""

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
CAUSES = ["look like logarithms", "look linear", "far larger", "far smaller", "far outside"]
SLIPS = ["log2", "Times 1,000", "Over 50", "Genes shuffled"]


def recognised(data, genes, rng):
    """The shares found of each kind of copy of two thirds of a cohort, and of the last third."""
    data = data.take(genes=np.sort(rng.permutation(len(data.genes))[:genes]))
    new, trained = np.split(rng.permutation(len(data.X)), [len(data.X) // 3])
    stored, X = recognition.sketch(data, trained, data.genes), data.X[trained]
    noise = X.std(axis=0) * rng.normal(size=X.shape)
    gapped = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    tables = [X, X.round(2), gapped, X + 0.1 * noise, X + 0.3 * noise, data.X[new]]
    return [recognition.recognise(stored, data.genes, each).found.mean() for each in tables]


def slips_named(data, rng):
    """For each way to spoil a linear table, the shares given its own cause and another."""
    study = gemsdx.Study(task="build")
    # Every third sample of each class is new.
    new = np.concatenate([np.flatnonzero(data.codes == c)[2::3] for c in np.unique(data.codes)])
    train, X = data.take(np.setdiff1d(np.arange(len(data.X)), new)), data.X[new]
    model = LoadedModel(export(gemsdx.search(train, study, threads=1)))
    spoiled = {
        "look like logarithms": np.log2(np.maximum(X, 0) + (X.min() <= 0)),
        "far larger": X * 1000,
        "far smaller": X / 50,
        None: rng.permuted(X, axis=1),
    }
    shares = []
    for cause, values in spoiled.items():
        said = [row["message"] for row in model.rows(data.genes, values) if row["message"]]
        named = [next((each for each in CAUSES if each in text), None) for text in said]
        wrong = sum(each not in (cause, None) for each in named)
        shares.append([len(said), named.count(cause) if cause else 0, wrong])
    return np.array(shares) / len(X)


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
    shares = np.mean([slips_named(data, rng) for data in cohorts], axis=0)
    rows = [[slip, *map("{:.1%}".format, each)] for slip, each in zip(SLIPS, shares, strict=True)]
    print(table(["Slip", "Not called", "Named rightly", "Named wrongly"], rows), end="\n\n")
    header = ["Table", "Check before the search", "Export", "Sketch", "Formula", "File, MB"]
    print(table(header, [costs(*size) for size in [(90, 2000), (130, 9000)][: 1 if QUICK else 2]]))
