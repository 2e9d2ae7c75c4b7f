"""How each format begins. Only this is imported until a file turns out to be one of them."""

from __future__ import annotations

import re

from gemsdx.contracts.reading import DataFile

_OLE = b"\xd0\xcf\x11\xe0"


def suffix(file: DataFile) -> str:
    return file.path.name.lower().removesuffix(".gz").rpartition(".")[2]


def is_workbook(file: DataFile) -> bool:
    if file.start.startswith(_OLE):
        return suffix(file) not in ("doc", "ppt", "msg")
    others = re.search(rb"word/|ppt/|opendocument\.(text|presentation)", file.start)
    is_other = suffix(file) in ("docx", "pptx") or (others and b"xl/" not in file.start)
    return file.start.startswith(b"PK\x03\x04") and not is_other


def is_parquet(file: DataFile) -> bool:
    return file.start.startswith(b"PAR1\x15")


def is_hdf5(file: DataFile) -> bool:
    return file.start.startswith(b"\x89HDF")


def is_matlab(file: DataFile) -> bool:
    return file.start.startswith(b"MATLAB ") or (suffix(file) == "mat" and b"\0" in file.start[:20])


def is_r(file: DataFile) -> bool:
    return bool(
        re.match(rb"RD[XAB][23]\r?\n|X\n\0\0\0[\2\3]|B\n[\2\3]\0|A\r?\n[23]\r?\n\d{6}", file.start)
    )


def is_gct(file: DataFile) -> bool:
    return file.begins(rb'"?#1\.[23][\s,;"]*\n')


def is_series_matrix(file: DataFile) -> bool:
    return file.begins(rb"\s*!(Series|Sample)_")


def is_soft(file: DataFile) -> bool:
    return file.begins(rb"\s*\^(DATABASE|DATASET|SERIES|SAMPLE|PLATFORM) ?=")


def is_arff(file: DataFile) -> bool:
    return suffix(file) == "arff" or file.begins(rb"(?i)(?>\s*%.*\n)*\s*@relation")


def is_res(file: DataFile) -> bool:
    return suffix(file) == "res" or file.begins(
        rb"(?i)Description\tAccession\t[^\t\n]*(\t\t|\t?\n.*\n\d+\s*\n)"
    )


def is_cls(file: DataFile) -> bool:
    return suffix(file) == "cls" or file.begins(rb"\s*(\d+[ \t]+\d+[ \t]+1\s*\n\s*#|#numeric)")


def is_maxquant(file: DataFile) -> bool:
    # A table that was tidied afterwards has only its samples' columns, and is read as it is.
    return file.begins(
        rb'"?Protein.IDs"?[\t,;].*[\t,;]"?(Peptide.counts|Peptides|(LFQ.)?[Ii]ntensity)'
    )


def is_rcc(file: DataFile) -> bool:
    return file.begins(rb"\s*<Header>[\s,]*FileVersion")
