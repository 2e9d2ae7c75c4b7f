"""Planning a run whose model is meant for another platform or another lab."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

from gemsdx.analyses.site import SitePlan
from gemsdx.data.dataset import Dataset
from gemsdx.data.names import match_genes
from gemsdx.data.vocabulary import find
from gemsdx.engine.plan import Plan
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, listed, setting
from gemsdx.readers import read
from gemsdx.readers.classes import parse_merges

# Another lab's table, or the path of its file.
OtherTable: TypeAlias = Dataset | str | os.PathLike[str]

# Two platforms that share less than this of the smaller one share only their control probes.
_LEAST_SHARED = 0.05

_INHERITED = (
    *("class_pattern", "group_pattern", "covariates", "clinical", "exclude", "keep"),
    *("drop_classes", "keep_classes", "time", "event", "event_value", "outcome"),
)


def plan(
    data: Dataset,
    study: Study | None = None,
    site: OtherTable | None = None,
    genes_of: OtherTable | Sequence[str] | None = None,
) -> Plan:
    """The plan for the genes that `genes_of` has too, and for the lab of the `site` samples."""
    if isinstance(genes_of, str | os.PathLike):
        genes_of = _read_beside(data, genes_of)
    if genes_of is not None:
        data, _ = _shared(data, genes_of.genes if isinstance(genes_of, Dataset) else genes_of)
    if site is None:
        return Plan(data, study)
    if not isinstance(site, Dataset):
        site = read_reference(site, data)
    data, places = _shared(data, site.genes)
    return SitePlan(data, site.take(genes=places).replace(genes=data.genes), study)


def read_reference(
    path: str | os.PathLike[str],
    cohort: Dataset,
    labels: str | os.PathLike[str] | None = None,
    merges: Sequence[str] = (),
) -> Dataset:
    """A site's diagnosed samples, read with those of the cohort's options that apply to them."""
    given = cohort.provenance.options.given()
    if "time" not in given and "class_pattern" not in given:
        given["target"] = cohort.provenance.target
    options: dict[str, Any] = {name: given[name] for name in _INHERITED if name in given}
    first = _read_beside(cohort, path, labels=labels)
    # Until it is named, a column of numbers is read as a gene.
    columns = [*first.columns, *first.genes, first.provenance.target or ""]
    for job in ("groups", "batch", "target"):
        options[job] = find(given[job], columns) if given.get(job) else None
    options["merge_classes"] = parse_merges(given.get("merge_classes", ())) | parse_merges(merges)
    return _read_beside(cohort, path, labels=labels, unlabelled="drop", **options)


def _read_beside(data: Dataset, path: str | os.PathLike[str], **options: Any) -> Dataset:
    """Read another table through the gene maps that the data was read with."""
    gene_map: Any = list(data.provenance.options.gene_map) or None
    other = read(path, gene_map=gene_map, expected_genes=data.genes, **options)
    fewer, more = sorted([data, other], key=lambda table: len(table.genes))
    file = fewer.provenance.path
    if gene_map and file and len(fewer.genes) < _LEAST_SHARED * len(more.genes):
        probes = read(file, expected_genes=more.genes).genes
        if len(fewer.genes) < _LEAST_SHARED * len(probes):
            raise GemsError(
                f"The gene map turns the {len(probes):,} probes of {file} into only "
                f"{len(fewer.genes):,} genes. Give {setting('gene_map')} once for each platform."
            )
    return other


def _shared(data: Dataset, genes: Sequence[str]) -> tuple[Dataset, list[int]]:
    """The data cut to the genes that another table has too, and their places among its `genes`."""
    offered = {str(name): place for place, name in enumerate(genes)}
    matches = match_genes(data.genes, offered)
    if len(matches) <= _LEAST_SHARED * min(len(data.genes), len(offered)):
        ours, theirs = ([g for g in names if g not in matches] for names in (data.genes, offered))
        raise GemsError(
            f"The two tables share only {len(matches):,} genes: one has {listed(ours, 3)}, the "
            f"other {listed(theirs, 3)}. Give {setting('gene_map')} for each platform."
        )
    kept = data.take(genes=[gene in matches for gene in data.genes])
    note = f"Kept the {len(matches):,} of {len(data.genes):,} genes that the other table has too."
    if loose := [f"{matches[gene]} as {gene}" for gene in kept.genes if matches[gene] != gene]:
        note += f" Some matched under another spelling ({len(loose):,}): {listed(loose)}."
    return kept.replace(notes=[*data.notes, note]), [offered[matches[g]] for g in kept.genes]
