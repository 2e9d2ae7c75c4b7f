"""Where a Dataset came from, and how it was read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, TypeAlias

OutcomeName: TypeAlias = Literal["classes", "continuous", "survival"]
Merge: TypeAlias = Literal["sum", "mean"]
Strand: TypeAlias = Literal["unstranded", "forward", "reverse"]


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `gemsdx.read`, each in one form."""

    target: str | None = None
    labels: tuple[str, ...] = ()
    outcome: OutcomeName | None = None
    time: str | None = None
    event: str | None = None
    event_value: str | None = None
    groups: str | None = None
    folds: str | None = None
    batch: str | None = None
    covariates: tuple[str, ...] = ()
    clinical: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    gene_map: tuple[str | Mapping[str, str], ...] = ()
    class_pattern: str | None = None
    group_pattern: str | None = None
    samples_in: Literal["rows", "columns"] | None = None
    id_column: str | None = None
    sheet: str | None = None
    drop_classes: tuple[str, ...] = ()
    keep_classes: tuple[str, ...] = ()
    merge_classes: Mapping[str, list[str]] = field(default_factory=dict)
    drop_absent: bool = False
    ct: bool = False
    strand: Strand | None = None
    pool: bool = False

    def given(self) -> dict[str, Any]:
        """Those that were given, as JSON can hold them and `read` takes them."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {k: list(v) if isinstance(v, tuple) else v for k, v in values.items() if v}


class Site(NamedTuple):
    """The reference samples of the lab that a model is built for."""

    path: str | None
    samples: int


@dataclass(frozen=True)
class Provenance:
    """What reading found and chose. For a table in memory, nothing is known."""

    # With several files these describe the first, and `tables` describes each.
    path: str | None = None
    format: str | None = None
    samples_in: str | None = None
    # 'counts', 'linear' or 'log'; 'mixed' if the files differ.
    scale: str | None = None
    tables: tuple[Provenance, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    # The columns that gave `y` and `events`, as the file spells them.
    target: str | None = None
    event: str | None = None
    # The columns that could be the target, the likeliest first.
    candidates: tuple[str, ...] = ()
    # How repeated genes were merged, which ids repeated, and how many rows made each merged gene.
    merge: Merge | None = None
    repeated: tuple[str, ...] = ()
    parts: Mapping[str, int] = field(default_factory=dict)
    strand: Strand | None = None
    site: Site | None = None

    @classmethod
    def of_tables(cls, tables: Sequence[Provenance], options: ReadOptions) -> Provenance:
        """What holds for several tables that were read together."""
        scales, merges = {t.scale for t in tables}, {t.merge for t in tables}
        strands = {table.strand for table in tables if table.strand}
        return replace(
            tables[0],
            tables=tuple(tables),
            options=options,
            scale=scales.pop() if len(scales) == 1 else "mixed",
            merge=merges.pop() if len(merges) == 1 else None,
            repeated=tuple(sorted({gene for table in tables for gene in table.repeated})),
            parts={},
            strand=strands.pop() if len(strands) == 1 else None,
        )

    @property
    def paths(self) -> list[str]:
        """Every table that was read."""
        return [table.path for table in self.tables or [self] if table.path]

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords of `read` with which new patients are read as these were."""
        ct = all(table.options.ct for table in self.tables or [self])
        choices = {"merge": self.merge or "mean", "strand": self.strand, "ct": ct}
        return {name: choice for name, choice in choices.items() if choice}

    def renamed(self, rename: Callable[[str], str]) -> Provenance:
        """A copy with other names for the files."""
        options = replace(
            self.options,
            labels=tuple(map(rename, self.options.labels)),
            gene_map=tuple(rename(m) if isinstance(m, str) else m for m in self.options.gene_map),
        )
        tables = tuple(table.renamed(rename) for table in self.tables)
        site = self.site and self.site._replace(path=self.site.path and rename(self.site.path))
        path = self.path and rename(self.path)
        return replace(self, path=path, options=options, tables=tables, site=site)
