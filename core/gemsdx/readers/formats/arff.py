"""Weka's ARFF, dense or sparse. SciPy's reader refuses the repeated gene ids of real files."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.vocabulary import Role, role
from gemsdx.readers.layout.clues import Clues
from gemsdx.readers.parsing import read_cells
from gemsdx.readers.text import Dialect, Lines, open_lines

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^\s,{{}}]+")
_GRADES = re.compile(r"\{[-\d., ]+\}")
_NUMERIC = ("numeric", "real", "integer")


def _plain(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] in "'\"" else token


def _uncommented(line: bytes) -> str:
    """A line up to its first % outside quotes."""
    text = line.decode()
    if "%" in text:
        text = re.sub(rf"({_QUOTED})|%.*", r"\1", text)
    return text.strip()


def read(file: DataFile) -> RawTable:
    with open_lines(file.path) as lines:
        return _read(file, lines)


def _read(file: DataFile, lines: Lines) -> RawTable:
    names, kinds = [], []
    for line in lines:
        text = _uncommented(line)
        if text.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(text):
            names.append(_plain(match[1]).strip())
            kinds.append(match[2])
            if match[2].lower().startswith("relational"):
                raise lines.error("relational attributes cannot be read. Flatten them in Weka.")
    else:
        raise lines.error("an ARFF file needs an @data line. Export it again.")
    if not names:
        raise lines.error("no @attribute line comes before @data. Export the file again.")
    others = [j for j, kind in enumerate(kinds) if not kind.lower().startswith(_NUMERIC)]
    graded = {j for j in others[:-1] if _GRADES.fullmatch(kinds[j]) and not role(names[j])}
    if 2 * len(graded) > len(names):  # discretised genes
        others = [j for j in others if j not in graded]
    nominal = [j for j in others if kinds[j].startswith("{")]
    # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
    zeros = [next(iter(_VALUE.findall(kind)), "?") if kind[0] == "{" else "0" for kind in kinds]
    spelled = Clues(file).spelled(names) + others
    rows = Lines(lines.path, _rows(lines, zeros), start=lines.number + 1)
    grid = read_cells(rows, Dialect(","), len(names), spelled)

    ids = next((j for j, name in enumerate(names) if role(name) in (Role.SAMPLE_ID, Role.ID)), None)
    if file.options.id_column:
        ids = names.index(file.choose(file.options.id_column, names, "attribute"))
    table = RawTable(grid, names, samples_in="rows", not_genes=others)
    table.columns = {names[j]: grid.column(j) for j in others if j != ids}
    if ids is not None:
        table.samples, table.not_genes = grid.column(ids), [*others, ids]
    named = [j for j in nominal if role(names[j]) is Role.DIAGNOSIS]
    if len(named) == 1 or (not named and len(names) - 1 in nominal):
        at = named[0] if named else -1
        table.diagnosis = names[at]
        table.declared_classes = [*map(_plain, _VALUE.findall(kinds[at]))]
    return table


def _rows(lines: Lines, zeros: list[str]) -> Iterator[bytes]:
    """Each line as plain CSV."""
    for line in lines:
        # Commas, tabs and spaces all separate values.
        if not re.search(rb"""['"{%\t]""", line) and line.count(b",") == len(zeros) - 1:
            yield line
        else:
            text = _uncommented(line)
            tokens = _VALUE.findall(re.sub(r"(?<=\S)[,\s]+\{[^{}]*\}$", "", text))  # a row's weight
            if text.startswith("{"):
                given = dict(zip(tokens[::2], tokens[1::2], strict=False))
                tokens = [given.pop(str(j), zero) for j, zero in enumerate(zeros)]
                if given:
                    raise lines.error(f"there is no attribute {min(given)}. Export the file again.")
            cells = ('"' + _plain(token).replace('"', '""') + '"' for token in tokens)
            yield ",".join(cells).encode()
