"""A rectangle of cells that are nearly all numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gemsdx.arrays import Floats, Ints, Labels
from gemsdx.data.vocabulary import is_missing, number, spell

_STRIP = 256


@dataclass
class Cells:
    """`values` is NaN where a cell is no number. The text of such cells, and the spelling of
    cells that may be ids, is in `words`, with its places in `rows` and `columns`."""

    values: Floats
    rows: Ints
    columns: Ints
    words: Labels
    # The flat buffer that `values` begins, if nothing else refers to it.
    memory: Floats | None = None

    @classmethod
    def of(cls, values: Floats) -> Cells:
        return cls(values, np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, object))

    @classmethod
    def of_columns(cls, columns: Sequence[Floats | list[str]], height: int) -> Cells:
        values = np.empty((len(columns), height))
        texts = [j for j, column in enumerate(columns) if isinstance(column, list)]
        for j, column in enumerate(columns):
            values[j] = [*map(number, column)] if isinstance(column, list) else column
        words = np.array([word for j in texts for word in columns[j]], object)
        places = np.tile(np.arange(height), len(texts)), np.repeat(texts, height).astype(np.intp)
        return cls(values.T, *places, words)

    @property
    def T(self) -> Cells:
        return Cells(self.values.T, self.columns, self.rows, self.words, self.memory)

    def after(self, ids: list[str]) -> Cells:
        """The cells with a column of ids before them."""
        first = Cells.of_columns([ids], len(ids))
        rows, columns = np.r_[first.rows, self.rows], np.r_[first.columns, self.columns + 1]
        values = np.hstack([first.values, self.values])
        return Cells(values, rows, columns, np.r_[first.words, self.words])

    def column(self, j: int) -> list[str]:
        """A column as text."""
        here = self.columns == j
        cells = np.empty(len(self.values), object)
        cells[self.rows[here]] = self.words[here]
        unspelled = np.ones(len(cells), bool)
        unspelled[self.rows[here]] = False
        cells[unspelled] = [spell(value) for value in self.values[unspelled, j].tolist()]
        return list(cells)

    def text(self) -> Cells:
        """The same cells with only the words that are neither a number nor a missing value."""
        at = np.flatnonzero(np.isnan(self.values[self.rows, self.columns]))
        words = self.words[at].tolist()
        is_text = {word: not is_missing(word) for word in set(words)}
        at = at[np.fromiter((is_text[word] for word in words), bool, len(words))]
        return Cells(self.values, self.rows[at], self.columns[at], self.words[at])

    def fill(self, means_it: Callable[[str], bool], value: float) -> None:
        """Give a value to the cells whose text means it."""
        text = self.text()
        meant = set(filter(means_it, set(text.words.tolist())))
        at = np.array([word in meant for word in text.words.tolist()], bool)
        self.values[text.rows[at], text.columns[at]] = value

    def take(self, rows: Ints, columns: Ints) -> Floats:
        """Some values as a contiguous matrix. The cells are used up, as their memory is reused."""
        values, shape = self.values, (len(rows), len(columns))
        if not all(shape):
            return np.empty(shape)
        if shape == values.shape and values.flags.c_contiguous and self.memory is None:
            return values
        if values.strides[0] < values.strides[1]:
            # Strips keep the transpose within the cache.
            out, wanted = np.empty(shape), _run(rows)
            for start in range(0, len(columns), _STRIP):
                strip = slice(start, start + _STRIP)
                out[:, strip] = values.T[_run(columns[strip])][:, wanted].T
            return out
        size, wanted = shape[0] * shape[1], _run(columns)
        if self.memory is not None and size > 0.7 * len(self.memory):
            out = self.memory[:size].reshape(shape)  # each row only moves toward the start
        else:
            out = np.empty(shape)
        for i, row in enumerate(rows.tolist()):
            out[i] = values[row, wanted]
        return out


def _run(indices: Ints) -> Ints | slice:
    """Rising indices as a slice if they have no gap, which saves a copy."""
    gapless = indices[-1] - indices[0] == len(indices) - 1
    return slice(indices[0], indices[-1] + 1) if gapless else indices
