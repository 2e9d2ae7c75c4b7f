"""Planning a run whose model is meant for another platform or another lab."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from gemsdx.analyses.site import SitePlan
from gemsdx.api import OtherTable
from gemsdx.data.dataset import Dataset
from gemsdx.engine.plan import Plan
from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, listed
from gemsdx.readers import read
from gemsdx.readers.classes import parse_merges
from gemsdx.readers.vocabulary import find
from gemsdx_registry.runtime import describe_matches, match_names

# Two platforms that share less than this of the smaller one share only their control probes.
_LEAST_SHARED = 0.05

_INHERITED = "class_pattern group_pattern covariates exclude keep drop_classes keep_classes"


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
        data, _ = shared_genes(data, genes_of.genes if isinstance(genes_of, Dataset) else genes_of)
    if site is None:
        return Plan(data, study)
    if not isinstance(site, Dataset):
        site = read_reference(site, data)
    data, places = shared_genes(data, site.genes)
    return SitePlan(data, site.take(genes=places).replace(genes=data.genes), study)


def read_reference(
    path: str | os.PathLike[str],
    cohort: Dataset,
    labels: str | os.PathLike[str] | None = None,
    merges: Sequence[str] = (),
) -> Dataset:
    """A site's diagnosed samples, read with those of the cohort's options that apply to them."""
    given = cohort.source.get("options", {}) | {"target": cohort.source.get("target")}
    options: dict[str, Any] = {name: given[name] for name in _INHERITED.split() if name in given}
    first = _read_beside(cohort, path, labels=labels)
    # Until it is named, a column of numbers is read as a gene.
    columns = [*first.columns, *first.genes, first.source.get("target") or ""]
    for job in ("groups", "batch") + ("target",) * ("class_pattern" not in given):
        options[job] = find(given[job], columns) if given.get(job) else None
    options["merge_classes"] = parse_merges(given.get("merge_classes", ())) | parse_merges(merges)
    return _read_beside(cohort, path, labels=labels, unlabelled="drop", **options)


def _read_beside(data: Dataset, path: str | os.PathLike[str], **options: Any) -> Dataset:
    """Read another table through the gene maps that the data was read with."""
    gene_map = data.source.get("options", {}).get("gene_map")
    other = read(path, gene_map=gene_map, expected_genes=data.genes, **options)
    fewer, more = sorted([data, other], key=lambda table: len(table.genes))
    if gene_map and len(fewer.genes) < _LEAST_SHARED * len(more.genes):
        probes = read(fewer.source["path"], expected_genes=more.genes).genes
        if len(fewer.genes) < _LEAST_SHARED * len(probes):
            raise GemsError(
                f"The gene map turns the {len(probes):,} probes of {fewer.source['path']} into "
                f"only {len(fewer.genes):,} genes. Give --gene-map FILE once for each platform."
            )
    return other


def shared_genes(data: Dataset, genes: Sequence[str]) -> tuple[Dataset, list[int]]:
    """The data cut to the genes that another table has too, and their places among its `genes`."""
    offered = {str(name): place for place, name in enumerate(genes)}
    matches = match_names(data.genes, offered)
    if len(matches) <= _LEAST_SHARED * min(len(data.genes), len(offered)):
        ours, theirs = ([g for g in names if g not in matches] for names in (data.genes, offered))
        raise GemsError(
            f"The two tables share only {len(matches):,} genes: one has {listed(ours, 3)}, the "
            f"other {listed(theirs, 3)}. Give --gene-map FILE for each platform."
        )
    kept = data.take(genes=[gene in matches for gene in data.genes])
    note = f"Kept the {len(matches):,} of {len(data.genes):,} genes that the other table has too."
    notes = [*data.notes, note, *describe_matches(matches, kept.genes)]
    return kept.replace(notes=notes), [offered[matches[gene]] for gene in kept.genes]
