"""Several tables as one, on the genes that they share."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from gemsdx.data.names import barcode, match_genes
from gemsdx.data.provenance import ReadOptions
from gemsdx.data.vocabulary import find
from gemsdx.errors import GemsError, listed, setting
from gemsdx.readers import classes, limits
from gemsdx.readers.draft import Draft, numbered_ids

# Two platforms that share less than this of the smaller one share only their control probes.
_LEAST_SHARED = 0.05
_PACKINGS = (".gz", ".bz2", ".xz", ".zip")


def cohort_names(paths: list[Path]) -> list[str]:
    """Each file's name without its ending, or as much of its path as tells it apart."""
    whole = [path.resolve() for path in paths]
    if twice := [path.name for path, n in Counter(whole).items() if n > 1]:
        raise GemsError(f"{listed(twice)} is given twice. Give each table once.")
    unpacked = [p.with_suffix("") if p.suffix.lower() in _PACKINGS else p for p in paths]
    choices = (
        [
            bare.name if path.is_dir() else bare.stem
            for path, bare in zip(paths, unpacked, strict=True)
        ],
        [path.name for path in paths],
        [path.parent.name for path in whole],
    )
    return next((n for n in choices if len(set(n) - {""}) == len(paths)), [*map(str, paths)])


def combine(drafts: list[Draft], options: ReadOptions) -> Draft:
    """The samples of all, as cohorts or pooled, with their values as they were measured."""
    names = cohort_names([draft.path for draft in drafts])
    genes = _shared_genes(drafts)
    limits.check_shape(drafts[-1].path, sum(len(draft.X) for draft in drafts), len(genes))
    homes = [name for name, draft in zip(names, drafts, strict=True) for _ in draft.X]
    ids = [s for draft in drafts for s in draft.samples or numbered_ids("sample", len(draft.X))]
    times = Counter(ids)
    whole = replace(
        drafts[0],
        X=np.concatenate([draft.X for draft in drafts]),
        genes=genes,
        samples=[f"{h}:{s}" if times[s] > 1 else s for h, s in zip(homes, ids, strict=True)],
        cohorts=None if options.pool else homes,
        notes=[f"{n}: {note}" for n, d in zip(names, drafts, strict=True) for note in d.notes],
        blockers=list(dict.fromkeys(each for draft in drafts for each in draft.blockers)),
        ignored=[name for draft in drafts for name in draft.ignored],
        declared_classes=[name for draft in drafts for name in draft.declared_classes],
        disputed={k: v for draft in drafts for k, v in draft.disputed.items()},
        no_diagnosis={k: v for draft in drafts for k, v in draft.no_diagnosis.items()},
    )
    whole.notes.append(f"Kept the {len(genes):,} genes that the tables share.")
    _unite_columns(whole, drafts, options)
    if options.pool:
        _refuse_mixed_scales(drafts)
        whole.columns.setdefault("batch (file)", homes)
    if len(times) < len(ids):
        whole.notes.append("Sample ids that several tables use now begin with their table's name.")
        whole.file_ids = ids if all(draft.samples for draft in drafts) else None
    return whole


def _shared_genes(drafts: list[Draft]) -> list[str]:
    """Cut each table to the genes that all have, in the order and spelling of the first."""
    genes = drafts[0].genes
    matches = [match_genes(genes, draft.genes) for draft in drafts]
    for draft, match in zip(drafts[1:], matches[1:], strict=True):
        if len(match) <= _LEAST_SHARED * min(len(genes), len(draft.genes)):
            ours, theirs = set(match), set(match.values())
            raise GemsError(
                f"{drafts[0].path.name} and {draft.path.name} share only {len(match):,} genes: "
                f"one has {listed([g for g in genes if g not in ours][:3])}, the other "
                f"{listed([g for g in draft.genes if g not in theirs][:3])}. Give a "
                f"{setting('gene_map')} for each platform."
            )
    if not (shared := [gene for gene in genes if all(gene in match for match in matches)]):
        raise GemsError("No gene is in every table. Leave out the table that has the fewest.")
    for draft, match in zip(drafts, matches, strict=True):
        places = {gene: j for j, gene in enumerate(draft.genes)}
        draft.X = draft.X.take([places[match[gene]] for gene in shared], axis=1)
    return shared


def _unite_columns(whole: Draft, drafts: list[Draft], options: ReadOptions) -> None:
    """Columns of one name are one column, and so are the tables' evident diagnoses."""
    targets = [classes.evident_target(draft, classes.candidates(draft, ())) for draft in drafts]
    unasked = not (options.target or options.time or options.class_pattern)
    target = targets[0] if unasked and all(targets) else None
    whole.columns, whole.from_sheet, whole.diagnosis = {}, [], target
    start = 0
    for draft, own in zip(drafts, targets, strict=True):
        if draft.id_name and draft.samples and find(options.groups or "\t", [draft.id_name]):
            draft.columns.setdefault(draft.id_name, draft.samples)
        for name, cells in draft.columns.items():
            if target and name != own and find(name, [target]):
                continue
            title = target if target and name == own else find(name, whole.columns) or name
            whole.columns.setdefault(title, [""] * len(whole.X))[start : start + len(cells)] = cells
            if name in draft.from_sheet and title not in whole.from_sheet and not target:
                whole.from_sheet.append(title)
            for doubts in (whole.disputed, whole.no_diagnosis):
                if name in doubts:
                    doubts[title] = doubts[name]
        start += len(draft.X)


def _refuse_mixed_scales(drafts: list[Draft]) -> None:
    highs = [float(np.nanquantile(np.abs(draft.X[:20]), 0.99)) for draft in drafts]
    low, high = int(np.argmin(highs)), int(np.argmax(highs))
    if highs[low] < 30 and highs[high] > max(30, 10 * highs[low]):
        raise GemsError(
            f"{drafts[low].path.name} looks like logarithms and {drafts[high].path.name} does not, "
            f"so they cannot be one cohort. Put them on one scale, or leave out {setting('pool')}."
        )


def own_patients(groups: list[str], cohorts: list[str]) -> tuple[list[str], list[str]]:
    """Each sample's patient, and a note. Labs that each number their own patients share none."""
    members: dict[str, set[str]] = {}
    for group, cohort in zip(groups, cohorts, strict=True):
        members.setdefault(cohort, set()).add(group)
    shared = [(a & b, min(len(a), len(b))) for a, b in combinations(members.values(), 2) if a & b]
    if not shared:
        return groups, []
    names = sorted(set().union(*(both for both, _ in shared)))
    if all(2 * len(both) <= size for both, size in shared) or all(map(barcode, names)):
        return groups, [f"These patients are in several cohorts: {listed(names, 4)}."]
    note = (
        f"The cohorts use the same names for most of their patients ({listed(names, 3)}), who are "
        f"taken for different people. If they are the same, use {setting('pool', True)}."
    )
    return [f"{cohort}:{group}" for group, cohort in zip(groups, cohorts, strict=True)], [note]
