"""Why a sample was not called. Each is judged alone, so that no other sample changes its row."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.errors import action, listed
from gemsdx_registry.runtime.graph import Graph, Outputs

# A slip is named only if undoing it leaves at most this misfit and this novelty, and halves the
# novelty. Some samples are a little unfamiliar on any scale.
_MISFIT, _NEAR = 1.5, 1.5
# With less misfit than this, a sample is on the training scale already.
_FITTING = 0.5
# No logarithm of an expression value is this large.
_LARGEST_LOG = 30
# A single value is suspected from this many training deviations.
_WILD = 20

ANOTHER_KIND = "It may be a poor sample, of a kind that training lacked, or from another lab."
ANOTHER_LAB = f"If they are another lab's or platform's, {action('adapt')} makes a version for it."
_RESCALE = "Give them on the training scale."
_LOGARITHMS = (
    f"Its values look like logarithms, and the model was trained on linear values. {_RESCALE}"
)
_LINEAR = f"Its values look linear, and the model was trained on logarithms. {_RESCALE}"


def reasons(graph: Graph, values: Floats, outputs: Outputs) -> list[str]:
    """A message for each sample, which is empty if it was called."""
    found = [""] * len(values)
    statuses, causes = graph.description["statuses"], list(graph.description["causes"].items())
    for i in np.flatnonzero(outputs["status"] != statuses.index("called")):
        if statuses[outputs["status"][i]] == "ambiguous":
            found[i] = _doubt(graph, values[i], outputs["plausible"][i], outputs["undecided"][i])
        elif np.isnan(values[i, : len(graph.genes)]).all():
            found[i] = "It has no value for any of the model's genes."
        else:
            cause, finding = causes[outputs["cause"][i]]
            if cause in ("clinical", "missing"):
                found[i] = finding
            else:
                slip = _slip(graph, values[i], outputs["novelty"][i])
                found[i] = slip or f"{finding} {ANOTHER_KIND}"
    return found


def _doubt(graph: Graph, sample: Floats, plausible: Floats, undecided: bool) -> str:
    names = [name for name, kept in zip(graph.classes, plausible, strict=True) if kept]
    doubt = f"More than one diagnosis is plausible: {listed(names)}."
    if not len(gaps := np.flatnonzero(np.isnan(sample))):
        return doubt
    lacking = listed([graph.inputs[j] for j in gaps[np.argsort(-graph.signal[gaps])]], 5)
    missing = f"Missing values could change the diagnosis. Measure {lacking}."
    return missing if undecided else f"{doubt} {missing}"


def _slip(graph: Graph, sample: Floats, novelty: float) -> str | None:
    """The mistake that best explains the sample's values, if undoing it makes them familiar."""
    genes, clinical = np.split(sample, [len(graph.genes)])
    with np.errstate(all="ignore"):
        undone = list(_without_wild_value(graph, genes))
        if _misfit(graph, genes) > _FITTING:
            undone += _rescaled(graph, genes)
        guesses = [(_misfit(graph, values), text, values) for text, values in undone]
    misfit, likeliest, _ = min(guesses, key=lambda guess: guess[0], default=(np.inf, None, None))
    if misfit > _MISFIT:
        return None
    mended = [np.append(values, clinical) for _, text, values in guesses if text == likeliest]
    left = graph.run(np.array(mended))["novelty"]
    return likeliest if (left < min(_NEAR, novelty / 2)).any() else None


def _misfit(graph: Graph, sample: Floats) -> float:
    """How far a sample's genes are from their usual variation, sign, level and order.

    The level counts least, since a sample's depth changes it.
    """
    seen = np.flatnonzero(~np.isnan(sample))
    values, centre, variance = sample[seen], graph.centre[seen], np.mean(graph.spread[seen] ** 2)
    power, usual = np.mean(values**2), np.mean(centre**2) + variance
    level = np.log(power / usual)
    # Logarithms of ratios are as large as the ratios, but half of them are negative.
    balance = values.mean() / np.sqrt(power) - centre.mean() / np.sqrt(usual)
    variation = np.log(values.var() / (centre.var() + variance)) - level
    # A usual sample's correlation with the means, less this one's.
    covariance = np.mean((centre - centre.mean()) * values) / (centre.std() or 1)
    disorder = centre.std() / np.sqrt(centre.var() + variance) - covariance / values.std()
    misfit = abs(variation) + abs(balance) + abs(level) / 4 + 3 * np.maximum(disorder, 0)
    return float(np.nan_to_num(misfit, nan=np.inf))


def _rescaled(graph: Graph, sample: Floats) -> Iterator[tuple[str, Floats]]:
    """The wrong scales that the sample's size allows, each with the values on the right one."""
    centre, spread = graph.centre[: len(sample)], graph.spread[: len(sample)]
    seen = ~np.isnan(sample)
    typical = np.hypot(centre, spread)[seen]
    size, usual = _size(sample[seen]), _size(typical)
    if size < _LARGEST_LOG:
        for base in (2.0, np.e, 10.0):
            yield _LOGARITHMS, base**sample
        yield _LOGARITHMS, 2**sample - 1
    if usual < _LARGEST_LOG:
        # Logarithms that are never negative were taken of one more than the value.
        shift = 0 if (sample[seen] > 0).all() and (centre < spread).any() else 1
        for base in (2.0, np.e, 10.0):
            yield _LINEAR, np.log(np.maximum(sample, 0) + shift) / np.log(base)
    if size and not 2 / 3 < size / usual < 3 / 2:
        text = (
            f"Its values are far {'larger' if size > usual else 'smaller'} than those of training, "
            f"as in other units. {_RESCALE} {ANOTHER_LAB}"
        )
        yield text, sample * (usual / size)
        yield text, sample * (np.linalg.norm(typical) / np.linalg.norm(sample[seen]))


def _without_wild_value(graph: Graph, sample: Floats) -> Iterator[tuple[str, Floats]]:
    centre, spread = graph.centre[: len(sample)], graph.spread[: len(sample)]
    deviations = np.nan_to_num(np.abs(sample - centre) / (spread + np.median(spread)))
    if deviations[wildest := deviations.argmax()] > _WILD:
        yield (
            f"Its value of {graph.genes[wildest]} is far outside those of training. Check it.",
            np.where(np.arange(len(sample)) == wildest, centre, sample),
        )


def _size(values: Floats) -> float:
    """The magnitude that a tenth of the values exceed."""
    place = int(0.9 * (len(values) - 1))
    return float(np.partition(np.abs(values), place)[place])
