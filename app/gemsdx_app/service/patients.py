"""Patients sent as JSON: a list of records, or gene names and a matrix."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec
import numpy as np

from gemsdx.arrays import Floats
from gemsdx.errors import GemsError

_SHAPES = (
    'Send {"model": ..., "genes": [...], "values": [[...]]}, or '
    '{"model": ..., "records": [{"sample": ..., GENE: value}]}.'
)


class Body(msgspec.Struct, forbid_unknown_fields=True):
    """Give `genes` and `values` (samples by genes) with optional `samples`, or give `records`."""

    model: str
    genes: list[str | int] | None = None
    values: list[list[float | None]] | None = None
    samples: list[str | int] | None = None
    records: list[dict[str, float | int | str | None]] | None = None


SCHEMA = msgspec.json.schema(Body)["$defs"]["Body"]
_DECODER = msgspec.json.Decoder(Body)


class Patients(NamedTuple):
    model: str
    genes: list[Any]
    values: Any
    samples: list[Any] | None


def parse(content: bytes) -> Patients:
    """The request in a JSON body."""
    try:
        body = _DECODER.decode(content)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise GemsError(f"{error}. {_SHAPES} A missing value is null.") from None
    matrix = (body.genes, body.values, body.samples)
    if body.records is not None and matrix == (None, None, None):
        return _from_records(body.model, body.records)
    if body.records is not None or body.genes is None or body.values is None:
        raise GemsError(_SHAPES)
    return Patients(body.model, body.genes, _matrix(body.values, len(body.genes)), body.samples)


def _matrix(rows: list[list[float | None]], genes: int) -> Floats:
    for number, row in enumerate(rows, 1):
        if len(row) != genes:
            raise GemsError(f"Sample {number} has {len(row):,} values for {genes:,} genes.")
    return np.array(rows, np.float64).reshape(len(rows), genes)


def _from_records(model: str, records: list[dict[str, Any]]) -> Patients:
    """Text is left for the model to refuse, since it may stand in a column that is no gene."""
    samples = [each.pop("sample", f"sample{i + 1}") for i, each in enumerate(records)]
    names: dict[str, Any] = {}
    for record in records:
        names |= record
    values = np.array([list(map(record.get, names)) for record in records], object)
    return Patients(model, list(names), values.reshape(len(records), len(names)), samples)
