"""Matching the names of genes, samples and labels that two sources spell differently.

Names that are not equal match only if neither could be any other. This file needs only the standard
library, because exported models carry a copy.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import TypeAlias

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"({'|'.join(_MONTHS)})"
_SYMBOL = re.compile(rf"{_MONTH}(?:t|tin|c|ch|chf|il)?(\d\d?)")
_DAY_MONTH = re.compile(rf"x?(\d\d?)[-. /]{_MONTH}t?(?:[-. /]\d+)?")
_MONTH_DAY = re.compile(rf"{_MONTH}t?[-. /](\d\d?)")
_ISO_DATE = re.compile(r"x?\d{4}[-./](\d\d)[-./](\d\d)(?:[ t.]00[:.0]*)?")
_SLASH_DATE = re.compile(r"x?(\d\d?)[./](\d\d?)[./]\d{2,4}")
_VERSIONED = re.compile(r"^(ens[a-z]*\d{6,})\.\d+")
_NUMBER = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.0+)?|[1-9]\d*(\.0+)?|\d(\.\d+)?e\+?\d\d?")
_SYMBOL_AND_ID = re.compile(r"([^|]+?)(?:\|| ?\(| ?\.\.)(\d+|ENS[A-Z]*\d{6,}[.\d]*?)[).]?")
# What pipelines add to a sample's name, in a file's name or a column's heading.
_ENDINGS = re.compile(
    r"((^|[._-])(sorted|[bs]am|cel|rcc|gz|bz2|xz|zip|htseq|(raw_?)?counts?|txt|[ct]sv|tab|out|sf|quant"
    r"|genes|isoforms|results|abundance|salmon|kallisto|rsem|gdc|star|rna_seq|augmented|gene_counts"
    r"|avg_signal)|[._-]?ReadsPerGene|[._-]?Aligned\.(sortedByCoord|out))+$",
    re.IGNORECASE,
)
# R writes a barcode with points for dashes.
_BARCODE = re.compile(
    r"(TCGA)[-._](\w\w)[-._]([A-Z\d]{4})(?![A-Z\d])"
    r"(?:[-._](\d\d)([A-Z])?(?:[-._](\d\d)([A-Z])?(?:[-._]([A-Z\d]{4})(?:[-._](\d\d))?)?)?)?"
)

_Keys: TypeAlias = Callable[[str], list[Hashable]]
# The keys of a wanted name, and those of an offered one.
_Rule: TypeAlias = tuple[_Keys, _Keys]


def _by_key(names: Iterable[str], keys: _Keys) -> dict[Hashable, list[str]]:
    found = defaultdict(list)
    for name in names:
        for key in keys(name):
            found[key].append(name)
    return found


def _match(wanted: Iterable[str], offered: Iterable[str], rules: Sequence[_Rule]) -> dict[str, str]:
    """Pair equal names, and then those that each rule, from the strictest, leaves in no doubt."""
    left, right = set(wanted), set(offered)
    matches = {name: name for name in left & right}
    left, right = left - right, right - left
    for wanted_keys, offered_keys in rules:
        if not right or not (ours := _by_key(left, wanted_keys)):
            continue
        theirs = _by_key(right, offered_keys)
        by_wanted, by_offered = defaultdict(set), defaultdict(set)
        for key in ours.keys() & theirs.keys():
            # Two rivals are enough to show doubt, and thousands may share a key.
            for name in ours[key]:
                by_wanted[name].update(theirs[key][:2])
            for name in theirs[key]:
                by_offered[name].update(ours[key][:2])
        for name, (other, *rivals) in by_wanted.items():
            if not rivals and len(by_offered[other]) == 1:
                matches[name] = other
        left, right = left - by_wanted.keys(), right - by_offered.keys()
    return matches


# Genes.


def _caseless(name: str) -> list[Hashable]:
    """The name in any letter case, and a numeric id however the number is written."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    return [Decimal(name.replace(",", "")) if _NUMBER.fullmatch(name) else name]


def _as_r_writes(name: str) -> list[Hashable]:
    """The name after R's make.names, without an Ensembl version."""
    name = re.sub(r"[^\w.]", ".", _VERSIONED.sub(r"\1", name.strip().casefold()))
    reserved = name in ("na", "nan", "inf", "null", "true", "false")
    return [("" if re.match(r"[^\W\d_]|\.\D", name) else "x") + name + "." * reserved]


def _date_of_symbol(name: str) -> list[Hashable]:
    """The month and day that a spreadsheet would make of a gene symbol."""
    found = _SYMBOL.fullmatch(name.strip().casefold())
    return [(_MONTHS.index(found[1]) + 1, int(found[2]))] if found else []


def _date_written(name: str) -> list[Hashable]:
    """Each month and day that a name may be a spreadsheet's way of writing."""
    name = name.strip().casefold()
    if found := _DAY_MONTH.fullmatch(name):
        return [(_MONTHS.index(found[2]) + 1, int(found[1]))]
    if found := _MONTH_DAY.fullmatch(name):
        return [(_MONTHS.index(found[1]) + 1, int(found[2]))]
    if found := _ISO_DATE.fullmatch(name):
        return [(int(found[1]), int(found[2]))]
    if found := _SLASH_DATE.fullmatch(name):
        return list({(int(found[1]), int(found[2])), (int(found[2]), int(found[1]))})
    return []


def _date_numbered(name: str) -> list[Hashable]:
    """The month and day of a date that a spreadsheet wrote as its count of days."""
    if not re.fullmatch(r"[Xx]?[345]\d{4}", name):
        return []
    day = date(1899, 12, 30) + timedelta(int(name[-5:]))
    return [(day.month, day.day)]


def gene_ids(name: str) -> list[str]:
    """The ids that a compound name joins, as TP53|7157 and TP53 (7157) do, or else the name."""
    if found := _SYMBOL_AND_ID.fullmatch(name):
        return [part for part in found.groups() if part != "?"]
    if "|" not in name:
        return [name]
    parts = name.split("|")
    # GENCODE: transcript, gene, their two Havana ids, their two names, and then the length.
    if len(parts) > 6 and parts[0].startswith("ENS"):
        return [parts[0], parts[1], parts[5]]
    return parts if len(parts) == 2 and parts[0].startswith("ENS") else [name]


def _own_id(name: str) -> list[Hashable]:
    return _as_r_writes(gene_ids(name)[0])


def _any_id(name: str) -> list[Hashable]:
    return [key for part in gene_ids(name) for key in _as_r_writes(part)]


_GENE_RULES: list[_Rule] = [
    (_caseless, _caseless),
    (_as_r_writes, _as_r_writes),
    (_own_id, _own_id),
    (_any_id, _any_id),
    (_date_of_symbol, _date_written),
    (_date_written, _date_of_symbol),
    (_date_written, _date_written),
    (_date_of_symbol, _date_numbered),
]


def match_genes(wanted: Iterable[str], offered: Iterable[str]) -> dict[str, str]:
    """For each wanted gene that is offered, its offered name.

    Case, R's rewriting, Ensembl versions, joined ids and a spreadsheet's dates are seen through.

    Examples
    --------
    >>> import gemsdx
    >>> gemsdx.match_genes(["TP53"], ["MYC|4609", "TP53|7157"])
    {'TP53': 'TP53|7157'}
    """
    return _match(wanted, offered, _GENE_RULES)


def count_shared(known: Iterable[str], choices: Sequence[Collection[str]]) -> list[int]:
    """How many `known` genes each list of ids holds, in another spelling if need be."""
    names = frozenset(known)
    shared = [len(names.intersection(ids)) for ids in choices]
    if not names or any(
        2 * n > min(len(names), len(ids)) > 3 or n == len(names)
        for n, ids in zip(shared, choices, strict=True)
    ):
        return shared
    keys = {key for name in names for key in _any_id(name)}
    # Long texts are annotation, and slow to rewrite.
    short = ({name for name in ids if len(name) < 200} for ids in choices)
    return [len(keys.intersection(key for name in ids for key in _any_id(name))) for ids in short]


def best_known(known: Iterable[str], choices: Sequence[Collection[str]]) -> int:
    """The place of the first list of ids that holds the most `known` genes."""
    shared = count_shared(known, choices) if len(choices) > 1 else [0]
    return shared.index(max(shared))


def lookalikes(genes: Collection[str], others: Collection[str]) -> list[str]:
    """Those of some `others` that a loose match could take for one of the `genes`."""

    def keys(name: str) -> list[Hashable]:
        spellings = _caseless(name) + _as_r_writes(name) + _any_id(name)
        return spellings + _date_of_symbol(name) + _date_written(name)

    taken = _by_key(genes, keys) if others else {}
    return [name for name in others if any(key in taken for key in keys(name))]


# Samples.


def sample_of_file(name: str) -> str:
    """The sample in a file's name: S1 for bam/S1.genes.results, and '' for quant.sf."""
    return _ENDINGS.sub("", re.split(r"[/\\]", name)[-1][:300])


def _bare_sample(name: str) -> list[Hashable]:
    """An id without what R, a spreadsheet or a file name adds to it."""
    plain = re.sub(r"[\W_]", ".", sample_of_file(name) or name).casefold()
    return [re.sub(r"^0+(?=\d+$)", "", re.sub(r"^x(?=\d)", "", plain))]


def match_samples(wanted: Iterable[str], offered: Iterable[str]) -> dict[str, str]:
    """For each wanted sample that is offered, its offered id."""
    return _match(wanted, offered, [(_bare_sample, _bare_sample)])


def barcode(sample: str) -> tuple[str, ...]:
    """The parts of a TCGA barcode: patient, sample type, vial and so on. Empty for another id."""
    found = _BARCODE.search(sample.upper())
    if not found:
        return ()
    return ("-".join(found.groups()[:3]), *filter(None, found.groups()[3:]))


def patient_of(sample: str) -> str:
    """The patient that a barcode names, or else the id itself."""
    return next(iter(barcode(sample)), sample)


# Labels.


def label_key(label: object) -> str:
    """What the spellings of one label share: case, spaces, a last point and 1.0 for 1 aside."""
    plain = "".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", plain)


def match_labels(wanted: Iterable[object], offered: Iterable[object]) -> dict[str, int]:
    """For each wanted label that is offered, as text, its place. Spellings may share a place."""
    exact = {str(label): place for place, label in enumerate(offered)}
    near = _by_key(exact, lambda label: [label_key(label)])
    found = {}
    for label in map(str, wanted):
        spellings = [label] if label in exact else near.get(label_key(label), [])
        if len(spellings) == 1:
            found[label] = exact[spellings[0]]
    return found


def split_lists(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """Names that were typed as 'age,stage'. One that is known with its comma stays whole."""
    names = list(names)
    if not any("," in name for name in names):
        return names
    whole = {label_key(name) for name in known if "," in name}
    parts = ([name] if label_key(name) in whole else name.split(",") for name in names)
    return [part.strip() for each in parts for part in each if part.strip()]
