"""What a reader of a file format is given, and what it hands back.

A reader only transcribes. Sorting genes from other columns, gene maps, sample sheets, folders and
every option that is not about the format are applied to its table afterwards.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from gemsdx.arrays import Floats
from gemsdx.data.cells import Cells
from gemsdx.data.provenance import ReadOptions, Strand
from gemsdx.data.vocabulary import find
from gemsdx.errors import GemsError, suggestion


@dataclass(frozen=True)
class DataFile:
    """A file to be read.

    Attributes
    ----------
    path : Path
    options : ReadOptions
        The keywords that were given to `read`, such as `options.sheet`.
    start : bytes
        The first few thousand bytes, unpacked if the file is compressed.
    expected_genes : frozenset of str
        A model's genes, when the file is read for predicting.
    known_genes, known_samples : frozenset of str
        The names that the model, the gene maps and the sample sheets hold.
    sample_count : int or None
        How many labels a CLS file has.

    Examples
    --------
    >>> from pathlib import Path
    >>> import gemsdx
    >>> gemsdx.DataFile(Path("a.gct"), start=b"#1.2").begins(rb"#1[.][23]")
    True
    """

    path: Path
    options: ReadOptions = field(default_factory=ReadOptions)
    start: bytes = b""
    expected_genes: frozenset[str] = frozenset()
    known_genes: frozenset[str] = frozenset()
    known_samples: frozenset[str] = frozenset()
    sample_count: int | None = None

    @cached_property
    def _letters(self) -> bytes:
        letters = self.start.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")
        return letters.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def begins(self, pattern: bytes) -> bool:
        """Whether the text begins with a regular expression, in any encoding and line ending."""
        return bool(re.match(pattern, self._letters))

    def error(self, problem: str) -> GemsError:
        """An error that names the file."""
        return GemsError(f"{self.path.name}: {problem}")

    def choose(self, asked: str, names: Sequence[str], what: str) -> str:
        """The worksheet, variable or column that was asked for, as the file spells it."""
        if (found := find(asked, names)) is None:
            raise self.error(f"there is no {what} '{asked}'. {suggestion(asked, names, 12)}")
        return found


@dataclass
class RawTable:
    """Samples by genes, as a file has them.

    Attributes
    ----------
    X : array or Cells
        Samples by genes, with NaN where a value is missing.
    genes : list of str
        They may repeat.
    samples : list of str or None
        None if the file names no samples.
    columns : mapping
        Facts about the samples, by name, as a text for each sample.
    other_ids : mapping
        Other names for the genes, such as symbols. They are used if a model knows them better, or
        `id_column` asks.
    diagnosis : str or None
        The column that the format declares to be the class, and `declared_classes` its values.
    counts : bool
        The values are counts, even if they have fractions.
    samples_in : {'rows', 'columns'}
        Where the file has its samples.
    not_samples, not_genes : sequence of int
        The rows and columns of `X` that hold ids or annotation.
    strand : str or None
        The strand that was read, for prediction to repeat.
    format : str or None
        A more exact name than the reader's, such as 'GCT 1.3'.
    notes : list of str
        What the reader chose or left out.

    Examples
    --------
    >>> import gemsdx
    >>> gemsdx.RawTable([[7.0, 2.0]], genes=["TP53", "MYC"], samples=["S1"]).samples_in
    'columns'
    """

    X: Floats | Cells
    genes: list[str]
    samples: list[str] | None = None
    columns: Mapping[str, list[str]] = field(default_factory=dict)
    other_ids: Mapping[str, list[str]] = field(default_factory=dict)
    diagnosis: str | None = None
    declared_classes: Sequence[str] = ()
    counts: bool = False
    samples_in: str = "columns"
    not_samples: Sequence[int] = ()
    not_genes: Sequence[int] = ()
    strand: Strand | None = None
    format: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class HeadedTable:
    """Cells under a header, from a format that does not say where the ids and the samples are.

    Attributes
    ----------
    header : list of str
    cells : Cells
        The rows below it, as `gemsdx.readers.parsing.read_cells` or `Cells.of_columns` gives them.
    above : list of str
        A row over the header, which may name each column's class.
    format, notes
        As in `RawTable`.

    Examples
    --------
    >>> import gemsdx
    >>> from gemsdx.data.cells import Cells
    >>> cells = Cells.of_columns([["TP53", "MYC"], ["7", "2"]], height=2)
    >>> gemsdx.HeadedTable(["gene", "S1"], cells).cells.column(0)
    ['TP53', 'MYC']
    """

    header: list[str]
    cells: Cells
    above: list[str] = field(default_factory=list)
    format: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Reader:
    """A file format, for the hook `register_readers`.

    Parameters
    ----------
    name : str
        The format, as `gems inspect` shows it.
    recognises : callable
        Whether a `DataFile` is of this format. Every file is offered, so look only at its `path`
        and `start`. The readers of other packages are asked before the built-in ones.
    read : callable
        From the `DataFile` to a `RawTable`, or to a `HeadedTable`. Import slow libraries here.
    description : str, optional
    options : sequence of str, optional
        Which of 'sheet', 'samples_in', 'id_column', 'strand' and 'drop_absent' it honours. The
        others are refused, as they would have no effect.
    per_sample : bool, optional
        Each file is one sample, so a folder is searched for such files.

    Examples
    --------
    >>> import gemsdx
    >>> def read_pairs(file):
    ...     genes, values = zip(*(pair.split("=") for pair in file.path.read_text().split()))
    ...     return gemsdx.RawTable([list(map(float, values))], list(genes), [file.path.stem])
    >>> gemsdx.Reader("pairs", lambda file: file.path.suffix == ".pairs", read_pairs).name
    'pairs'
    """

    name: str
    recognises: Callable[[DataFile], bool]
    read: Callable[[DataFile], RawTable | HeadedTable]
    description: str = ""
    options: Sequence[str] = ()
    per_sample: bool = False
