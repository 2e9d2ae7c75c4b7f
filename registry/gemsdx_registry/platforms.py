"""Planning a run whose model will be applied to another table's genes."""

from __future__ import annotations

from collections.abc import Sequence

from gemsdx.dataset import Dataset
from gemsdx.errors import GemsError, listed
from gemsdx_registry.runtime import describe_matches, match_names


def shared_genes(data: Dataset, genes: Sequence[str]) -> tuple[Dataset, list[int]]:
    """The data cut to the genes that another table has too, and their places among its `genes`."""
    offered = {str(name): place for place, name in enumerate(genes)}
    matches = match_names(data.genes, offered)
    if not matches:
        raise GemsError(
            f"The two tables share no gene: one has {listed(data.genes[:3])}, the other "
            f"{listed(list(offered)[:3])}. Map each platform's probes to genes with --gene-map."
        )
    kept = data.take(genes=[gene in matches for gene in data.genes])
    note = f"Kept the {len(matches):,} of {len(data.genes):,} genes that the other table has too."
    notes = [*data.notes, note, *describe_matches(matches, kept.genes)]
    return kept.replace(notes=notes), [offered[matches[gene]] for gene in kept.genes]
