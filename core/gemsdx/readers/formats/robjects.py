"""The objects in an R file, as the `rdata` library parses them.

Its own conversion takes all or nothing, and fails on the functions inside a DESeqDataSet. So each
object is converted here when it is asked for.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gemsdx.arrays import Floats
from gemsdx.contracts.reading import DataFile
from gemsdx.data.vocabulary import spell, tidy
from gemsdx.readers.text import open_bytes

_LATIN1 = 1 << 2


def parse(file: DataFile) -> RObject:
    from gemsdx.readers.formats import rparser

    with open_bytes(file.path) as content:
        return RObject(rparser.parse(content.read()))


class RObject:
    """What does not apply to an object is empty: a list has no `texts`, a vector no `shape`."""

    def __init__(self, node: Any) -> None:
        while node.info.type.name in ("REF", "PROM"):
            node = node.referenced_object or node.value[0]
        self._node, self._type = node, node.info.type.name

    def __len__(self) -> int:
        return len(self._node.value) if self._type in ("LGL", "INT", "REAL", "STR", "VEC") else 0

    def __bool__(self) -> bool:
        # A slot that is NULL holds a symbol.
        return self._type not in ("NILVALUE", "SYM")

    @cached_property
    def attributes(self) -> dict[str, RObject]:
        return dict(RObject(self._node.attributes).items) if self._node.attributes else {}

    def _attribute(self, name: str) -> list[str]:
        return self.attributes[name].texts if name in self.attributes else []

    @cached_property
    def items(self) -> list[tuple[str, RObject]]:
        """The members of a list or an environment, or the columns of a data frame."""
        node = self._node
        if self._type == "VEC":
            names = self.names or [str(i + 1) for i in range(len(self))]
            return list(zip(names, map(RObject, node.value), strict=True))
        if self._type == "ENV":
            buckets = [bucket for _, bucket in RObject(node.value.hash_table).items]
            return [item for each in (RObject(node.value.frame), *buckets) for item in each.items]
        found = []
        while node.info.type.name == "LIST" and node.tag:
            found.append((_text(RObject(node.tag)._node.value), RObject(node.value[0])))
            node = node.value[1]
        return found

    @property
    def members(self) -> dict[str, RObject]:
        return dict(self.items)

    def at(self, *path: str) -> RObject | None:
        """What some slots or members, one within another, hold."""
        found = self.attributes.get(path[0]) or self.members.get(path[0])
        return found.at(*path[1:]) if found and path[1:] else found or None

    @property
    def classes(self) -> list[str]:
        return self._attribute("class")

    @property
    def names(self) -> list[str]:
        return self._attribute("names")

    @property
    def is_list(self) -> bool:
        return (
            self._type in ("VEC", "LIST") and not {"assays", "assayData"} & self.attributes.keys()
        )

    @property
    def is_frame(self) -> bool:
        return "data.frame" in self.classes

    @property
    def is_numeric(self) -> bool:
        return self._type in ("INT", "REAL") and not {"levels", "dim"} & self.attributes.keys()

    @property
    def numbers(self) -> Floats:
        return np.ma.filled(np.asanyarray(self._node.value).astype(np.float64, copy=False), np.nan)

    @cached_property
    def texts(self) -> list[str]:
        """A vector's entries, with '' for NA."""
        if self._type == "STR":
            return [_text(each) for each in self._node.value]
        if self._type not in ("LGL", "INT", "REAL"):
            return []
        values = self.numbers.tolist()
        levels = ["FALSE", "TRUE"] if self._type == "LGL" else ["", *self._attribute("levels")]
        if len(levels) > 1:
            return [levels[int(value)] if value == value else "" for value in values]
        return [spell(value) for value in values]

    @property
    def shape(self) -> tuple[int, ...]:
        """That of a numeric matrix, dense or sparse."""
        sparse = "dgCMatrix" in self.classes
        sides = self._attribute("Dim" if sparse else "dim")
        numeric = sparse or self._type in ("INT", "REAL")
        return tuple(map(int, sides)) if numeric and len(sides) == 2 else ()

    @property
    def matrix(self) -> Floats:
        if self._type != "S4":
            return self.numbers.reshape(self.shape, order="F")
        from scipy.sparse import csc_array

        x, i, p = (self.attributes[slot].numbers for slot in "xip")
        dense: Floats = csc_array((x, i.astype(np.intp), p.astype(np.intp)), self.shape).toarray()
        return dense

    @property
    def dimnames(self) -> tuple[list[str], list[str]]:
        sides = self.at("dimnames") or self.at("Dimnames")
        return (sides.items[0][1].texts, sides.items[1][1].texts) if sides else ([], [])

    @property
    def row_names(self) -> list[str]:
        """Those of a data frame, or of Bioconductor's, unless they only number its rows."""
        names = self.attributes.get("row.names") or self.attributes.get("rownames")
        return names.texts if names and names._type == "STR" else []

    @property
    def columns(self) -> dict[str, list[str]]:
        """The plain columns of a data frame, or of Bioconductor's, as text."""
        holder = self.attributes.get("listData") or self
        return {k: v.texts for k, v in holder.items if "dim" not in v.attributes and v.texts}


def _text(char: Any) -> str:
    encoding = "latin-1" if char.info.gp & _LATIN1 else "utf-8"
    return "" if char.value is None else tidy(char.value.decode(encoding, "replace"))
