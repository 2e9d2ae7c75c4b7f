"""R's rds and RData: matrices, data frames, ExpressionSet and SummarizedExperiment."""

from __future__ import annotations

import math
from collections.abc import Iterator

from gemsdx.contracts.reading import DataFile, HeadedTable, RawTable
from gemsdx.data.cells import Cells
from gemsdx.data.vocabulary import counts_up
from gemsdx.errors import listed, setting
from gemsdx.readers import limits
from gemsdx.readers.draft import numbered_ids
from gemsdx.readers.formats.foreign import SINGLE_CELL, refusal
from gemsdx.readers.formats.robjects import RObject, parse
from gemsdx.readers.layout.variables import Facts, with_facts

_SINGLE_CELL = {"Seurat", "seurat", "SingleCellExperiment", "cell_data_set", "CellDataSet"}


def _variables(file: DataFile) -> dict[str, RObject]:
    """The file's objects and, in place of a list such as edgeR's DGEList, its members."""

    def opened(name: str, node: RObject, depth: int) -> Iterator[tuple[str, RObject]]:
        if node.is_list and not node.is_frame and depth < 3:
            for key, member in node.members.items():
                yield from opened(f"{name}${key}", member, depth + 1)
        else:
            yield name.lstrip("$"), node

    return {name or file.path.stem: node for name, node in opened("", parse(file), 0)}


def _assays(node: RObject) -> dict[str, RObject]:
    """The matrices of a Bioconductor container."""
    holder = node.at("assayData") or node.at("assays", "data", "listData")
    # Until 2019 a SummarizedExperiment kept them in a reference object.
    for field in (".->data", "data"):
        holder = holder or node.at("assays", ".xData", field, "listData")
    found = {name: each for name, each in (holder.members if holder else {}).items() if each.shape}
    return dict(sorted(found.items(), key=lambda item: item[0] not in ("exprs", "counts")))


def _size(node: RObject) -> int:
    if assays := _assays(node):
        return math.prod(next(iter(assays.values())).shape)
    if node.is_frame:
        return sum(len(column) for _, column in node.items if column.is_numeric)
    return math.prod(node.shape) if node.shape else 0


def read(file: DataFile) -> RawTable | HeadedTable:
    variables = _variables(file)
    if any(_SINGLE_CELL.intersection(node.classes) for node in variables.values()):
        raise refusal(file, *SINGLE_CELL)
    sizes = {name: size for name, node in variables.items() if (size := _size(node))}
    if not sizes:
        raise file.error(
            f"it holds no matrix, data frame of numbers, ExpressionSet or SummarizedExperiment, "
            f"only {listed(variables) or 'nothing'}. Save one of those."
        )
    # Among equals, as in tximport's list, the counts come first.
    ranked = sorted(sizes, key=lambda name: (-sizes[name], not name.endswith("counts")))
    choices: dict[str, tuple[RObject, RObject | None]] = {}
    for name in ranked:
        assays = _assays(variables[name])
        if len(ranked) > 1 or not assays:
            choices[name] = variables[name], next(iter(assays.values()), None)
        choices |= {k: (variables[name], v) for k, v in assays.items() if k not in choices}
    short = {name.rpartition("$")[2]: name for name in reversed(choices)}
    asked = file.options.sheet or next(iter(choices))
    chosen = file.choose(
        short.get(asked, asked) if asked not in choices else asked, list(choices), "object"
    )
    node, assay = choices[chosen]
    limits.check_shape(file.path, *((assay or node).shape or (1, 1)))
    others = {name: each for name, each in variables.items() if each is not node}
    table = _container(node, assay) if assay else _plain(file, node, others)
    if len(choices) > 1 and not file.options.sheet:
        table.notes.append(f"Read '{chosen}'; {setting('sheet')} picks from: {listed(choices)}.")
    return table


def _container(node: RObject, assay: RObject) -> RawTable:
    def first(*paths: str) -> RObject | None:
        return next(filter(None, (node.at(*path.split("@")) for path in paths)), None)

    about_samples = first("phenoData@data", "colData")
    about_genes = first("featureData@data", "rowRanges@elementMetadata", "elementMetadata")
    named = first("NAMES", "rowRanges@partitioning@NAMES", "rowRanges@ranges@NAMES")
    genes, samples = assay.dimnames
    genes = (named and named.texts) or genes or numbered_ids("gene", assay.shape[0])
    samples = samples or (about_samples.row_names if about_samples else [])
    columns, ids = (each.columns if each else {} for each in (about_samples, about_genes))
    name = "ExpressionSet" if node.at("assayData") else "SummarizedExperiment"
    return RawTable(assay.matrix.T, genes, samples or None, columns, ids, format=f"R {name}")


def _plain(file: DataFile, node: RObject, others: dict[str, RObject]) -> RawTable | HeadedTable:
    """A matrix or a data frame, with what the objects beside it say about its samples."""
    if node.is_frame:
        items = [(name, column) for name, column in node.items if column.is_numeric or column.texts]
        rows, columns = node.row_names, [name for name, _ in items]
        values = [each.numbers if each.is_numeric else each.texts for _, each in items]
        cells, name = Cells.of_columns(values, len(values[0])), "R data frame"
    else:
        (rows, columns), cells, name = node.dimnames, Cells.of(node.matrix), "R matrix"
    facts = [_facts(key.rpartition("$")[2], each) for key, each in others.items()]
    table = with_facts(
        file, cells, None if counts_up(rows) else rows or None, columns or None, facts
    )
    table.format = name
    return table


def _facts(name: str, node: RObject) -> Facts:
    """A data frame, a vector, or a narrow matrix such as Surv's times and events."""
    if node.is_frame:
        return Facts(node.row_names, node.columns)
    if not node.shape:
        return Facts(node.names, {name: node.texts} if node.texts else {})
    (height, width), (ids, titles) = node.shape, node.dimnames
    titles = [name] if width == 1 else titles if width == 2 else []
    return Facts(ids, {k: node.texts[j * height : (j + 1) * height] for j, k in enumerate(titles)})


def read_sheet(file: DataFile) -> list[list[str]]:
    """The longest data frame, as a sample sheet or a gene map."""
    frames = [node for node in _variables(file).values() if node.is_frame and node.columns]
    if not frames:
        raise file.error("it holds no data frame. Save the sheet as one, or as CSV.")
    frame = max(frames, key=lambda node: len(node.items[0][1]))
    columns = ({"": frame.row_names} if frame.row_names else {}) | frame.columns
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]
