"""A linear model's formula as data and in words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.plain import plain
from gemsdx_registry.runtime.graph import Row


class Term(NamedTuple):
    """A gene, a numeric clinical column, or one `level` of a text one, with a weight an output.

    The worked example gives its `input` the value `example`, which makes the term `transformed`.
    `fill` stands in for a gene that is missing. It is NaN if no measured value can, and None for a
    clinical term.
    """

    name: str
    input: str
    level: str | None
    weights: Floats
    example: float | str
    transformed: float
    fill: float | None = None


@dataclass(frozen=True)
class Formula:
    """Each output's score is its `intercept`, plus each term times its weight.

    A gene's term is its value after the `steps`, which are spreadsheet expressions. A clinical
    column that is unknown adds `if_missing` in place of its terms. `head` turns the scores into an
    answer, and `row` is what the model itself says of the worked example.
    """

    model: str
    description: dict[str, Any]
    head: dict[str, Any]
    steps: list[str]
    terms: list[Term]
    intercept: Floats
    if_missing: dict[str, Floats]
    row: Row

    @property
    def outcome(self) -> str:
        return str(self.description["outcome"])

    @property
    def outputs(self) -> list[str]:
        """The classes, or the one number that is predicted."""
        single = "risk" if self.outcome == "survival" else "prediction"
        return [str(name) for name in self.description.get("classes") or [single]]

    @property
    def scores(self) -> Floats:
        """Those of the worked example."""
        return np.asarray(self.intercept + sum(t.transformed * t.weights for t in self.terms))

    @property
    def answer(self) -> dict[str, Any]:
        """The model's own figures for the worked example, apart from whether it would call it."""
        columns = self.description["columns"]
        names = [each["name"] for each in columns if each["name"] not in ("status", "plausible")]
        return {name: self.row[name] for name in names}

    @property
    def cutoffs(self) -> dict[str, float]:
        """The probability from which a class is plausible, or the risk above which a group is."""
        names = (
            self.outputs if self.outcome == "classes" else self.description.get("groups", [])[1:]
        )
        return dict(zip(names, self.head.get("cutoffs", ()), strict=True))

    def sentences(self) -> list[str]:
        """How to apply it."""
        caution = "The formula cannot tell that a sample is unfamiliar. Only the model can."
        return [*self._on_values(), *self._on_scores(), caution]

    def _on_values(self) -> Iterator[str]:
        if not self.steps:
            yield "Use each gene's value as measured, on the scale of the training table."
        else:
            every = ", where X is all of the patient's values" if "X" in _words(self.steps) else ""
            yield f"Replace each gene's value x by {', then by '.join(self.steps)}{every}."
        if any(term.fill != term.fill for term in self.terms):
            yield "The formula needs a value for every gene."
        if any(term.level is not None for term in self.terms):
            yield "A term such as stage=II is 1 if it is true of the patient, and else 0."
        yield "Multiply each term by its weight, and add them and the intercept to get a score."

    def _on_scores(self) -> Iterator[str]:
        head, cutoffs = self.head, _pairs(self.cutoffs)
        if self.outcome == "classes":
            yield "A class's probability is its exp(score) over the sum of all classes' exp(score)."
            if np.ptp(head["offsets"]):
                offsets = _pairs(dict(zip(self.outputs, head["offsets"], strict=True)))
                yield f"The prediction is the highest score after adding the threshold: {offsets}."
            else:
                yield "The prediction is the most probable class."
            yield f"A class is plausible from this probability: {cutoffs}."
        elif self.outcome == "survival":
            times = (f"{time:g}" for time in self.description["horizons"])
            baseline = _pairs(dict(zip(times, head["baseline"], strict=True)), "at {} it is {:.6g}")
            yield f"The score is the risk. Each risk group begins above this risk: {cutoffs}."
            yield f"The chance of no event is a baseline to the power exp(risk): {baseline}."
        else:
            yield (
                f"The score is the prediction. Its interval runs from {head['below']:.6g} below it "
                f"to {head['above']:.6g} above it. The model widens it if genes are missing."
            )

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it."""

        def by_output(values: Any) -> dict[str, Any]:
            return dict(zip(self.outputs, values, strict=True))

        def by_term(terms: dict[str, Floats]) -> dict[str, Any]:
            weights = np.reshape(list(terms.values()), (-1, len(self.outputs))).T.tolist()
            return by_output(dict(zip(terms, each, strict=True)) for each in weights)

        found: dict[str, Any] = {
            "model": self.model,
            "outcome": self.outcome,
            "transform": "; ".join(self.steps) or "none",
            "description": self.sentences(),
            "intercept": by_output(self.intercept),
            "weights": by_term({term.name: term.weights for term in self.terms}),
            "cutoffs": self.cutoffs,
            **{k: self.head[k] for k in ("below", "above", "baseline") if k in self.head},
            "fill": {term.name: term.fill for term in self.terms if term.fill is not None},
            "example": {
                "values": {term.input: term.example for term in self.terms},
                "transformed": {term.name: float(term.transformed) for term in self.terms},
                "scores": by_output(self.scores),
                "answer": self.answer,
            },
        }
        if self.outcome == "classes":
            found["offsets"] = by_output(self.head["offsets"])
        if self.outcome == "survival":
            found["horizons"] = self.description["horizons"]
        if self.if_missing:
            found["if_missing"] = by_term(self.if_missing)
        return dict(plain(found))

    def text(self, most: int | None = None) -> str:
        """The sentences, the weights and the worked example; of the genes, the `most` heaviest."""
        genes = [term for term in self.terms if term.fill is not None]
        shown = sorted(genes, key=lambda term: -np.abs(term.weights).max())[:most]
        hidden = len(genes) - len(shown)
        shown += self.terms[len(genes) :]
        lines = [["term", *self.outputs, "example", "its term"]]
        lines.append(["intercept", *_cells(self.intercept), "", "1"])
        lines += [[t.name, *_cells([*t.weights, t.example, float(t.transformed)])] for t in shown]
        if hidden:
            lines.append([f"... and {hidden:,} more", *[""] * (len(self.outputs) + 2)])
        lines += [
            [f"{name} unknown", *_cells(adds), "", "0"] for name, adds in self.if_missing.items()
        ]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        table = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in lines
        ]
        scores = _pairs(dict(zip(self.outputs, self.scores, strict=True)))
        answer = ", ".join(map("{} {}".format, self.answer, _cells(self.answer.values())))
        example = [
            "The example is an invented patient with the training mean of each gene.",
            f"Its scores are: {scores}.",
            f"They give: {answer}.",
        ]
        blocks = [[f"The formula of {self.model}"], self.sentences(), table, example]
        return "\n\n".join(map("\n".join, blocks)) + "\n"


def _words(steps: list[str]) -> list[str]:
    return re.findall(r"\w+", " ".join(steps))


def _pairs(values: dict[str, float], form: str = "{} {:.6g}") -> str:
    return ", ".join(form.format(name, value) for name, value in values.items())


def _cells(values: Any) -> list[str]:
    return [f"{each:.6g}" if isinstance(each, float) else str(each) for each in values]
