"""One sample's counts, as the programs that count RNA-seq reads write them.

Each file has several columns of numbers, of which only the counts are read.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from gemsdx.contracts.reading import DataFile, RawTable, Reader
from gemsdx.data.names import sample_of_file
from gemsdx.data.provenance import Strand
from gemsdx.errors import setting
from gemsdx.readers import limits
from gemsdx.readers.text import decoded, open_bytes

# The second, third and fourth columns of STAR's ReadsPerGene.out.tab.
_STRANDS: tuple[Strand, ...] = ("unstranded", "forward", "reverse")
_COUNTERS = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
# A stranded library has nearly all its reads on one strand, and an unstranded one half.
_STRANDED = 0.8


class _Producer(NamedTuple):
    name: str
    # The header's first columns. The first holds the ids.
    header: str
    counts: str
    other_ids: Sequence[str] = ()
    # A part of the file's name, where the header does not tell.
    named: str = ""


# Where a folder has the files of several, those of genes come before those of transcripts.
_PRODUCERS = [
    _Producer(
        "GDC", "gene_id gene_name gene_type unstranded stranded_first", "unstranded", ["gene_name"]
    ),
    _Producer("GDC STAR", "#gene unstranded stranded_first stranded_second", "unstranded"),
    _Producer(
        "RSEM", "gene_id transcript_id(s) length effective_length expected_count", "expected_count"
    ),
    _Producer(
        "RSEM isoforms",
        "transcript_id gene_id length effective_length expected_count",
        "expected_count",
        ["gene_id"],
    ),
    _Producer(
        "salmon genes", "Name Length EffectiveLength TPM NumReads", "NumReads", named="genes.sf"
    ),
    _Producer("salmon", "Name Length EffectiveLength TPM NumReads", "NumReads"),
    _Producer("kallisto", "target_id length eff_length est_counts tpm", "est_counts"),
]


def sample_name(file: DataFile) -> str:
    """After the file or, where every sample's file has one name, after its folder."""
    names = map(sample_of_file, file.path.absolute().parts[:-4:-1])
    return next(filter(None, names), file.path.stem)


def _columns(file: DataFile, ids: Sequence[str], counts: Sequence[str], **how: Any) -> Any:
    import polars as pl

    with open_bytes(file.path) as content:
        raw = content.read()
    limits.check(file.path, raw.count(b"\n"), limits.MAX_SIDE, "rows or columns")
    if not raw.isascii():
        raw = decoded(file.path, raw)
    while raw.startswith(b"# "):
        raw = raw[raw.index(b"\n") + 1 :]
    types = dict.fromkeys(ids, pl.String()) | dict.fromkeys(counts, pl.Float64())
    frame = pl.read_csv(
        raw.rstrip(),
        separator="\t",
        quote_char='"' if raw.startswith(b'"') else None,
        infer_schema=False,
        schema_overrides=types,
        ignore_errors=True,
        **how,
    )
    frame = frame.filter(pl.col(ids[0]).str.strip_chars() != "")
    if not len(frame):
        raise file.error("there is a header but no gene. Make the file again.")
    uncounted = frame.filter(pl.any_horizontal(pl.col(counts).is_null()))[ids[0]].to_list()
    # A last line that was cut short lacks a cell that the one above it has.
    gaps = [row.count(None) for row in frame.tail(2).rows()]
    if uncounted or (gaps[-1] > gaps[0] and frame[-1, -1] is None):
        gene = (uncounted or [frame[ids[0]][-1]])[0]
        raise file.error(f"the line of '{gene}' has no count that can be read. Fetch it again.")
    return frame.filter(~pl.col(ids[0]).is_in(_COUNTERS))


def _read(producer: _Producer, file: DataFile) -> RawTable:
    first = producer.header.split()[0]
    frame = _columns(file, [first, *producer.other_ids], [producer.counts])
    return RawTable(
        frame[producer.counts].to_numpy().reshape(1, -1).copy(),
        frame[first].to_list(),
        [sample_name(file)],
        other_ids={name: frame[name].fill_null("").to_list() for name in producer.other_ids},
        counts=True,
        notes=[f"Read the counts in the column '{producer.counts}'."],
    )


def _read_star(file: DataFile) -> RawTable:
    frame = _columns(file, ["gene"], _STRANDS, has_header=False, new_columns=["gene", *_STRANDS])
    reads = {strand: frame[strand].sum() for strand in _STRANDS[1:]}
    total = sum(reads.values())
    stranded = (strand for strand, n in reads.items() if n > _STRANDED * total)
    evident: Strand | None = next(stranded, "unstranded") if total else None
    strand = file.options.strand or evident
    note = f"Read STAR's {strand} counts"
    if not file.options.strand:
        note += f", as the reads' strands show. {setting('strand')} picks another column."
    elif evident in (strand, None) or strand == "unstranded":
        note += "."
    else:
        note += f", although the library of {sample_name(file)} looks {evident}."
    X = np.array(frame[strand or "unstranded"], ndmin=2)
    notes = [note] if strand else []
    return RawTable(
        X, frame["gene"].to_list(), [sample_name(file)], counts=True, strand=strand, notes=notes
    )


def _read_htseq(file: DataFile) -> RawTable:
    frame = _columns(file, ["gene"], ["count"], has_header=False, new_columns=["gene", "count"])
    return RawTable(np.array(frame["count"], ndmin=2), frame["gene"].to_list(), [sample_name(file)])


def _recognises(producer: _Producer, file: DataFile) -> bool:
    return producer.named in file.path.name and file.begins(_pattern(producer.header))


@cache
def _pattern(header: str) -> bytes:
    names = rb"\t".join(b'"?%b"?' % re.escape(name.encode()) for name in header.split())
    return rb"(# .*\n)*" + names + rb"[\t\n]"


def _is_star(file: DataFile) -> bool:
    """Its three counts of unmapped reads are equal, unlike those of three samples."""
    return file.begins(rb"N_unmapped\t(\d+)\t\1\t\1\n") or (
        "readspergene" in file.path.name.lower() and file.begins(rb"[^\t\n]+(\t\d+){3}\n")
    )


READERS = [
    Reader("STAR", _is_star, _read_star, "ReadsPerGene.out.tab", ["strand"], per_sample=True),
    # With other ids than Ensembl's, only the whole file shows what it is: it is read as text.
    Reader(
        "HTSeq",
        lambda file: file.begins(rb"(ENS[A-Z]*\d{6}[^\t\n]*\t\d+\n){3}"),
        _read_htseq,
        "Two columns with no header",
        per_sample=True,
    ),
    *(
        Reader(
            each.name,
            partial(_recognises, each),
            partial(_read, each),
            f"The column {each.counts}",
            per_sample=True,
        )
        for each in _PRODUCERS
    ),
]
