"""From a researcher's files to a Dataset."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from gemsdx.contracts.reading import DataFile
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import split_lists
from gemsdx.data.provenance import Merge, OutcomeName, Provenance, ReadOptions, Strand
from gemsdx.data.vocabulary import find_all
from gemsdx.errors import GemsError, listed, setting, suggestion
from gemsdx.readers.assembly import assemble
from gemsdx.readers.classes import parse_merges
from gemsdx.readers.cohorts import combine
from gemsdx.readers.dispatch import read_file
from gemsdx.readers.draft import Draft
from gemsdx.readers.folder import read_folder
from gemsdx.readers.genes import settle_genes
from gemsdx.readers.joining import join_sheets, sheets_of
from gemsdx.readers.maps import GeneMap
from gemsdx.readers.sheets import read_sheet

File: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str] | None
Word = TypeVar("Word", bound=str)

# The options that only some formats have a use for.
_ABOUT_FORMATS = {
    "sheet": "It picks one of a file's several tables",
    "samples_in": "The format says where the samples are",
    "id_column": "The format says where the ids are",
    "strand": "It picks a column of STAR's own output",
    "drop_absent": "It needs the calls of a RES file",
}


def read(
    path: File | Sequence[File],
    target: str | None = None,
    *,
    labels: File | Sequence[File] | None = None,
    outcome: OutcomeName | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: str | int | None = None,
    groups: str | None = None,
    folds: str | None = None,
    batch: str | None = None,
    covariates: Names = None,
    clinical: Names = None,
    exclude: Names = None,
    keep: Names = None,
    gene_map: File | Mapping[str, str] | Sequence[File | Mapping[str, str]] | None = None,
    class_pattern: str | None = None,
    group_pattern: str | None = None,
    samples_in: Literal["rows", "columns"] | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
    drop_classes: Names = None,
    keep_classes: Names = None,
    merge_classes: Mapping[str, Sequence[str]] | Names = None,
    drop_absent: bool = False,
    ct: bool = False,
    strand: Strand | None = None,
    pool: bool = False,
    merge: Merge | None = None,
    expected_genes: Iterable[str] | None = None,
    unlabelled: Literal["drop", "keep"] | None = None,
) -> Dataset:
    """Read expression tables in any supported format, keeping the files' order of samples.

    Names match in any letter case. Give several as a list, or as 'age,stage'.

    Parameters
    ----------
    path : path, or list of paths
        A table, or a folder with a file for each sample. Each of several is a cohort, and the
        genes that all have are kept.
    target : str, optional
        The column of diagnoses or measurements. It is found if its name leaves no doubt.
    labels : path or list of paths, optional
        Sample sheets or CLS files. Each applies to the tables whose ids it holds.
    outcome : {'classes', 'continuous'}, optional
        What the target is, where its values leave a doubt.
    time, event : str, optional
        For survival: the columns of follow-up times and of events.
    event_value : str, optional
        The value of `event` that means that it happened.
    groups, folds, batch : str, optional
        The columns of patients, of your own folds and of batches.
    covariates, clinical : names, optional
        Columns that the genes are compared with, and columns that the model uses.
    exclude, keep : names, optional
        Columns, genes or samples to leave out, and to use although they look like neither.
    gene_map : path, mapping, or list of them, optional
        Probes or transcripts, and their genes. Each applies to the tables whose ids it holds.
    class_pattern, group_pattern : str, optional
        A regular expression that takes the diagnosis, or the patient, from the sample's id.
    samples_in : {'rows', 'columns'}, optional
    id_column : str, optional
        The column that names the table's rows, or another name for the genes, such as symbols.
    sheet : str, optional
        The worksheet, layer, assay or variable.
    drop_classes, keep_classes : names, optional
    merge_classes : mapping or names, optional
        ``{'ALL': ['B', 'T']}``, or ``'ALL=B,T'``.
    drop_absent : bool, optional
        Drop the probes that a RES file calls absent in every sample.
    ct : bool, optional
        The values are qPCR cycles. They become 40 - Ct, which is 0 below detection.
    strand : {'unstranded', 'forward', 'reverse'}, optional
        The column of STAR's counts. By default the counts show it.
    pool : bool, optional
        Several tables are one cohort.
    merge : {'sum', 'mean'}, optional
        How repeated genes are merged. By default counts and transcripts are summed.
    expected_genes : iterable of str, optional
        A model's genes, when reading for prediction. They settle the orientation, and no sample
        is dropped.
    unlabelled : {'drop', 'keep'}, optional
        By default, samples with no outcome are dropped if one was asked for.

    Returns
    -------
    Dataset
        Its `notes` say what was dropped, merged or assumed.

    Examples
    --------
    >>> import pathlib, tempfile, gemsdx
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cohort.csv")
    ...     _ = path.write_text("sample,class,CD19,MPO\\nA,ALL,5.1,0.2\\nB,AML,1.0,3.3\\n")
    ...     gemsdx.read(path, "class")
    <Dataset: 2 samples x 2 genes; ALL (1), AML (1)>
    """
    options = ReadOptions(
        target=_text(target),
        labels=_texts(labels),
        outcome=_choice("outcome", outcome, get_args(OutcomeName)),
        time=_text(time),
        event=_text(event),
        event_value=_text(event_value),
        groups=_text(groups),
        folds=_text(folds),
        batch=_text(batch),
        covariates=_texts(covariates),
        clinical=_texts(clinical),
        exclude=_texts(exclude),
        keep=_texts(keep),
        gene_map=tuple(dict(m) if isinstance(m, Mapping) else str(m) for m in _several(gene_map)),
        class_pattern=class_pattern,
        group_pattern=group_pattern,
        samples_in=_choice("samples_in", samples_in, ("rows", "columns")),
        id_column=_text(id_column),
        sheet=_text(sheet),
        drop_classes=_texts(drop_classes),
        keep_classes=_texts(keep_classes),
        merge_classes=parse_merges(
            merge_classes if isinstance(merge_classes, Mapping) else _texts(merge_classes)
        ),
        drop_absent=bool(drop_absent),
        ct=bool(ct),
        strand=_choice("strand", strand, get_args(Strand)),
        pool=bool(pool),
    )
    predicting = expected_genes is not None
    _check_options(options, predicting)
    expected = _as_set(() if expected_genes is None else tuple(expected_genes))
    merge = _choice("merge", merge, get_args(Merge))
    draft, provenance = _draft(_texts(path), options, merge, expected, predicting)
    asked = bool(target or labels or class_pattern or time)
    choice = _choice("unlabelled", unlabelled, ("drop", "keep"))
    drop = choice == "drop" if choice else asked and not predicting
    return assemble(draft, provenance, drop, strict=not predicting)


def _draft(
    paths: Sequence[str],
    options: ReadOptions,
    merge: Merge | None,
    expected: frozenset[str],
    predicting: bool,
) -> tuple[Draft, Provenance]:
    """All the tables as one, with their sheets' columns and their genes' final names."""
    if not paths:
        raise GemsError("Give the path of a table.")
    sheets = [read_sheet(Path(each).expanduser()) for each in options.labels]
    maps = [GeneMap(each) for each in options.gene_map]
    known_genes = expected.union(*(each.names for each in maps)) if maps else expected
    known_samples = frozenset[str]().union(*(each.names for each in sheets))
    files = []
    for i, path in enumerate(paths):
        counts = [len(each.rows) for each in sheets_of(i, len(paths), sheets) if each.positional]
        known = expected, known_genes, known_samples, counts[0] if len(counts) == 1 else None
        files.append(DataFile(Path(path).expanduser(), options, b"", *known))
    drafts = [_checked((read_folder if f.path.is_dir() else read_file)(f)) for f in files]
    _refuse_idle_options(drafts, options, predicting)
    join_sheets(drafts, sheets)
    _check_names(drafts, options, predicting)
    tables = [
        replace(table, path=path)
        for path, table in zip(
            paths, settle_genes(files, drafts, maps, merge, predicting), strict=True
        )
    ]
    if len(drafts) == 1:
        return drafts[0], tables[0]
    return combine(drafts, options), Provenance.of_tables(tables, options)


@lru_cache(maxsize=4)
def _as_set(genes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(str, genes))


def _text(value: object) -> str | None:
    return None if value is None or value == "" else str(value)


def _several(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return list(value)
    return [] if value is None or value in ("", {}) else [value]


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, _several(value)))


def _choice(name: str, value: str | None, allowed: Sequence[Word]) -> Word | None:
    found = next((word for word in allowed if word == str(value).lower()), None)
    if value is not None and found is None:
        raise GemsError(f"{setting(name)} is {' or '.join(allowed)}, not '{value}'.")
    return found


def _check_options(options: ReadOptions, predicting: bool) -> None:
    given = options.given()
    rivals = (
        ("target", "class_pattern"),
        ("groups", "group_pattern"),
        ("target", "time"),
        ("class_pattern", "time"),
    )
    for one, other in rivals:
        if one in given and other in given:
            raise GemsError(f"Give {setting(one)} or {setting(other)}, not both.")
    survival = given.keys() & {"time", "event", "event_value"}
    if (survival or (options.outcome == "survival" and not predicting)) and not (
        options.time and options.event
    ):
        raise GemsError(f"Survival needs both {setting('time')} and {setting('event')}.")
    if (
        options.outcome
        and (options.outcome == "survival") != bool(survival)
        and (survival or options.target)
    ):
        raise GemsError(
            f"{setting('outcome', options.outcome)} does not go with "
            f"{setting('time' if survival else 'target')}. Survival takes {setting('time')} and "
            f"{setting('event')}; the other outcomes take {setting('target')}."
        )


def _checked(draft: Draft) -> Draft:
    def error(problem: str) -> GemsError:
        return GemsError(f"{draft.path.name}: {problem}")

    if not draft.X.size:
        lacking = "samples" if not len(draft.X) else "genes"
        hint = f"Check the separator and the header; give a sample sheet as {setting('labels')}."
        if draft.ignored and not len(draft.X):
            hint = " ".join(draft.notes[-1:])
        how = f"{draft.format} with samples in {draft.samples_in}"
        raise error(f"no {lacking} were found, reading it as {how}. {hint}")
    ids = draft.samples or []
    if "" in ids:
        raise error(f"sample number {ids.index('') + 1} has no id. Give it one.")
    if repeated := [name for name, n in Counter(ids).items() if n > 1]:
        raise error(
            f"sample ids repeat: {listed(repeated, 4)}. Give each sample its own id, and name a "
            f"column of patients with {setting('groups')}. If these are genes, say where the "
            f"samples are with {setting('samples_in')}."
        )
    return draft


def _refuse_idle_options(drafts: list[Draft], options: ReadOptions, predicting: bool) -> None:
    for name, use in _ABOUT_FORMATS.items():
        # A model brings its strand to every file.
        asked = getattr(options, name) and not (predicting and name == "strand")
        if asked and not any(name in draft.honoured for draft in drafts):
            formats = listed(dict.fromkeys(draft.format for draft in drafts))
            raise GemsError(
                f"{setting(name)} has no effect on {drafts[0].path.name}, which is read as "
                f"{formats}. {use}: leave it out."
            )


def _check_names(drafts: list[Draft], options: ReadOptions, predicting: bool) -> None:
    """Refuse a name to exclude or keep that no table has."""
    if not (options.exclude or options.keep):
        return
    known = [name for d in drafts for name in (*d.columns, *d.ignored, d.id_name) if name]
    values = [name for draft in drafts for name in (*draft.genes, *(draft.samples or ()))]
    for job, asked, choices in (
        ("exclude", options.exclude, known),
        ("keep", options.keep, values),
    ):
        for name in split_lists(asked, known + values):
            if find_all([name], choices + known if predicting else choices):
                continue
            if predicting:
                drafts[0].notes.append(f"There is no '{name}' for {setting(job)}.")
                continue
            hint = suggestion(name, known + values, limit=8)
            if find_all([name], known):
                hint = "Only a numeric column of the table itself can be kept as a gene."
            raise GemsError(
                f"{drafts[0].path.name}: there is no column '{name}' for {setting(job)}. {hint}"
            )
    for draft in drafts:
        if found := find_all(options.exclude, [*draft.columns, *draft.ignored]):
            draft.notes.append(f"Excluded {listed(sorted(found))}.")
