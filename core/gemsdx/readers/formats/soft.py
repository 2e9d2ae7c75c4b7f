"""GEO's SOFT: a curated DataSet with one table, or a series with a table for each sample."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.vocabulary import each_number, key, tidy
from gemsdx.errors import listed, setting
from gemsdx.readers import limits
from gemsdx.readers.formats.geo import characteristics
from gemsdx.readers.parsing import read_cells
from gemsdx.readers.text import Dialect, Lines, open_lines, trimmed


@dataclass
class _Entity:
    """What follows a line such as ^SAMPLE = GSM1."""

    kind: str
    name: str
    facts: list[tuple[str, str]] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    cells: Cells | None = None
    # A table that is parsed only if it is needed.
    text: bytes = b""

    def fact(self, name: str) -> str:
        return next((value for label, value in self.facts if label == name), "")


def _text(lines: Lines, end: bytes) -> bytes:
    rows: list[bytes] = []
    for line in lines:
        if line.startswith(end):
            return b"\n".join(rows)
        rows.append(line)
    raise lines.error("the table stops before its end. Fetch the file again.")


def _entities(lines: Lines) -> Iterator[_Entity]:
    entity, lines.most = _Entity("", ""), limits.MAX_VALUES  # a line for each value
    for line in lines:
        label, _, value = (tidy(part) for part in line[1:].decode().partition("="))
        if line.startswith(b"^"):
            yield entity
            entity = _Entity(label.upper(), value)
        elif line.startswith(b"!") and label.lower().endswith("_table_begin"):
            end = line.strip()[: -len("begin")] + b"end"
            if entity.kind in ("SERIES", "SAMPLE"):
                entity.text = _text(lines, end)
                continue
            entity.header = trimmed(Dialect().cells(next(lines, b"")))
            # Annotation is not quoted, and its rows may lack their last cells.
            entity.cells = read_cells(
                lines, Dialect(quote="\x02"), len(entity.header), until=end, ragged=True
            )
        elif line.startswith(b"!"):
            entity.facts.append((label.partition("_")[2], value))
    yield entity


def read(file: DataFile) -> RawTable:
    with open_lines(file.path) as lines:
        subsets: list[_Entity] = []
        samples: list[tuple[_Entity, _Values]] = []
        platforms = {}
        for entity in _entities(lines):
            if entity.kind == "DATASET" and entity.cells:
                if file.options.sheet:
                    raise file.error(f"it has one table, so leave out {setting('sheet')}.")
                return _data_set(entity, entity.cells, subsets)
            if entity.kind == "SUBSET":
                subsets.append(entity)
            elif entity.kind == "PLATFORM":
                platforms[entity.name] = entity
            elif entity.kind == "SAMPLE" and b"\n" in entity.text:
                samples.append((entity, _values(file, entity, samples)))
                limits.check_shape(file.path, len(samples), len(samples[0][1][0]))
    if not samples:
        raise file.error(
            "this SOFT file holds no values, as is usual for RNA-seq and for a platform. Read the "
            f"series' supplementary table instead; this file can be its {setting('labels')} or, if "
            f"it is a platform, its {setting('gene_map')}."
        )
    return _series(file, samples, platforms)


def _symbols(entity: _Entity, cells: Cells) -> dict[str, list[str]]:
    wanted = ("identifier", "genesymbol", "symbol")
    return {name: cells.column(j) for j, name in enumerate(entity.header) if key(name) in wanted}


def _data_set(entity: _Entity, cells: Cells, subsets: list[_Entity]) -> RawTable:
    header = entity.header
    columns: dict[str, list[str]] = {}
    for subset in subsets:
        members = set(subset.fact("sample_id").replace(" ", "").split(","))
        column = columns.setdefault(subset.fact("type"), [""] * len(header))
        for j in (j for j, name in enumerate(header) if name in members):
            column[j] = "; ".join(filter(None, [column[j], subset.fact("description")]))
    # The full form has annotation after the samples.
    others = [j for j, name in enumerate(header) if not name.startswith("GSM")]
    return RawTable(
        cells.T,
        cells.column(0),
        header,
        columns,
        _symbols(entity, cells),
        not_samples=others,
        format="GEO GDS",
    )


_Values = tuple[list[str], Floats]


def _values(file: DataFile, sample: _Entity, before: list[tuple[_Entity, _Values]]) -> _Values:
    """A sample's probes and values. Its other columns, such as calls, are let go."""
    import polars as pl

    frame = pl.read_csv(sample.text, separator="\t", infer_schema=False, quote_char=None)
    sample.text = b""
    texts = frame[file.choose("VALUE", frame.columns, f"column of {sample.name} named")]
    values = texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
    unread = np.flatnonzero(np.isnan(values))
    words = texts.gather(unread).fill_null("").to_list()
    if None in (numbers := each_number(words)):
        word = words[numbers.index(None)][:40]
        raise file.error(f"{sample.name} has the text '{word}' among its values. Correct it.")
    values[unread] = numbers
    probes = frame.to_series(0).fill_null("").to_list()
    # The samples of a platform share one list.
    return before[-1][1][0] if before and before[-1][1][0] == probes else probes, values


def _series(
    file: DataFile, samples: list[tuple[_Entity, _Values]], platforms: dict[str, _Entity]
) -> RawTable:
    used = [sample.fact("platform_id") for sample, _ in samples]
    names = sorted(dict.fromkeys(used), key=used.count, reverse=True)
    platform = file.choose(file.options.sheet or names[0], names, "platform")
    samples = [each for each, name in zip(samples, used, strict=True) if name == platform]
    lists = {id(probes): probes for _, (probes, _) in samples}
    places = {
        p: j for j, p in enumerate(dict.fromkeys(p for probes in lists.values() for p in probes))
    }
    columns = {name: [places[probe] for probe in probes] for name, probes in lists.items()}
    X = np.full((len(samples), len(places)), np.nan)
    for row, (_, (probes, values)) in zip(X, samples, strict=True):
        row[columns[id(probes)]] = values
    table = RawTable(X, list(places), [sample.name for sample, _ in samples])
    table.columns = characteristics([sample.facts for sample, _ in samples])
    if (chip := platforms.get(platform)) and chip.cells:
        rows = {probe: i for i, probe in enumerate(chip.cells.column(0))}
        table.other_ids = {
            name: [symbols[rows[probe]] if probe in rows else "" for probe in places]
            for name, symbols in _symbols(chip, chip.cells).items()
        }
    if len(names) > 1:
        table.notes.append(
            f"Read the samples on {platform}; {setting('sheet')} picks from: {listed(names)}."
        )
    return table


def read_sheet(lines: Lines) -> list[list[str]]:
    """The samples' facts or, if there are none, the platform's annotation."""
    facts, names, columns = [], [], {"": [""]}
    for entity in _entities(lines):
        if entity.kind == "SAMPLE":
            names.append(entity.name)
            facts.append(entity.facts)
        elif entity.cells and not names:
            columns = {"ID": entity.cells.column(0)} | _symbols(entity, entity.cells)
    if names:
        columns = {"geo_accession": names} | characteristics(facts)
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]
