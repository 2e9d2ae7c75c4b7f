"""MaxQuant's proteinGroups.txt, which has several measures of each sample."""

from __future__ import annotations

import re

import numpy as np

from gemsdx.contracts.reading import DataFile, RawTable
from gemsdx.data.vocabulary import count, key
from gemsdx.errors import listed, setting
from gemsdx.readers.layout.header import read_head
from gemsdx.readers.parsing import read_cells
from gemsdx.readers.text import open_lines, trimmed

# The best first. Each heading is the measure and then the sample; R writes points for spaces.
_MEASURES = {
    "LFQ intensity": r"LFQ.intensity.(.+)",
    "Reporter intensity corrected": r"Reporter.intensity.corrected.(\d.*)",
    "Intensity": r"Intensity.(.+)",
    "iBAQ": r"iBAQ.(?!peptides$)(.+)",
}
# A + in one of these marks a decoy, a contaminant or a doubtful protein.
_FLAGS = ("reverse", "decoy", "potentialcontaminant", "contaminant", "onlyidentifiedbysite")
_IDS = ("majorityproteinids", "genenames")


def read(file: DataFile) -> RawTable:
    with open_lines(file.path) as lines:
        dialect = read_head(lines).dialect
        header = trimmed(dialect.cells(next(lines), lines))
        cells = read_cells(lines, dialect, len(header))
    found = {
        measure: {
            j: match[1] for j, name in enumerate(header) if (match := re.fullmatch(pattern, name))
        }
        for measure, pattern in _MEASURES.items()
    }
    if not (measures := [measure for measure, columns in found.items() if columns]):
        raise file.error("it has no intensities by sample. Name the experiments in MaxQuant.")
    measure = file.choose(file.options.sheet or measures[0], measures, "measure")
    samples = found[measure]
    if measure.startswith("Reporter") and not all(name.isdecimal() for name in samples.values()):
        # Beside the channels of each experiment stand their sums over all experiments.
        samples = {j: name for j, name in samples.items() if not name.isdecimal()}
    proteins = cells.column(0)
    flagged = {i for i, name in enumerate(proteins) if name.startswith(("REV__", "CON__"))}
    for j in (j for j, name in enumerate(header) if key(name) in _FLAGS):
        flagged.update(i for i, mark in enumerate(cells.column(j)) if mark == "+")
    table = RawTable(cells.T, proteins, [samples.get(j, "") for j in range(len(header))])
    table.not_samples, table.not_genes = (
        [j for j in range(len(header)) if j not in samples],
        sorted(flagged),
    )
    table.other_ids = {name: cells.column(j) for j, name in enumerate(header) if key(name) in _IDS}
    others = f" {setting('sheet')} picks from: {listed(measures)}." if len(measures) > 1 else ""
    table.notes.append(f"Read the columns of {measure}.{others}")
    if flagged:
        table.notes.append(
            f"Left out {count(len(flagged), 'protein')} flagged as decoy, contaminant or doubtful."
        )
    zeros = cells.values == 0
    cells.values[zeros] = np.nan
    if zeros[:, list(samples)].any():
        table.notes.append(
            "An intensity of 0 means that none was measured, and is read as missing."
        )
    return table
