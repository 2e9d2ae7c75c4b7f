"""Files that are no expression table: what each is, and what to give instead."""

from __future__ import annotations

import re
from typing import NoReturn

from gemsdx.contracts.reading import DataFile
from gemsdx.errors import GemsError, setting
from gemsdx.readers.formats import signatures

_TABLE = "Give the table itself, saved as CSV or xlsx."
_COUNT = "Count the reads with salmon, STAR or featureCounts, and give their output."
SINGLE_CELL = (
    "single-cell data",
    "Sum the counts of each sample's cells first, and give that table of samples by genes.",
)
_BINARY = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP|....ftyp": (
        "a picture",
        _TABLE,
    ),
    rb"%PDF-": ("a PDF", _TABLE),
    rb"PK\x03\x04|\xd0\xcf\x11\xe0|\{\\rtf": ("a Word document or a presentation", _TABLE),
    rb"BAM\x01|CRAM[\2\3]": ("aligned reads", _COUNT),
    rb"\[CEL\]|@\0\0\0\x04\0\0\0|;\x01\0\0\0|IDAT[\0-\5]\0": (
        "a raw array scan (CEL or IDAT)",
        "Normalize the arrays first, as with RMA, and give the table of values.",
    ),
    rb".{257}ustar|Rar!\x1a|7z\xbc\xaf|\x28\xb5\x2f\xfd": (
        "an archive",
        "Unpack it, and give the table or the folder.",
    ),
    rb"SQLite format 3": ("an SQLite database", _TABLE),
    rb"ARROW1|FEA1": ("a Feather file", "Save it as Parquet or CSV."),
    rb"\x93NUMPY|\x80[\2-\5]": (
        "a NumPy or pickle file",
        "Load it in Python, and use gemsdx.Dataset.",
    ),
    rb"\$FL[23]@|<stata_dta>|\0{12}\xc2\xea\x81\x60": ("an SPSS, Stata or SAS file", _TABLE),
}
_TEXT = {
    rb"(?i)\s*(<\?xml[^>]*>\s*)?(<!doctype svg[^>]*>\s*)?<svg": ("a picture", _TABLE),
    rb"(?is)\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head>|body|table|meta)": (
        "a web page (HTML)",
        "Download the file itself, by its raw link. If Excel opens this one, save it as xlsx.",
    ),
    rb"\s*<\?xml": ("an XML document", _TABLE),
    rb'\s*(\{\s*"|\[\s*[{\[])': ("a JSON document", _TABLE),
    rb"%%MatrixMarket": ("a Matrix Market file, as single-cell data comes", SINGLE_CELL[1]),
    rb"version https://git-lfs": ("a Git LFS pointer", "Fetch the file itself with git lfs pull."),
    rb"@\S.*\n[ACGTN]+\n\+|>\S.*\n[ACGTUNacgtun]{20}|@(HD\tVN|SQ\tSN):": ("sequences", _COUNT),
    rb"##fileformat=VCF": ("a list of variants (VCF)", "Give a table of expression values."),
}


def kind_of(file: DataFile) -> tuple[str, str]:
    """What a file is and what to do, or nothing if it may be a table of text."""
    for pattern, kind in _BINARY.items():
        if re.match(pattern, file.start, re.DOTALL):
            return kind
    is_binary = b"\0" in file.start.partition(b"\n")[0] or file.start.count(0) > 4
    if is_binary and not file.start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "a binary file in no known format", "Save the table as 'CSV UTF-8' or xlsx."
    return next((kind for pattern, kind in _TEXT.items() if file.begins(pattern)), ("", ""))


def recognises(file: DataFile) -> bool:
    return signatures.is_cls(file) or bool(kind_of(file)[0])


def refusal(file: DataFile, kind: str, remedy: str) -> GemsError:
    return GemsError(f"{file.path.name} is {kind}, not an expression table. {remedy}")


def refuse(file: DataFile) -> NoReturn:
    if signatures.is_cls(file):
        raise refusal(file, "a CLS file of labels", f"Give it as {setting('labels')}.")
    raise refusal(file, *kind_of(file))
