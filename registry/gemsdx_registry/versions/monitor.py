"""What a model has been answering, week by week, against what it answered in training."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any, NamedTuple

from gemsdx.errors import action
from gemsdx_registry.tracking import record
from gemsdx_registry.versions import counts, references

# A sample counts as novel from this novelty up. Above 1 it is unfamiliar, and not called.
NOVEL = 0.5

# A share has drifted if it has moved this far, and if that is this unlikely for all shares at once.
_SHIFT, _CHANCE = 0.15, 0.01
# Weeks with too few patients to show a drift by themselves are also judged this many together.
_POOLED = 4

_RATES = {"no_calls": "not called", "unfamiliar": "unfamiliar", "novel": "novel"}


class _Share(NamedTuple):
    part: int
    total: int

    @property
    def value(self) -> float | None:
        return self.part / self.total if self.total else None


def summary(reference: str, weeks: int = 26) -> dict[str, Any]:
    """The latest `weeks` of every version of `NAME`, or of only `NAME/3` or `NAME@alias`.

    Each week has its `samples`, the shares of `no_calls`, `unfamiliar` and `novel` samples, the
    mix of `answers` among those called, and a sentence for each share in `drift`.
    """
    exact = "/" in reference or "@" in reference
    chosen = [references.resolve(reference)] if exact else references.list_versions(reference)
    since = (date.fromisoformat(counts.this_week()) - timedelta(weeks=weeks - 1)).isoformat()
    rows, training, sentences = [], {}, []
    for version in chosen:
        counted = list(counts.by_week(version).items())
        if not counted or counted[-1][0] < since:
            continue
        usual = _training(version.summary())
        training[version.version] = _described(usual)
        for place, (week, own) in enumerate(counted):
            if week >= since:
                drift = _drift(usual, [each for _, each in counted[: place + 1]])
                rows.append({"week": week, "version": version.version, **_described(own)})
                rows[-1]["drift"] = drift
        if drift:
            sentences.append(f"{version} has drifted by the week of {week}. {' '.join(drift)}")
        else:
            sentences.append(f"{version} shows no drift in the week of {week}.")
    if any("has drifted" in each for each in sentences):
        sentences.append(
            "The patients or the measurements have changed. Validate the model on new samples with "
            f"known outcomes. If the lab or platform is new, use {action('adapt')}."
        )
    return {
        "name": chosen[0].name,
        "weeks": sorted(rows, key=lambda row: (row["week"], row["version"])),
        "training": training,
        "sentences": sentences or [f"No sample was given to {reference} in {weeks} weeks."],
    }


def _training(found: record.Summary) -> Counter[str]:
    """The counts for the held-out training samples or, where there are none, what is known."""
    if found.get("counts"):
        return counts.flat(found["counts"])
    usual = Counter({f"answers/{name}": n for name, n in found["data"]["classes"].items()})
    for status, share in found["assessment"].get("calling", {}).items():
        if status in ("called", "ambiguous", "unfamiliar"):
            usual[f"statuses/{status}"] = round(share["value"] * found["data"]["samples"])
    usual["samples"] = found["data"]["samples"]
    return usual


def _part(own: Counter[str], name: str) -> Counter[str]:
    return Counter({k.partition("/")[2]: n for k, n in own.items() if k.startswith(f"{name}/")})


def _rates(own: Counter[str]) -> dict[str, _Share]:
    from gemsdx_registry.runtime.tally import NOVELTY_EDGES

    statuses, novelty = _part(own, "statuses"), _part(own, "novelty")
    novel = sum(n for place, n in novelty.items() if int(place) > NOVELTY_EDGES.index(NOVEL))
    return {
        "no_calls": _Share(statuses.total() - statuses["called"], statuses.total()),
        "unfamiliar": _Share(statuses["unfamiliar"], statuses.total()),
        "novel": _Share(novel, novelty.total()),
    }


def _described(own: Counter[str]) -> dict[str, Any]:
    answers = _part(own, "answers")
    return {
        "samples": own["samples"],
        **{name: share.value for name, share in _rates(own).items()},
        "answers": {name: n / answers.total() for name, n in sorted(answers.items())},
    }


def _drift(usual: Counter[str], weeks: list[Counter[str]]) -> list[str]:
    """What has drifted by the last of these weeks."""
    if (found := list(_shifts(usual, weeks[-1]))) or len(weeks) == 1:
        return found
    # A busy week speaks for itself: any earlier drift is over.
    if weeks[-1]["samples"] >= usual["samples"] / 2:
        return []
    pooled = sum(weeks[-_POOLED:], Counter[str]())
    count = len(weeks[-_POOLED:])
    return [f"Over the last {count} weeks of use: {each}" for each in _shifts(usual, pooled)]


def _shifts(usual: Counter[str], own: Counter[str]) -> Iterator[str]:
    """Fisher's exact test of each share against training's. A rate that falls is no worry."""
    from scipy.stats import fisher_exact

    then, now = _rates(usual), _rates(own)
    rates = {f"of samples were {words}": (then[key], now[key]) for key, words in _RATES.items()}
    old, new = _part(usual, "answers"), _part(own, "answers")
    mix = {
        f"of calls were {name}": (_Share(old[name], old.total()), _Share(new[name], new.total()))
        for name in sorted(old | new)
    }
    for words, (before, after) in (rates | mix).items():
        if before.value is None or after.value is None:
            continue
        shift = after.value - before.value
        if shift >= _SHIFT or (shift <= -_SHIFT and words in mix):
            table = [[each.part, each.total - each.part] for each in (before, after)]
            if fisher_exact(table).pvalue * (len(rates) + len(mix)) < _CHANCE:
                yield f"{after.value:.0%} {words}, against {before.value:.0%} in training."
