"""Applying a gemsdx model: match genes by name, run the ONNX graph, and word each sample's row.

This file needs only NumPy and onnxruntime. A copy travels with every MLflow model, so that it gives
the same rows where gemsdx is not installed.
"""

from __future__ import annotations

import base64
import json
import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

FORMAT = 1
INPUT = "values"

# A table that lacks more than this share of the model's genes is refused.
MOST_ABSENT = 0.2

# Values given to the graph at once, few enough to stay in the cache. It copies an incomplete
# sample for each class.
_BATCH_VALUES = 2**17

# No logarithm of an expression value is this large.
_LOG_LIMIT = 30

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"({'|'.join(_MONTHS)})"
_SYMBOL = re.compile(rf"{_MONTH}(?:t|tin|c|ch|chf|il)?(\d\d?)")
_DAY_MONTH = re.compile(rf"x?(\d\d?)[-. /]{_MONTH}t?(?:[-. /]\d+)?")
_MONTH_DAY = re.compile(rf"{_MONTH}t?[-. /](\d\d?)")
_ISO_DATE = re.compile(r"x?\d{4}[-./](\d\d)[-./](\d\d)(?:[ t.]00[:.0]*)?")
_SLASH_DATE = re.compile(r"x?(\d\d?)[./](\d\d?)[./]\d{2,4}")
_VERSIONED = re.compile(r"^(ens[a-z]*\d{6,})\.\d+")
_NUMBER = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.0+)?|[1-9]\d*(\.0+)?|\d(\.\d+)?e\+?\d\d?")
_NUMBERED_REPEAT = re.compile(r"(.+)\.\d+")
_SAMPLE_COLUMN = re.compile(r"(sample[ _.]?(id|name)?|id|unnamed: 0)", re.IGNORECASE)
_PATIENT_COLUMN = re.compile(r"patient[ _.]?(id|name)?|mrn", re.IGNORECASE)

Floats: TypeAlias = NDArray[np.float64]
Row: TypeAlias = dict[str, Any]


class Refusal(ValueError):
    """The model cannot be applied to this input. The message names the remedy."""


def open_session(model: bytes) -> Any:
    """An onnxruntime session that keeps float64: fuller optimisation folds factors into float32."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def packed(values: NDArray[Any], dtype: str) -> str:
    """An array as text for the model's metadata."""
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def unpacked(text: str, dtype: str) -> NDArray[Any]:
    """The flat array that `packed` stored."""
    return np.frombuffer(base64.b64decode(text), dtype)


def _listed(names: Sequence[Any], limit: int = 8) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + more


# Gene names.


def _caseless(name: str) -> list[Hashable]:
    """The name in any letter case, and a numeric id however the number is written."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    return [Decimal(name.replace(",", "")) if _NUMBER.fullmatch(name) else name]


def _as_r_writes(name: str) -> list[Hashable]:
    """The name after R's make.names, without an Ensembl version."""
    name = re.sub(r"[^\w.]", ".", _VERSIONED.sub(r"\1", name.strip().casefold()))
    reserved = name in ("na", "nan", "inf", "null", "true", "false")
    return [("" if re.match(r"[^\W\d_]|\.\D", name) else "x") + name + "." * reserved]


def _date_of_symbol(name: str) -> list[Hashable]:
    """The month and day that a spreadsheet would make of a gene symbol."""
    found = _SYMBOL.fullmatch(name.strip().casefold())
    return [(_MONTHS.index(found[1]) + 1, int(found[2]))] if found else []


def _date_written(name: str) -> list[Hashable]:
    """Each month and day that a name may be a spreadsheet's way of writing."""
    name = name.strip().casefold()
    if found := _DAY_MONTH.fullmatch(name):
        return [(_MONTHS.index(found[2]) + 1, int(found[1]))]
    if found := _MONTH_DAY.fullmatch(name):
        return [(_MONTHS.index(found[1]) + 1, int(found[2]))]
    if found := _ISO_DATE.fullmatch(name):
        return [(int(found[1]), int(found[2]))]
    if found := _SLASH_DATE.fullmatch(name):
        return list({(int(found[1]), int(found[2])), (int(found[2]), int(found[1]))})
    return []


def _date_numbered(name: str) -> list[Hashable]:
    """The month and day of a date that a spreadsheet wrote as its count of days."""
    if not re.fullmatch(r"[Xx]?[345]\d{4}", name):
        return []
    day = date(1899, 12, 30) + timedelta(int(name[-5:]))
    return [(day.month, day.day)]


# From the strictest rule to the loosest: the keys of a wanted name, and those of an offered one.
_Keys: TypeAlias = Callable[[str], list[Hashable]]
_RULES: list[tuple[_Keys, _Keys]] = [
    (_caseless, _caseless),
    (_as_r_writes, _as_r_writes),
    (_date_of_symbol, _date_written),
    (_date_written, _date_of_symbol),
    (_date_written, _date_written),
    (_date_of_symbol, _date_numbered),
]


def _by_key(names: Iterable[str], keys: _Keys) -> dict[Hashable, list[str]]:
    found = defaultdict(list)
    for name in names:
        for key in keys(name):
            found[key].append(name)
    return found


def match_names(wanted: Iterable[str], offered: Iterable[str]) -> dict[str, str]:
    """For each wanted gene that is offered, its offered name.

    Names that are not equal match only if neither could be any other gene.
    """
    left, right = set(wanted), set(offered)
    matches = {name: name for name in left & right}
    left, right = left - right, right - left
    for wanted_keys, offered_keys in _RULES:
        if not (ours := _by_key(left, wanted_keys)):
            continue
        theirs = _by_key(right, offered_keys)
        pairs = {(a, b) for key, names in ours.items() for a in names for b in theirs.get(key, ())}
        by_wanted, by_offered = defaultdict(list), defaultdict(list)
        for a, b in pairs:
            by_wanted[a].append(b)
            by_offered[b].append(a)
        matches |= {a: b for a, b in pairs if len(by_wanted[a]) == len(by_offered[b]) == 1}
        left, right = left - by_wanted.keys(), right - by_offered.keys()
    return matches


def lookalikes(genes: Collection[str], others: Collection[str]) -> list[str]:
    """Those of some `others` that a loose match could take for one of the `genes`."""

    def keys(name: str) -> list[Hashable]:
        return _caseless(name) + _as_r_writes(name) + _date_of_symbol(name) + _date_written(name)

    taken = _by_key(genes, keys) if others else {}
    return [name for name in others if any(key in taken for key in keys(name))]


def describe_matches(matches: dict[str, str], genes: Iterable[str]) -> list[str]:
    """A note on the genes that were found under another spelling, if any were."""
    loose = [f"{matches[gene]} as {gene}" for gene in genes if matches.get(gene, gene) != gene]
    return [f"Genes matched under another spelling ({len(loose):,}): {_listed(loose)}."][
        : len(loose)
    ]


class Match(NamedTuple):
    """Where a table holds the model's genes: `columns[i]` gives the model's gene `places[i]`.

    They are in the model's order.
    """

    columns: NDArray[np.intp]
    places: NDArray[np.intp]
    repeats: bool
    notes: list[str]


class Runtime:
    """A model from the bytes of its ONNX file."""

    def __init__(
        self, model: bytes, name: str | None = None, version: int | str | None = None
    ) -> None:
        try:
            self._session = open_session(model)
        except Exception as error:
            raise Refusal(f"The file is not an ONNX model that can be run: {error}") from None
        stored = self._session.get_modelmeta().custom_metadata_map
        if "gemsdx_format" not in stored:
            raise Refusal("This ONNX file names no genes or classes. Build one with `gems run`.")
        if stored["gemsdx_format"] != str(FORMAT):
            raise Refusal(
                f"The model has format {stored['gemsdx_format']}, and this gemsdx reads format "
                f"{FORMAT}. Upgrade gemsdx."
            )
        self.genes: list[str] = json.loads(stored["genes"])
        self.classes: list[Any] = json.loads(stored["classes"])
        self.statuses: list[str] = json.loads(stored["statuses"])
        self._causes: list[str] = json.loads(stored["causes"])
        self.training: dict[str, Any] = json.loads(stored["training"])
        self.name, self.version = name or json.loads(stored["name"]), version
        self._matched = lru_cache(maxsize=8)(self._match)
        self._usual = lru_cache(maxsize=8)(self._training_highs)

    def match(self, genes: Sequence[str]) -> Match:
        """Find the model's genes among a table's, or refuse the table."""
        return self._matched(tuple(genes))

    def _match(self, given: tuple[str, ...]) -> Match:
        names = [str(name) for name in given]
        matches = match_names([*self.genes, *self.training["lookalikes"]], names)
        names = self._unnumbered(names, matches)
        homes = {matches[gene]: j for j, gene in enumerate(self.genes) if gene in matches}
        absent = [gene for gene in self.genes if gene not in matches]
        lack = f"{len(absent):,} of the model's {len(self.genes):,} genes"
        if len(absent) > MOST_ABSENT * len(self.genes):
            raise Refusal(
                f"The table lacks {lack}: {_listed(absent)}. Its own are named like "
                f"{_listed(names[:3]) or 'nothing'}. If these are another platform's ids, map them "
                "with --gene-map FILE. If it did not measure those genes, train on the genes that "
                "it has: gems run TRAINING_DATA --genes-of THIS_TABLE."
            )
        columns = [column for column, name in enumerate(names) if name in homes]
        columns.sort(key=lambda column: homes[names[column]])
        places = [homes[names[column]] for column in columns]
        notes = describe_matches(matches, self.genes)
        if absent:
            notes.append(f"The table lacks {lack}, filled from training: {_listed(absent)}.")
        if repeats := len(columns) > len(homes):
            notes.append(f"Repeated genes were merged by their {self.training['merge']}.")
        return Match(np.array(columns, np.intp), np.array(places, np.intp), repeats, notes)

    def _unnumbered(self, names: list[str], matches: dict[str, str]) -> list[str]:
        """pandas and R tell repeats apart as G, G.1: undo that where training merged repeats."""
        repeated = {matches[gene] for gene in self.training["repeated"] if gene in matches}
        if not repeated:
            return names
        taken = set(matches.values())
        found = (_NUMBERED_REPEAT.fullmatch(name) for name in names)
        return [
            each[1] if each and each[1] in repeated and name not in taken else name
            for name, each in zip(names, found, strict=True)
        ]

    def align(self, genes: Sequence[str], X: Any) -> Floats:
        """Samples by the model's genes, with NaN for what the table lacks."""
        match, table = self.match(genes), np.asarray(X)
        if table.ndim != 2 or table.shape[1] != len(genes):
            raise Refusal(f"Give each sample {len(genes):,} values, one for each gene name.")
        given = table.take(match.columns, axis=1)
        return self._placed(match, _numbers(given, lambda j: genes[match.columns[j]]))

    def _placed(self, match: Match, given: Floats) -> Floats:
        if not match.repeats and len(match.places) == len(self.genes):
            return given
        values = np.full((len(given), len(self.genes)), np.nan)
        if not match.repeats:
            values[:, match.places] = given
            return values
        total, count = np.zeros_like(values), np.zeros_like(values)
        # A sum that lacks a part is missing, while a mean is that of the parts that are there.
        by_mean = self.training["merge"] == "mean"
        np.add.at(total.T, match.places, (np.nan_to_num(given) if by_mean else given).T)
        np.add.at(count.T, match.places, ~np.isnan(given).T)
        np.divide(total, count if by_mean else 1.0, out=values, where=count > 0)
        return values

    def predict_frame(self, frame: Any) -> Any:
        """The rows, as a pandas DataFrame, for one with a column for each gene."""
        if not hasattr(frame, "iloc") or frame.ndim != 2:
            raise Refusal("Genes are matched by name: give a DataFrame with a column a gene.")
        names = [str(name) for name in frame.columns]
        match = self.match(names)
        given = frame.iloc[:, match.columns].to_numpy()
        if given.dtype == object:
            given = np.where(frame.iloc[:, match.columns].isna(), np.nan, given)
        values = self._placed(match, _numbers(given, lambda j: names[match.columns[j]]))
        spare = sorted(set(range(len(names))).difference(match.columns.tolist()))
        named = [j for j in spare if _SAMPLE_COLUMN.fullmatch(names[j])]
        named.sort(key=lambda j: not names[j].casefold().startswith("sample"))
        if frame.index.dtype.kind in "iu":
            patients = [j for j in spare if _PATIENT_COLUMN.fullmatch(names[j])]
            named += [j for j in patients if frame.iloc[:, j].is_unique]
        samples = list(frame.iloc[:, named[0]] if named else frame.index)
        return self.as_frame(self.rows(values, samples), names)

    def as_frame(self, rows: list[Row], genes: Sequence[str]) -> Any:
        """Rows as a pandas DataFrame. The notes on the table's genes are logged and attached."""
        import pandas as pd

        frame = pd.DataFrame(rows)
        frame.attrs["notes"] = list(self.match(genes).notes)
        for note in frame.attrs["notes"]:
            logging.getLogger("gemsdx").warning("%s", note)
        return frame

    def run(self, values: Floats, outputs: Sequence[str]) -> list[NDArray[Any]]:
        """Some of the graph's outputs for aligned values."""
        if not len(values):
            raise Refusal("The table has no samples.")
        step = max(
            1,
            _BATCH_VALUES
            // len(self.genes)
            // (len(self.classes) if np.isnan(values).any() else 1),
        )
        parts = [
            self._session.run(outputs, {INPUT: np.ascontiguousarray(values[start : start + step])})
            for start in range(0, len(values), step)
        ]
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def rows(self, values: Floats, samples: Sequence[Any] | None = None) -> list[Row]:
        """A row for each sample of aligned values."""
        if samples is None:
            samples = [f"sample{i + 1}" for i in range(len(values))]
        if len(samples) != len(values):
            raise Refusal(f"There are {len(samples)} sample ids for {len(values)} samples.")
        outputs = ["prediction", "status", "probabilities", "plausible", "undecided", "cause"]
        found = self.run(values, outputs)
        if len(broken := np.flatnonzero(~np.isfinite(found[2]).all(axis=1))):
            raise Refusal(
                f"The model cannot score {_listed(np.array(samples)[broken].tolist())}: the "
                "values are far outside anything it was trained on. Check their scale."
            )
        columns = [each.tolist() for each in (*found, np.isnan(values).sum(axis=1))]
        rows = []
        for i, (best, code, shares, kept, undecided, cause, filled) in enumerate(
            zip(*columns, strict=True)
        ):
            status = self.statuses[code]
            plausible = [str(c) for c, keep in zip(self.classes, kept, strict=True) if keep]
            if status == "unfamiliar":
                message = self._likely_cause(values[i], self._causes[cause])
            elif status == "ambiguous":
                message = self._doubt(plausible, undecided, values[i])
            else:
                message = ""
            rows.append(
                {
                    "sample": str(samples[i]),
                    "prediction": self.classes[best],
                    "status": status,
                    **{f"p_{c}": share for c, share in zip(self.classes, shares, strict=True)},
                    "plausible": " | ".join(plausible),
                    "filled": filled,
                    "message": message,
                    "model": self.name,
                    "version": self.version,
                }
            )
        return rows

    # Why a sample was not called.

    @cached_property
    def centre(self) -> Floats:
        """Each gene's training mean."""
        return unpacked(self.training["centre"], "<f4").astype(np.float64)

    @cached_property
    def spread(self) -> Floats:
        """Each gene's training standard deviation."""
        return unpacked(self.training["spread"], "<f4").astype(np.float64)

    @cached_property
    def signal(self) -> Floats:
        """How far each gene's class means lie apart, in deviations; 0 if it was not selected."""
        return unpacked(self.training["signal"], "<f2").astype(np.float64)

    def _training_highs(self, genes: bytes) -> tuple[float, float]:
        mask = np.frombuffer(genes, bool)
        return _high(self.centre[mask]), _high(self.spread[mask])

    def _doubt(self, plausible: list[str], undecided: bool, sample: Floats) -> str:
        doubt = f"More than one diagnosis is plausible: {_listed(plausible)}."
        if not len(gaps := np.flatnonzero(np.isnan(sample))):
            return doubt
        lacking = _listed([self.genes[j] for j in gaps[np.argsort(-self.signal[gaps])]], 5)
        missing = f"Missing values could change the diagnosis. Measure {lacking}."
        return missing if undecided else f"{doubt} {missing}"

    def _likely_cause(self, sample: Floats, finding: str) -> str:
        """Judged from the sample alone, so that the others in its table cannot change its row."""
        seen = ~np.isnan(sample)
        if not seen.any():
            return "It has no value for any of the model's genes."
        high, (usual, spread) = _high(sample[seen]), self._usual(seen.tobytes())
        site = "build a model for that lab with gems run TRAINING_DATA --site REFERENCE."
        if high < _LOG_LIMIT < usual and usual > 10 * high:
            cause = "Its values look like logarithms, and the model was trained on linear values"
        elif usual < _LOG_LIMIT < high and high > 10 * usual:
            cause = "Its values look linear, and the model was trained on logarithms"
        elif usual > spread and not usual / 3 < high < usual * 3:
            size = "larger" if high > usual else "smaller"
            cause = f"Its values are far {size} than those of training, as on another platform"
        else:
            return (
                f"{finding} It may be another disease or a poor sample. If most of a lab's samples "
                f"get this status, the likely cause is its platform: {site}"
            )
        return f"{cause}. Give them on the training scale or, for another platform, {site}"


def _high(values: Floats) -> float:
    """The size that a tenth of the values exceed."""
    place = int(0.9 * len(values))
    return float(np.partition(np.abs(values), place)[place])


def _numbers(given: NDArray[Any], gene: Callable[[int], str]) -> Floats:
    """The values as floats, or a refusal that names the first cell that holds anything else."""
    try:
        values = given.astype(np.float64, copy=False)
        if not np.isinf(values).any():
            return values
    except (TypeError, ValueError, OverflowError):
        pass
    (row, column), cell = next(each for each in np.ndenumerate(given) if not _is_value(each[1]))
    raise Refusal(
        f"Sample {row + 1} has '{str(cell)[:40]}' for the gene {gene(column)}. Give a finite "
        "number, or leave the value missing."
    )


def _is_value(cell: Any) -> bool:
    try:
        return cell is None or not np.isinf(float(cell))
    except (TypeError, ValueError, OverflowError):
        return False
