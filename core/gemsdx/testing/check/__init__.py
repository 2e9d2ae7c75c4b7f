"""Holding any plugin, ours or a stranger's, to the contract that a search relies on."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gemsdx.catalog.discovery import KINDS, catalog
from gemsdx.engine.executors import single_threaded_blas
from gemsdx.errors import GemsError, suggestion
from gemsdx.testing.check import algorithms, metrics
from gemsdx.testing.check.trial import trials
from gemsdx.testing.check.violations import ContractViolation, Unexportable

# A rule that compares two outputs has nothing to add once a rule that it presumes is broken.
_PRESUMES = {
    "independent": {"deterministic"},
    "sweep": {"deterministic"},
    "features": {"deterministic", "independent", "sweep"},
    "onnx": {"deterministic", "independent"},
}


@dataclass
class Verdict:
    """What a plugin did wrong, by rule, and what it cannot do but need not."""

    kind: str
    name: str
    failures: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    def lines(self) -> list[str]:
        """A sentence for each failure and note."""
        found = self.failures | self.notes
        return [f"{self.kind[:-1]} '{self.name}', {rule}: {why}" for rule, why in found.items()]


def check_plugin(name: str, kind: str | None = None, /, **parameters: Any) -> list[Verdict]:
    """Raise `AssertionError` unless the plugin keeps every rule. Made for a pytest test.

    Parameters
    ----------
    name : str
        An installed or `registered` plugin, or a package for all of its plugins.
    kind : str, optional
        "normalizer", "selector", "classifier" or "metric", where two kinds share the name.
    **parameters
        Replace the default grid's, as in a study.

    Examples
    --------
    >>> import gemsdx
    >>> gemsdx.check_plugin("zscore")[0].failures
    {}
    """
    __tracebackhide__ = True
    verdicts = [examine(*each, parameters) for each in named(name, kind)]
    if any(verdict.failures for verdict in verdicts):
        raise AssertionError("\n".join(line for each in verdicts for line in each.lines()))
    return verdicts


def kind_named(word: str) -> str:
    """One of the four kinds, from its singular or plural."""
    kind = word.strip().lower().removesuffix("s") + "s"
    if kind not in KINDS:
        raise GemsError(f"Unknown kind '{word}'. {suggestion(word, [k[:-1] for k in KINDS])}")
    return kind


def named(name: str | None, kind: str | None = None) -> list[tuple[str, str]]:
    """The kind and name of each plugin with that name, or else from that package; None is all."""
    found, kinds = catalog(), KINDS if kind is None else (kind_named(kind),)
    known = [(each, plugin) for each in kinds for plugin in found.plugins[each]]
    if name is None:
        return known
    word = name.strip().lower()
    matches = [key for key in known if key[1] == word] or [
        key
        for key in known
        if found.origins[key].package.lower().replace("_", "-") == word.replace("_", "-")
    ]
    if not matches:
        choices = suggestion(name, dict.fromkeys(plugin for _, plugin in known), limit=12)
        broken = "".join(f" Failed to load: {failure}" for failure in found.failures)
        raise GemsError(f"No plugin or package '{name}' is installed. {choices}{broken}")
    return matches


def examine(kind: str, name: str, parameters: Mapping[str, Any] | None = None) -> Verdict:
    """Try every rule on one plugin, with its grid and then each other choice of a named option."""
    verdict = Verdict(kind, name)
    with warnings.catch_warnings(action="ignore"), single_threaded_blas():
        if kind == "metrics":
            metric = catalog().find(kind, name)
            for outcome in metric.outcomes:
                _judge(verdict, metrics.RULES, metrics.Measure(metric, outcome), "")
            return verdict
        try:
            every = trials(kind, name, parameters or {})
        except Exception as error:
            verdict.failures["runs"] = _explained(error)
            return verdict
        for trial in every:
            _judge(verdict, algorithms.RULES, trial, trial.remark)
    return verdict


def _judge(
    verdict: Verdict, rules: Mapping[str, Callable[[Any], None]], subject: Any, remark: str
) -> None:
    for rule, test in rules.items():
        if not _PRESUMES.get(rule, set()).isdisjoint(verdict.failures):
            continue
        try:
            test(subject)
        except Unexportable as reason:
            verdict.notes.setdefault(rule, f"{reason}{remark}")
        except Exception as error:
            # A search hands out read-only arrays, so that writing to one raises.
            wrote = "read-only" in str(error) or "Cannot modify readonly" in str(error)
            verdict.failures.setdefault("input" if wrote else rule, _explained(error) + remark)
            if rule == "runs":
                return


def _explained(error: Exception) -> str:
    if isinstance(error, ContractViolation | GemsError):
        return str(error)
    first_line = str(error).strip().partition("\n")[0]
    return f"it raised {type(error).__name__}: {first_line}"
