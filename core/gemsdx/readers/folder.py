"""A folder with a file for each sample, as a pipeline leaves it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from gemsdx.catalog.discovery import readers
from gemsdx.contracts.reading import DataFile, RawTable, Reader
from gemsdx.data.names import best_known, sample_of_file
from gemsdx.data.vocabulary import count
from gemsdx.errors import GemsError, listed, setting
from gemsdx.readers import limits
from gemsdx.readers.dispatch import drafted, opened, read_file, reader_of, reading
from gemsdx.readers.draft import Draft
from gemsdx.readers.parsing import THREADS

_TABLES = (".txt", ".tsv", ".csv", ".tab", ".count", ".counts", ".htseq")
_DEPTH = 4


def read_folder(folder: DataFile) -> Draft:
    """The files of one producer, wherever they lie in it, or else the tables at its top."""
    with reading(folder.path):
        paths = list(_files(folder))
    found: dict[Reader, list[DataFile]] = {r: [] for r in readers() if r.per_sample}
    for path in paths:
        try:
            file = opened(folder, path)
        except GemsError:  # An archive or a broken log beside the counts does no harm.
            if not path.name.lower().endswith((".zip", ".log")):
                raise
            continue
        if reader := next((each for each in found if each.recognises(file)), None):
            found[reader].append(replace(file, start=b""))
    if found := {reader: files for reader, files in found.items() if files}:
        _refuse_damaged(folder, [file.path for files in found.values() for file in files], paths)
        return _per_sample(folder, found)
    return _tables(folder, [path for path in paths if path.parent == folder.path], paths)


def _files(folder: DataFile) -> Iterator[Path]:
    beside = {
        Path(p).resolve()
        for p in (*folder.options.labels, *folder.options.gene_map)
        if isinstance(p, str)
    }
    seen = 0
    for root, folders, names in os.walk(folder.path, followlinks=True):
        deep = len(Path(root).relative_to(folder.path).parts) >= _DEPTH
        folders[:] = [] if deep else sorted(name for name in folders if name[0] not in "._")
        limits.check(folder.path, seen := seen + 1 + len(names), limits.MAX_FILES, "files")
        for path in (Path(root, name) for name in sorted(names) if name[0] != "."):
            if path.is_file() and not (beside and path.resolve() in beside):
                yield path


def _refuse_damaged(folder: DataFile, recognised: list[Path], paths: list[Path]) -> None:
    """A job that failed leaves an empty file under the usual name, and no sample may go missing."""

    def ending(path: Path) -> str:
        return path.name.removeprefix(sample_of_file(path.name)).removesuffix(".gz")

    usual = {ending(path) for path in recognised} - {"", *_TABLES}
    if damaged := sorted(path for path in set(paths) - set(recognised) if ending(path) in usual):
        raise folder.error(
            f"{listed(path.relative_to(folder.path) for path in damaged)} should hold a sample's "
            "counts, and is empty or damaged. Make it again, or move it away."
        )


def _per_sample(folder: DataFile, found: dict[Reader, list[DataFile]]) -> Draft:
    def read(reader: Reader, file: DataFile) -> RawTable:
        with reading(file.path):
            table = reader.read(opened(file, file.path))
        if not isinstance(table, RawTable):
            raise file.error(f"the reader '{reader.name}' must give a RawTable for each sample.")
        return table

    # A pipeline may count both genes and transcripts, or with two programs.
    ranked = sorted(found, key=lambda reader: -len(found[reader]))
    if len(ranked) > 1 and folder.known_genes:
        ids = [read(reader, found[reader][0]).genes for reader in ranked]
        ranked.insert(0, ranked.pop(best_known(folder.known_genes, ids)))
    reader, files = ranked[0], found[ranked[0]]
    table, strands = _stacked(folder, files, lambda file: read(reader, file))
    if len(strands) > 1:
        options = replace(folder.options, strand="unstranded")
        table, _ = _stacked(folder, files, lambda f: read(reader, replace(f, options=options)))
        sizes = listed(f"{strand} ({n})" for strand, n in strands.items())
        table.notes = [
            f"The libraries differ in strand: {sizes}. All are read unstranded, unless "
            f"{setting('strand')} says otherwise."
        ]
    for other in ranked[1:]:
        table.notes.append(f"Left out {count(len(found[other]), 'file')} of {other.name}.")
    table.format = f"{table.format or reader.name} folder"
    return drafted(folder, reader, table)


def _by_folder(top: Path, paths: list[Path], names: list[str]) -> list[str]:
    """Where the files have one name, the highest folder that tells them apart names the samples."""
    for level in zip(*(path.relative_to(top).parts for path in paths), strict=False):
        if len(set(level)) == len(paths):
            return [sample_of_file(part) or part for part in level]
    return names


def _tables(folder: DataFile, top: list[Path], paths: list[Path]) -> Draft:
    """Tables with their samples in columns, as HTSeq and featureCounts write them."""

    def is_table(path: Path) -> bool:
        name = path.name.lower().removesuffix(".gz")
        return name.endswith(_TABLES) and not name.startswith(("manifest", "readme", "annotations"))

    for path in paths:
        if ".mtx" in path.suffixes:
            read_file(replace(folder, path=path))  # its reader says what to give instead
    files = [
        replace(folder, path=p) for p in list(filter(is_table, top)) or filter(is_table, paths)
    ]
    if not files:
        if paths:
            read_file(replace(folder, path=paths[0]))  # raw scans or reads are named as such
        raise folder.error("this is a folder with no count files. Give the path of a table.")

    def read(file: DataFile) -> RawTable:
        draft = read_file(replace(file, options=replace(file.options, exclude=())))
        if draft.samples is None or draft.samples_in != "columns":
            raise folder.error(
                f"{file.path.name} is not a sample's counts. Move it, or give one file."
            )
        name = f"{draft.format} folder"
        return RawTable(draft.X, draft.genes, draft.samples, format=name, notes=draft.notes)

    table, _ = _stacked(folder, files, read)
    draft = drafted(folder, reader_of(opened(folder, files[0].path)), table)
    draft.honoured.add("id_column")
    return draft


def _stacked(
    folder: DataFile, files: list[DataFile], read: Callable[[DataFile], RawTable]
) -> tuple[RawTable, Counter[str]]:
    """The files' samples in one table, and how many were read on each strand."""
    first = read(files[0])
    limits.check_shape(folder.path, len(files) * len(first.samples or ()), len(first.genes))

    def aligned(file: DataFile) -> RawTable:
        table = read(file)
        if table.genes != first.genes:
            places = {gene: j for j, gene in enumerate(table.genes)}
            if sorted(places) != sorted(first.genes):
                raise folder.error(
                    f"{file.path.relative_to(folder.path)} and "
                    f"{files[0].path.relative_to(folder.path)} list different genes. "
                    "Count every sample against the same annotation."
                )
            table.X = np.asarray(table.X)[:, [places[gene] for gene in first.genes]]
        # A thousand lists of names would outweigh the values.
        return replace(table, genes=[], other_ids={})

    with ThreadPoolExecutor(THREADS) as pool:
        tables = [first, *pool.map(aligned, files[1:])]
    samples = [sample for table in tables for sample in table.samples or ()]
    if len(set(samples)) < len(samples) == len(files):
        samples = _by_folder(folder.path, [file.path for file in files], samples)
    stack = replace(
        first,
        X=np.concatenate([np.asarray(table.X, np.float64) for table in tables]),
        samples=samples,
        columns={
            name: [cell for table in tables for cell in table.columns[name]]
            for name in first.columns
            if all(name in table.columns for table in tables)
        },
        notes=list(dict.fromkeys(note for table in tables for note in table.notes))[:10],
        strand=next((table.strand for table in tables if table.strand), None),
    )
    return stack, Counter(table.strand for table in tables if table.strand)
