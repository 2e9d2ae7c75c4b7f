"""What a caller asks of a reader, and what each format's reader hands back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from gemsdx.arrays import Floats
from gemsdx.data.vocabulary import Role, find, role, where
from gemsdx.errors import GemsError, suggestion

_UNSPELLED = (None, Role.CLINICAL, Role.ANNOTATION)


@dataclass
class Request:
    """The file, and all that helps to tell its ids, genes and other columns apart."""

    path: Path
    target: str | None = None
    # Columns that the caller gave a job or excluded: never genes.
    aside: Sequence[str] = ()
    exclude: Sequence[str] = ()
    keep: Sequence[str] = ()
    samples_in: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    drop_absent: bool = False
    expected_genes: frozenset[str] = frozenset()
    known_genes: frozenset[str] = frozenset()
    known_samples: frozenset[str] = frozenset()
    sample_count: int | None = None

    @cached_property
    def _named(self) -> set[str]:
        names = [*self.aside, *self.exclude, self.id_column]
        return {name.strip().casefold() for name in names if name}

    def is_named(self, name: str) -> bool:
        return name.casefold() in self._named

    def is_special(self, name: str) -> bool:
        """Whether a row or column may hold ids or labels, which must keep their spelling."""
        return role(name) not in _UNSPELLED or self.is_named(name)

    def notable(self, names: Sequence[str]) -> list[int]:
        """The places of the names that announce a role or that the caller named."""
        named = [j for j, name in enumerate(names) if self.is_named(name)] if self._named else []
        return sorted({*where(role, names), *named})

    def recognised(self, names: set[str]) -> int:
        """How many names are the model's, gene map's or sample sheet's; 0 if it may be chance."""
        return max(
            shared if (shared := len(names & known)) > 0.7 * min(len(names), len(known)) else 0
            for known in (self.known_genes, self.known_samples)
        )

    def unneeded(self, genes: Sequence[str]) -> Callable[[str], bool]:
        """A test for the genes that a model cannot depend on, whatever their values are.

        Any gene may be one of the model's under another name, unless all of those are there.
        """
        needed = self.expected_genes
        sure = cache(lambda: bool(needed) and self.known_genes == needed and needed.issubset(genes))
        return lambda gene: sure() and needed.isdisjoint((gene, gene.rpartition(".")[0]))

    def error(self, problem: str) -> GemsError:
        return GemsError(f"{self.path.name}: {problem}")

    def choose(self, names: Sequence[str], what: str) -> str:
        """The worksheet, layer or variable that the caller asked for."""
        asked = str(self.sheet)
        if (found := find(asked, names)) is None:
            raise self.error(f"there is no {what} '{asked}'. {suggestion(asked, names)}")
        return found

    def choose_column(self, header: list[str]) -> int:
        """The column of ids that the caller asked for, or else the first."""
        asked = self.id_column or header[0]
        if (found := find(asked, header)) is None:
            raise self.error(f"there is no column '{asked}'. {suggestion(asked, header, 8)}")
        return header.index(found)


@dataclass
class Table:
    """Samples by genes as the file has them, with each per-sample column as text."""

    format: str
    X: Floats
    genes: list[str]
    samples: list[str] | None
    samples_in: str
    columns: dict[str, list[str]] = field(default_factory=dict)
    # The column that the format itself declares to be the diagnosis.
    diagnosis: str | None = None
    declared_classes: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    blockers: list[str] = field(default_factory=list)
    # What was left out or used for ids, so that naming it in an option is no error.
    ignored: list[str] = field(default_factory=list)
    id_name: str = ""

    def add_columns(self, columns: Mapping[str, list[str]], samples: list[str] | None) -> None:
        """Add metadata that is listed for `samples`, some of which may have been left out."""
        rows: Sequence[int] = range(len(self.X))
        if samples and self.samples is not None:
            position = {sample: i for i, sample in enumerate(samples)}
            rows = [position[sample] for sample in self.samples]
        self.columns |= {name: [cells[i] for i in rows] for name, cells in columns.items()}


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
