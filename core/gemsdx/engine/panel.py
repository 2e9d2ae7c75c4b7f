"""What a study's `panel`, `genes`, `include` and `housekeeping` mean for its plan."""

from __future__ import annotations

from typing import Any

import numpy as np

from gemsdx.arrays import Floats, Ints
from gemsdx.contracts.hooks import Metric
from gemsdx.contracts.predictions import Predictions
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import match_genes, split_lists
from gemsdx.engine.study import Entry, Study
from gemsdx.errors import GemsError, listed, setting, suggestion

SIZES = (5, 10, 20, 50, 100, 200)
# A smaller difference in a score is never worth more genes.
TOLERANCE = 0.01
_PICKED, _RESAMPLES = 3, 40


def candidates(data: Dataset, study: Study) -> Dataset:
    """The data cut to the study's `genes`, with any that it includes or normalizes by."""
    if not study.genes:
        return data
    wanted = split_lists(study.genes, data.genes)
    found = match_genes(wanted, data.genes)
    if not found:
        raise GemsError(
            f"The table has none of {setting('genes')}: {listed(wanted, 3)}. Its own are named "
            f"like {listed(data.genes, 3)}. To turn probes into genes, give {setting('gene_map')}."
        )
    kept = {*found.values(), *_named(data, study, "include"), *_named(data, study, "housekeeping")}
    note = f"Only {len(kept):,} of the table's genes are candidates."
    if absent := [gene for gene in wanted if gene not in found]:
        note += f" It lacks {listed(absent)}."
    if note in data.notes:
        return data
    return data.take(genes=[g in kept for g in data.genes]).replace(notes=[*data.notes, note])


def _picks(study: Study) -> bool:
    return [name.lower() for name in study.housekeeping or ()] == ["auto"]


def _named(data: Dataset, study: Study, field: str) -> list[str]:
    """The genes of one of the study's lists, as the table spells them."""
    if field == "housekeeping" and _picks(study):
        return []
    wanted = split_lists(getattr(study, field) or (), data.genes)
    found = match_genes(wanted, data.genes) if wanted else {}
    for gene in wanted:
        if gene not in found:
            hint = suggestion(gene, data.genes, 3)
            raise GemsError(f"The table has no gene '{gene}' for {setting(field)}. {hint}")
    return list(dict.fromkeys(found[gene] for gene in wanted))


def suited(study: Study, data: Dataset) -> Study:
    """The study for this data, with its panel and housekeeping genes written into its chains."""
    several = data.cohorts is not None and len(set(data.cohorts.tolist())) > 1
    if study.panel is not None and study.preset in (None, "default", "portable", "panel"):
        portable = study.preset == "portable" or (several and study.preset != "default")
        study = study.replace(preset="portable-panel" if portable else "panel")
    study = study.suited(data.outcome, several, data.folds is not None)
    reference = _named(data, study, "housekeeping")
    include = [gene for gene in _named(data, study, "include") if gene not in reference]
    if study.panel is None and include:
        raise GemsError(f"{setting('include')} forces genes into a panel. Give {setting('panel')}.")

    links: dict[str, dict[str, object]] = {}
    names = "auto" if _picks(study) else "; ".join(reference)
    if study.panel is not None:
        fixed = _PICKED if _picks(study) else len(reference)
        sizes = _sizes(study.panel, max(fixed + max(len(include), 1), 2), len(data.genes))
        links["panel"] = {"genes": sizes, "include": "; ".join(include), "housekeeping": names}
        if names:
            links["housekeeping"] = {"first": fixed}
    elif names:
        links["housekeeping"] = {"reference": names}
    if not links:
        return study
    return study.replace(normalizers=[_with(entry, links) for entry in study.normalizers])


def _sizes(panel: int | str, fewest: int, genes: int) -> list[int]:
    if isinstance(panel, str):
        return sorted({min(max(size, fewest), genes) for size in SIZES})
    if panel < fewest:
        raise GemsError(
            f"This panel needs at least {fewest} genes, counting those that it is normalized by "
            f"and any that it must include. Raise {setting('panel')}."
        )
    return [panel]


def _with(entry: Entry, links: dict[str, dict[str, object]]) -> Entry:
    """A chain that has these links with these parameters. Those that it lacks go first."""
    own = entry.name.lower().split("+")
    added = [link for link in links if link not in own]
    # The panel is cut before anything else, or the model would need the other genes.
    chain = sorted([*added, *own], key=lambda link: link != "panel")
    if len(own) == 1:
        entry = Entry(name=entry.name, **{f"{own[0]}.{k}": v for k, v in entry.params.items()})
    given = {f"{link}.{k}": v for link, params in links.items() for k, v in params.items()}
    replaced = {*given, *(key.partition(".")[2] for key in given)}
    params = {key: value for key, value in entry.params.items() if key not in replaced}
    return Entry(name="+".join(chain), **params, **given)


def noise(metric: Metric, held_out: Predictions, patients: Ints) -> float:
    """The standard error of one configuration's score, by resampling the patients."""
    own = np.unique(patients[held_out.rows], return_inverse=True)[1]
    rng, count, scores = np.random.default_rng(0), int(own.max()) + 1, []
    with np.errstate(all="ignore"):
        for draws in rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES):
            resample = held_out.take(np.repeat(np.arange(len(own)), draws[own]))
            scores.append(metric.function(resample)[0])
    finite = [score for score in scores if np.isfinite(score)]
    return max(float(np.std(finite)) if finite else 0.0, TOLERANCE)


def size_of(normalizer: dict[str, Any]) -> int:
    """The size of the panel that a configuration's chain cuts."""
    return int(normalizer.get("panel.genes") or normalizer["genes"])


def smallest_first(
    order: Ints, sizes: Ints, values: Floats, held_out: Predictions, metric: Metric, patients: Ints
) -> Ints:
    """Some ranked configurations, led by the smallest panel within noise of the best one."""
    if not len(order):
        return order
    margin = noise(metric, held_out.of(int(order[0])), patients)
    close = np.abs(values[order] - values[order[0]]) <= margin + 1e-9
    return order[np.argsort(np.where(close, sizes[order], np.inf), kind="stable")]
