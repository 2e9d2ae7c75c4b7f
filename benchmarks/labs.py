"""Models in a lab that they were not trained on: as they are, and adapted to it.

Each lab of a family is in turn the new one. Figures are means over the labs tested, then over the
three families of `labs`; the leukaemias of Armstrong and Golub stand beside them. Name sections to
run only those: travel steadiness.
"""

import functools
import sys
from collections import defaultdict

import numpy as np

import common
import gemsdx
from gemsdx.analyses import platforms
from gemsdx.engine.executors import Threads
from gemsdx.engine.nested import carry_out
from gemsdx_registry.onnx.export import export
from gemsdx_registry.runtime.prediction import LoadedModel
from gemsdx_registry.versions.adapting import fit

FAMILIES = ["stemcells"] if common.QUICK else ["breast", "prostate", "stemcells"]
DRAWS = 1 if common.QUICK else 2
CLINICAL = ["age", "grade", "node", "size", "time", "event"]


@functools.cache
def family(name):
    """Each lab's diagnosed samples, on the genes that all have."""
    if name == "leukaemia":
        maps = common.DATA / "annotation"
        labs = [
            common.load("armstrong", gene_map=maps / "hgu95av2.tsv", drop_classes="MLL"),
            common.load("golub", gene_map=maps / "hu6800.tsv", merge_classes="ALL=ALL-B,ALL-T"),
        ]
    else:
        files = sorted((common.DATA / "labs").glob(f"{name}_*"))
        if not files:
            sys.exit("The public data is not shipped: set GEMS_TEST_DATA.")
        labs = [gemsdx.read(file, "class") for file in files]
    genes = sorted(set.intersection(*(set(lab.genes) for lab in labs)) - set(CLINICAL))
    places = [{gene: j for j, gene in enumerate(lab.genes)} for lab in labs]
    return [
        gemsdx.Dataset(lab.X[:, [own[g] for g in genes]], lab.y, genes=genes, samples=lab.samples)
        for lab, own in zip(labs, places, strict=True)
    ]


def trained(labs, study):
    cohorts = np.repeat(np.arange(len(labs)), [len(lab.X) for lab in labs])
    X, y = np.vstack([lab.X for lab in labs]), np.concatenate([lab.y for lab in labs])
    data = gemsdx.Dataset(X, y, genes=labs[0].genes, cohorts=cohorts if len(labs) > 1 else None)
    return LoadedModel(export(gemsdx.search(data, study.replace(task="build"), threads=1)))


def figures(classes, prediction, status, truth, refused=False):
    """Balanced accuracy, and the shares called, called wrongly and refused."""
    right, called = np.array(classes)[prediction] == truth, (status == 0) & (not refused)
    balanced = np.mean([right[truth == name].mean() for name in np.unique(truth)])
    return [balanced, called.mean(), (called & ~right).mean(), refused]


def as_it_is(model, lab, refused=False):
    outputs = model.runtime.run(model.values_of(lab))
    return figures(model.classes, outputs["prediction"], outputs["status"], lab.y, refused)


def adapted(model, lab, rows, diagnosed=False):
    """Judged on the samples that are not in the reference, unless it has no diagnoses."""
    reference = lab.take(rows)
    tested = lab.take(np.setdiff1d(np.arange(len(lab.X)), rows)) if diagnosed else lab
    try:
        _, fitted = fit(model, reference if diagnosed else reference.replace(y=None))
    except gemsdx.GemsError:
        return as_it_is(model, tested, refused=True)
    places = {gene: j for j, gene in enumerate(lab.genes)}
    calls = fitted.caller(tested.X[:, [places[gene] for gene in fitted.caller.model.genes]])
    return figures(model.classes, calls.prediction, calls.status, tested.y)


def settings(model, lab, rng):
    everyone = np.arange(len(lab.X))
    yield "Not adapted", as_it_is(model, lab)
    yield "Adapted to all, with no diagnoses", adapted(model, lab, everyone)
    for _ in range(DRAWS):
        common_class = rng.choice([c for c in lab.classes if (lab.y == c).sum() >= 6])
        own, others = (rng.permutation(everyone[(lab.y == common_class) == k]) for k in (1, 0))
        mostly = np.append(own[:36], others[: max(1, len(own[:36]) // 9)])
        yield "Adapted to one class", adapted(model, lab, own[:30])
        yield "Adapted to a 90:10 mix", adapted(model, lab, mostly)
        yield "Adapted to eight samples", adapted(model, lab, rng.permutation(everyone)[:8])
        yield (
            "Adapted to eight, diagnosed",
            adapted(model, lab, rng.permutation(everyone)[:8], True),
        )


def travel():
    found = defaultdict(lambda: defaultdict(list))
    rng, study = np.random.default_rng(0), gemsdx.Study.load("portable")
    for name in [*FAMILIES, *([] if common.QUICK else ["leukaemia"])]:
        labs = family(name)
        for place, lab in enumerate(labs[: 1 if common.QUICK else None]):
            others = labs[:place] + labs[place + 1 :]
            models = [("One lab", trained([lab], study), others)]
            if len(others) > 1:
                models.append(("The other labs", trained(others, study), [lab]))
            for source, model, tested in models:
                for new in tested:
                    for how, values in settings(model, new, rng):
                        found[source, how][name].append(values)
    rows = []
    for (source, how), by_family in found.items():
        means = {name: 100 * np.mean(values, axis=0) for name, values in by_family.items()}
        overall = np.mean([means[name] for name in FAMILIES], axis=0)
        each = (" / ".join(f"{v:.0f}" for v in values[:3]) for values in means.values())
        rows.append([source, how, *(f"{v:.1f}" for v in overall), *each])
    header = ["Trained on", "Setting", "Balanced accuracy", "Called", "Wrong calls", "Refused"]
    header += [name.capitalize() for name in next(iter(found.values()))]
    common.publish("labs", common.table(header, rows))


def steadiness():
    """A panel of 10 genes and 16 diagnosed samples of the new lab, over many draws of those."""
    study, rows = gemsdx.Study(panel=10, task="build"), []
    expo, nki, tcga, vdx = family("breast")
    pairs = {"vdx to tcga": (vdx, tcga), "expo to nki": (expo, nki)}
    pairs |= {} if common.QUICK else {"Armstrong to Golub": tuple(family("leukaemia"))}
    for title, (home, lab) in pairs.items():
        model, found = trained([home], study), defaultdict(list)
        for seed in range(1 if common.QUICK else 10):
            order = np.random.default_rng(seed).permutation(len(lab.X))
            found["adapt"].append(adapted(model, lab, order[:16], True))
            plan = platforms.plan(home, study, site=lab.take(order[:16]))
            caller = gemsdx.Result(carry_out(plan, Threads(1))).caller
            rest = lab.take(order[16:], caller.model.inputs)
            calls = caller(rest.X)
            found["--site"].append(figures(model.classes, calls.prediction, calls.status, rest.y))
        for how, values in found.items():
            balanced, called, wrong, _ = 100 * np.array(values).T
            span = f"{called.mean():.0f} ({called.min():.0f} to {called.max():.0f})"
            rows.append([title, how, f"{balanced.mean():.1f}", span, f"{wrong.mean():.1f}"])
    header = ["Labs", "Method", "Balanced accuracy", "Called (range)", "Wrong calls"]
    common.publish("labs-steadiness", common.table(header, rows))


if __name__ == "__main__":
    sections = [travel, steadiness]
    for section in [each for each in sections if each.__name__ in sys.argv] or sections:
        section()
