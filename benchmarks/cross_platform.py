"""Armstrong's U95A arrays and Golub's Hu6800 arrays, each diagnosed by a model of the other."""

import numpy as np

import common
from gemsdx.engine.executors import Threads
from gemsdx.engine.nested import carry_out
from gemsdx_registry import platforms
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.runtime.validation import validate

DRAWS = 2 if common.QUICK else 20
REFERENCE = 16


def build(plan):
    result = carry_out(plan, Threads())
    return result, LoadedModel(export(result))


def figures(model, data):
    metrics = validate(model, data).metrics
    return [metrics[k].value for k in ("auc", "accuracy", "called", "unfamiliar", "wrong_calls")]


def row(direction, how, values, estimate=""):
    auc, *shares = values
    return [direction, how, f"{auc:.4f}", *(f"{share:.1%}" for share in shares), estimate]


def both_ways(direction, cohort, other):
    _, plain = build(platforms.plan(cohort, genes_of=other))
    yield row(direction, "none", figures(plain, other))
    drawn, estimates = [], []
    for seed in range(DRAWS):
        order = np.random.default_rng(seed).permutation(len(other.X))
        result, model = build(platforms.plan(cohort, site=other.take(order[:REFERENCE])))
        drawn.append(figures(model, other.take(order[REFERENCE:])))
        estimates.append(result.metrics["accuracy"])
    yield row(direction, REFERENCE, np.mean(drawn, axis=0), f"{np.mean(estimates):.1%}")


def main():
    maps = common.DATA / "annotation"
    armstrong = common.load("armstrong", gene_map=maps / "hgu95av2.tsv", drop_classes="MLL")
    golub = common.load("golub", gene_map=maps / "hu6800.tsv", merge_classes="ALL=ALL-B,ALL-T")
    rows = [
        *both_ways("Armstrong to Golub", armstrong, golub),
        *both_ways("Golub to Armstrong", golub, armstrong),
    ]
    header = ["Direction", "Reference samples", "AUC", "Most probable is right", "Called"]
    header += ["Unfamiliar", "Wrong call", "Own estimate"]
    common.publish("cross-platform", common.table(header, rows))


if __name__ == "__main__":
    main()
