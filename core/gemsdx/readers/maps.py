"""Gene maps: tables of probes or transcripts, and their genes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from gemsdx.data.names import best_known, match_genes
from gemsdx.data.vocabulary import NO_LABEL, Role, key, role
from gemsdx.errors import GemsError
from gemsdx.readers.sheets import read_sheet

_SEVERAL = re.compile(r"\s*(?:///|[;,])\s*")
_TRANSCRIPT = re.compile(r"ENS[A-Z]*T\d{6}|[NX][MR]_\d+(\.\d+)?$|FBtr\d|uc\d{3}[a-z]{3}")


class GeneMap:
    """One platform's table. `names` are those that it may give to probes or genes."""

    def __init__(self, source: str | Mapping[str, str]) -> None:
        if isinstance(source, Mapping):
            self.rows = [["probe", "symbol"], *([str(k), str(v)] for k, v in source.items())]
        else:
            self.rows = read_sheet(Path(source).expanduser()).rows
        if len(self.rows[0]) < 2:
            raise GemsError("A gene map needs two columns: the probe, and its gene.")
        self.names = frozenset(cell for row in self.rows for cell in row[:2])

    def genes_of(
        self, probes: Sequence[str], expected: frozenset[str]
    ) -> tuple[dict[str, list[str]], set[str], bool]:
        """Each probe's genes, all the map's genes, and whether it is a map of transcripts."""
        header = self.rows[0]
        symbols = [j for j, name in enumerate(header) if key(name).endswith("symbol")]
        sources = [j for j in range(len(header)) if j == 0 or j not in symbols]
        if symbols == [0] and key(header[1]).startswith(("probe", "transcript", "tx")):
            sources.remove(0)
        source = sources[best_known(frozenset(probes), [self._column(j) for j in sources])]
        named = [j for j, name in enumerate(header) if role(name) is Role.GENE_ID]
        named.sort(key=lambda j: key(header[j]).startswith(("probe", "transcript")))
        targets = [j for j in dict.fromkeys([*symbols, *named, 1, 0]) if j != source]
        target = targets[best_known(expected, [self._column(j) for j in targets])]
        pairs: dict[str, dict[str, None]] = {}
        for row in self.rows:
            for gene in _SEVERAL.split(row[target]):
                if gene not in NO_LABEL:
                    pairs.setdefault(row[source], {})[gene] = None
        found = {ours: list(pairs[theirs]) for ours, theirs in match_genes(probes, pairs).items()}
        transcripts = key(header[source]).startswith(("transcript", "tx")) and "cluster" not in key(
            header[source]
        )
        transcripts = transcripts or 2 * sum(bool(_TRANSCRIPT.match(p)) for p in found) > len(found)
        return found, {gene for genes in pairs.values() for gene in genes}, transcripts

    def _column(self, j: int) -> list[str]:
        return [row[j] for row in self.rows]
