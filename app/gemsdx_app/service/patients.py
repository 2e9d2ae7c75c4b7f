"""Patients sent as JSON: gene names and a matrix, or a list of records."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import simdjson
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

from gemsdx.errors import GemsError

MAX_SAMPLES = 100_000
# Records become a table with a column for every name. Past this many cells, a tenth must be given.
_SPARSE_CELLS = 1_000_000

_SHAPES = (
    'Send {"model": ..., "genes": [...], "values": [[...]]}, or '
    '{"model": ..., "records": [{"sample": ..., GENE: value}]}.'
)


class Body(BaseModel):
    """Give `genes` and `values`, with `samples` if they have ids; or give `records`."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    model: str = Field(description="NAME, NAME/3 or NAME@alias.")
    genes: list[str] | None = None
    values: list[Any] | None = Field(None, description="A list for each sample; null is missing.")
    samples: list[str] | None = None
    records: list[dict[str, Any]] | None = Field(
        None, description="Gene or clinical column to value, and `sample`."
    )


class Patients(NamedTuple):
    model: str
    genes: list[str]
    values: Any
    samples: list[str] | None


def parse(content: bytes) -> Patients:
    """The request in a JSON body. A cell that is no number is left for the model to name."""
    body = Body.model_validate(_fields(content))
    if body.records is not None and (body.genes, body.values, body.samples) == (None, None, None):
        return _from_records(body.model, body.records)
    if body.records is not None or body.genes is None or body.values is None:
        raise GemsError(_SHAPES)
    return Patients(body.model, body.genes, _matrix(body.values, len(body.genes)), body.samples)


def _from_records(model: str, records: list[dict[str, Any]]) -> Patients:
    names: dict[str, Any] = {}
    samples = [each.pop("sample", f"sample{i + 1}") for i, each in enumerate(records)]
    for record in records:
        names |= record
    if len(records) * len(names) > max(_SPARSE_CELLS, 10 * sum(map(len, records))):
        raise GemsError(
            f"The {len(records):,} records hold {len(names):,} different names, and on average "
            "each has under a tenth of them. Give one record for each sample, with all its genes."
        )
    rows = [list(map(record.get, names)) for record in records]
    return Patients(model, list(names), _matrix(rows, len(names)), samples)


def _fields(content: bytes) -> dict[str, Any]:
    try:
        document: Any = simdjson.Parser().parse(content)
    except (ValueError, RuntimeError):
        # This parser is slower, but it names the place and takes the NaN that Python writes.
        try:
            document = from_json(content)
        except ValueError as error:
            raise GemsError(f"The body is neither a form nor valid JSON: {error}.") from None
    if not isinstance(document, simdjson.Object | dict):
        raise GemsError(_SHAPES)
    fields = {name: document[name] for name in document}
    if unknown := fields.keys() - Body.model_fields.keys():
        raise GemsError(f"The JSON has the unknown field '{min(unknown)[:80]}'. {_SHAPES}")
    for name, value in fields.items():
        if (
            name != "genes"
            and isinstance(value, simdjson.Array | list)
            and len(value) > MAX_SAMPLES
        ):
            raise GemsError(f"A JSON body takes at most {MAX_SAMPLES:,} samples. Send several.")
        if isinstance(value, simdjson.Array):
            fields[name] = list(map(_row, value)) if name == "values" else value.as_list()
    return fields


def _row(row: Any) -> Any:
    """Plain numbers go straight into an array: a Python float for each would triple the time."""
    if not isinstance(row, simdjson.Array):
        return row
    try:
        numbers = np.frombuffer(row.as_buffer(of_type="d"))
    except (TypeError, ValueError):
        return row.as_list()
    return numbers if len(numbers) == len(row) else row.as_list()


def _matrix(rows: list[Any], genes: int) -> Any:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list | np.ndarray) or len(row) != genes:
            raise GemsError(f"Sample {number} needs a list of {genes:,} values, one for each gene.")
    rows = [row if isinstance(row, np.ndarray) else np.fromiter(row, object) for row in rows]
    return np.stack(rows) if rows else np.empty((0, genes))
