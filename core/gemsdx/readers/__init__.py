"""From a researcher's file to a Dataset."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

from gemsdx.data.dataset import Dataset
from gemsdx.data.vocabulary import find
from gemsdx.errors import GemsError, listed, suggestion
from gemsdx.readers.assembly import assemble
from gemsdx.readers.classes import parse_merges
from gemsdx.readers.formats import read_table
from gemsdx.readers.genes import (
    GeneMap,
    apparent_scale,
    blank_infinities,
    distinct_genes,
    drop_empty,
)
from gemsdx.readers.sheets import join, read_sheet
from gemsdx.readers.table import Request, Table

File: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str] | None

_NOTHING_READ = "Check the separator and the header; labels go after --labels."


def read(
    path: File,
    target: str | None = None,
    *,
    labels: File | None = None,
    groups: str | None = None,
    folds: str | None = None,
    batch: str | None = None,
    covariates: Names = None,
    exclude: Names = None,
    keep: Names = None,
    gene_map: File | Mapping[str, str] | Sequence[File] | None = None,
    class_pattern: str | None = None,
    group_pattern: str | None = None,
    samples_in: Literal["rows", "columns"] | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
    drop_classes: Names = None,
    keep_classes: Names = None,
    merge_classes: Mapping[str, Sequence[str]] | Names = None,
    drop_absent: bool = False,
    merge: Literal["sum", "mean"] | None = None,
    expected_genes: Iterable[str] | None = None,
    unlabelled: Literal["drop", "keep"] | None = None,
) -> Dataset:
    """Read an expression table in any supported format, keeping the file's sample order.

    Most options are the command line's data flags, which docs/input.md describes. Three serve
    prediction. `expected_genes` are a model's genes, which settle the orientation; with them no
    sample is dropped for its label. `merge` forces how repeated genes are merged. `unlabelled`
    says what becomes of samples with no diagnosis: by default they are dropped if a target or
    labels were given, and otherwise kept with the label ''.
    """
    options = _checked(locals())
    predicting = expected_genes is not None
    sample_sheet = read_sheet(Path(labels).expanduser()) if labels else None
    mapping = GeneMap(options["gene_map"]) if gene_map else None
    rows = sample_sheet.rows if sample_sheet else []
    positional = bool(sample_sheet and sample_sheet.positional)
    expected = _as_set(() if expected_genes is None else tuple(expected_genes))
    request = Request(
        Path(path).expanduser(),
        target=None if labels or class_pattern else target,
        aside=[*filter(None, [target, groups, folds, batch]), *options.get("covariates", ())],
        exclude=options.get("exclude", ()),
        keep=options.get("keep", ()),
        samples_in=options.get("samples_in"),
        id_column=id_column,
        sheet=sheet,
        drop_absent=drop_absent,
        expected_genes=expected,
        known_genes=expected | mapping.names() if mapping else expected,
        known_samples=frozenset(cell for row in rows for cell in row[:3] if not positional),
        sample_count=len(rows) if positional else None,
    )
    table = read_table(request)
    _check_table(request, table)
    from_sheet = join(table, sample_sheet) if sample_sheet else []
    excluded = _check_names(request, table, strict=not predicting)

    scale = apparent_scale(table.X)
    merge = merge or ("sum" if scale == "counts" else "mean")
    kept = [find(name, table.genes) or name for name in request.keep]
    repeated, parts = distinct_genes(table, mapping, merge, kept)
    if predicting:
        blank_infinities(table, request.unneeded(table.genes))
    else:
        drop_empty(table)
    if not table.genes:
        raise request.error("no named gene with values is left. Check the header and --exclude.")

    asked = bool(target or labels or class_pattern)
    drop = unlabelled == "drop" if unlabelled else asked and not predicting
    source = {
        "path": str(path),
        "format": table.format,
        "samples_in": table.samples_in,
        "scale": scale,
        "merge": merge,
        "repeated": repeated,
        "parts": parts,
        "options": options | ({"labels": [options["labels"]]} if labels else {}),
    }
    return assemble(table, source, from_sheet, excluded, drop, predicting)


@lru_cache(maxsize=4)
def _as_set(genes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(str, genes))


def _checked(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as JSON can hold them."""
    choices = {"samples_in": "rows columns", "merge": "sum mean", "unlabelled": "drop keep"}
    lists = "covariates exclude keep gene_map drop_classes keep_classes merge_classes"
    options: dict[str, Any] = {}
    for name, value in arguments.items():
        if name in ("path", "expected_genes") or value is None or value is False:
            continue
        if name in choices and (value := str(value).lower()) not in choices[name].split():
            allowed = " or ".join(choices[name].split())
            raise GemsError(f"--{name.replace('_', '-')} is {allowed}, not '{value}'.")
        if isinstance(value, Mapping):
            value = [dict(value)] if name == "gene_map" else parse_merges(value)
        elif name in lists.split():
            several = isinstance(value, Iterable) and not isinstance(value, str)
            value = [str(item) for item in (value if several else [value])]
        elif value is not True:
            value = str(value)
        if value and name not in ("merge", "unlabelled"):
            options[name] = value
    for column, pattern in (("target", "class_pattern"), ("groups", "group_pattern")):
        if column in options and pattern in options:
            raise GemsError(f"Give --{column} or --{pattern.replace('_', '-')}, not both.")
    return options


def _check_table(request: Request, table: Table) -> None:
    if not table.X.size:
        lacking = "samples" if not len(table.X) else "genes"
        raise request.error(
            f"no {lacking} were found, reading it as {table.format} with samples in "
            f"{table.samples_in}. "
            + (" ".join(table.notes[-1:]) if table.ignored and not len(table.X) else _NOTHING_READ)
        )
    if request.drop_absent and table.format != "RES":
        raise request.error("--drop-absent needs the calls of a RES file. Leave the flag out.")
    ids = table.samples or []
    if "" in ids:
        raise request.error(f"sample number {ids.index('') + 1} has no id. Give it one.")
    if repeated := [name for name, n in Counter(ids).items() if n > 1]:
        raise request.error(
            f"sample ids repeat: {listed(repeated, 4)}. Give each sample its own id, and name a "
            "column of patients with --groups. If these are genes, set --samples-in."
        )


def _check_names(request: Request, table: Table, strict: bool) -> set[str]:
    """Refuse a name in --exclude or --keep that the file lacks; give the excluded columns."""
    known = [*table.columns, *table.ignored, table.id_name]
    for flag, names in (("--exclude", request.exclude), ("--keep", request.keep)):
        choices = known if flag == "--exclude" else [*table.genes, *(table.samples or ())]
        for name in names:
            if not strict and not find(name, [*choices, *known]):
                table.notes.append(f"There is no '{name}' for {flag}.")
            if strict and not find(name, choices):
                hint = suggestion(name, filter(None, [*known, *table.genes]), limit=8)
                if find(name, known):
                    hint = "Only a numeric column of the table itself can be kept as a gene."
                raise request.error(f"there is no column '{name}' for {flag}. {hint}")
    if found := [name for name in request.exclude if find(name, known)]:
        table.notes.append(f"Excluded {listed(found)}.")
    return {column for name in request.exclude if (column := find(name, table.columns))}
