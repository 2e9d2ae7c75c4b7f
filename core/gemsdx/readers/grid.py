"""A rectangle of cells that are nearly all numbers."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.readers.vocabulary import is_missing, number, spell

THREADS = min(os.cpu_count() or 1, 8)
_TILE = 256


@dataclass
class Grid:
    """`values` is NaN where a cell is no number. The text of such cells, and the spelling of
    cells that may be ids, is in `words`, with its places in `rows` and `columns`."""

    values: Floats
    rows: Ints
    columns: Ints
    words: Labels

    @classmethod
    def of(cls, values: Floats) -> Grid:
        return cls(values, np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, object))

    @classmethod
    def of_columns(cls, columns: Sequence[Floats | list[str]], height: int) -> Grid:
        values = np.empty((len(columns), height))
        texts = [j for j, column in enumerate(columns) if isinstance(column, list)]
        for j, column in enumerate(columns):
            values[j] = [*map(number, column)] if isinstance(column, list) else column
        words = np.array([word for j in texts for word in columns[j]], object)
        places = np.tile(np.arange(height), len(texts)), np.repeat(texts, height).astype(np.intp)
        return cls(values.T, *places, words)

    @property
    def T(self) -> Grid:
        return Grid(self.values.T, self.columns, self.rows, self.words)

    def column(self, j: int) -> list[str]:
        """A column as text."""
        here = self.columns == j
        cells = np.empty(len(self.values), object)
        cells[self.rows[here]] = self.words[here]
        unspelled = np.ones(len(cells), bool)
        unspelled[self.rows[here]] = False
        cells[unspelled] = [spell(value) for value in self.values[unspelled, j].tolist()]
        return list(cells)

    def text(self) -> Grid:
        """The same grid with only the words that are neither a number nor a missing value."""
        at = np.flatnonzero(np.isnan(self.values[self.rows, self.columns]))
        words = self.words[at].tolist()
        is_text = {word: not is_missing(word) for word in set(words)}
        at = at[np.fromiter((is_text[word] for word in words), bool, len(words))]
        return Grid(self.values, self.rows[at], self.columns[at], self.words[at])

    def take(self, rows: Ints, columns: Ints) -> Floats:
        """A contiguous copy of some values, made in strips so that a transpose stays in cache."""
        values, out = self.values, np.empty((len(rows), len(columns)))
        if not out.size:
            return out
        transposed = abs(values.strides[0]) < abs(values.strides[1])

        def copy(start: int) -> None:
            strip = slice(start, start + _TILE)
            if transposed:
                out[:, strip] = values.T[_run(columns[strip])][:, _run(rows)].T
            else:
                out[strip] = values[_run(rows[strip])][:, _run(columns)]

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(copy, range(0, len(columns if transposed else rows), _TILE)))
        return out


def _run(indices: Ints) -> Ints | slice:
    """Rising indices as a slice if they have no gap, which saves a copy."""
    gapless = indices[-1] - indices[0] == len(indices) - 1
    return slice(indices[0], indices[-1] + 1) if gapless else indices
