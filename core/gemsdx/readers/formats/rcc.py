"""NanoString's RCC: one lane's counts, between tags."""

from __future__ import annotations

from itertools import dropwhile, takewhile

import numpy as np

from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.vocabulary import number
from gemsdx.readers.formats.quantifiers import sample_name
from gemsdx.readers.text import Dialect, open_lines


def read(file: DataFile) -> RawTable:
    with open_lines(file.path) as lines:
        rows = [Dialect(",").cells(line) for line in lines if line.strip()]
    tags = [row[0] for row in rows]
    if "</Code_Summary>" not in tags:
        raise file.error("the file stops before its counts end. Fetch it again.")
    section = dropwhile(lambda row: row[0] != "CodeClass", rows)
    header, *probes = takewhile(lambda row: row[0] != "</Code_Summary>", section)
    if short := [row for row in probes if len(row) < len(header)]:
        raise file.error(
            f"the line '{','.join(short[0])[:40]}' lacks a cell. Fetch the file again."
        )
    column = {name: [row[j] for row in probes] for j, name in enumerate(header) if name}
    if any(kind.startswith("Endogenous") and kind.endswith("1s") for kind in column["CodeClass"]):
        raise file.error("a PlexSet lane holds eight samples. Export their table from nSolver.")
    # The other classes, such as Positive, Negative, SpikeIn and Ligation, are controls.
    genes = [
        j
        for j, kind in enumerate(column["CodeClass"])
        if kind.startswith(("Endogenous", "Housekeeping"))
    ]
    counts = [number(column["Count"][j]) for j in genes]
    if None in counts:
        raise file.error(
            f"'{column['Name'][genes[counts.index(None)]]}' has no count. Fetch the file again."
        )
    return RawTable(
        np.array([counts], np.float64),
        # A microRNA's name ends with its correction factor, as in hsa-miR-21-5p|0.
        [column["Name"][j].partition("|")[0] for j in genes],
        [sample_name(file)],
        columns={"cartridge": rows[tags.index("CartridgeID")][1:2]}
        if "CartridgeID" in tags
        else {},
        other_ids={"Accession": [column["Accession"][j] for j in genes]},
        counts=True,
        notes=["Read the endogenous and housekeeping probes, without the controls."],
    )
