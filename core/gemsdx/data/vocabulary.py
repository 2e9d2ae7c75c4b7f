"""What the names and cells of researchers' tables mean."""

from __future__ import annotations

import contextlib
import enum
import fnmatch
import functools
import itertools
import math
import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from gemsdx.arrays import Floats, Labels
from gemsdx.data.names import split_lists


class Role(enum.Enum):
    """What a row or column is, to judge by its name."""

    SAMPLE_ID = enum.auto()
    GENE_ID = enum.auto()
    ID = enum.auto()
    PATIENT = enum.auto()
    DIAGNOSIS = enum.auto()
    GROUPING = enum.auto()  # may be the diagnosis, but is not taken for it unasked
    SPLIT = enum.auto()
    CLINICAL = enum.auto()
    ANNOTATION = enum.auto()
    TOTAL = enum.auto()


NEVER_GENES = (Role.SAMPLE_ID, Role.ID, Role.PATIENT, Role.DIAGNOSIS, Role.SPLIT)

_ID = "(ids?|names?|no|nr|num|number|code|barcode|identifier)"
# Whole names only, without case or punctuation: AGER, STAG1, OS9, SET and IDS are genes.
_NAMES = {
    Role.SAMPLE_ID: f"(samples?|specimen|tumou?rsample){_ID}?|barcode|geoaccession|obsnames"
    f"|(array|cell|run|library|chip){_ID}",
    Role.GENE_ID: f"(genes?|probes?|probeset|features?|transcript){_ID}?|idref|ensgene|varnames"
    "|(gene|hugo|hgnc|mgi)?symbols?|(ensembl|entrez|ncbi)(gene)?(id)?|trackingid|targetid"
    "|geneaccession(no|number)?|(majority)?proteinids?|mirna(id|name)?|externalgenename",
    Role.ID: f"(?!(ids|num)$){_ID}|index|rownames?|rowid|unnamed0|indexlevel0|accession",
    Role.PATIENT: f"(patient|subject|donor|individual|participant|person|animal|mouse){_ID}?"
    f"|(case|casesubmitter|pat|pt|u?subj){_ID}|bcrpatientbarcode|mrn",
    Role.DIAGNOSIS: "(true)?(class|label|diagnosis|target)(es|s|label|id|code|name)?|diagnoses"
    "|dx|y|phenotype|subtype|disease(state)?|condition",
    Role.GROUPING: "(tumou?r|cancer|sample|cell|tissue)?(type|class|group)|outcome|category|truth"
    "|nodes?|size",
    Role.SPLIT: "(cv|data|traintest)?(split|fold|partition)(id)?|traintest|is(train|test)",
    Role.ANNOTATION: "(gene|probe|transcript)?(description|title|(bio)?type|annotation)|units?"
    "|(gene|tx|transcript|exon|eff|effective|merged)?(length|width|start|end|stop)(bp|pos|position)?"
    "|chr|chrom|chromosome(name)?|seqnames?|strand|position|locus(id|link)?|cytoband"
    "|gc(content|percent)?|g?weight|gorder|unigene(id)?|refseq(id)?|gbacc|(clone|image)id"
    "|basemean|aveexpr|log2?(fc|foldchange)|(adj)?[pq]val(ue)?|padj|fdr"
    "|.*(detectionpval(ue)?|abscall).*",
    Role.TOTAL: "(grand|row|column)?(totals?|sum|mean|average|avg|median)|total(counts?|reads)"
    "|std?dev|standarddeviation|variance",
}
_NAME = re.compile("|".join(f"(?P<{role.name}>{names})" for role, names in _NAMES.items()))
_CLINICAL = frozenset(
    """age batch stage grade survival surv sex gender time event status death dead alive vital
    censor censored followup relapse recurrence metastasis response responder treatment therapy
    chemotherapy dose bmi weight height smoking smoker race ethnicity days months years year date
    plate lane site center centre hospital cohort purity cellularity gleason ecog tumor tumour
    cancer diagnosis outcome replicate eweight class label subtype phenotype target group split
    fold patient subject donor size node nodes score value futime fustat""".split()  # noqa: SIM905
)
# Abbreviations count only where they begin a name, as in OS_MONTHS. EFS is left out: it is a gene.
_ENDPOINTS = frozenset({"os", "pfs", "dfs", "dss", "rfs", "dmfs", "pfi"})
# The commonest ids, which need no slower look.
_ACCESSION = re.compile(r"(ENS[A-Z]*|ILMN_|cg)?\d[\d.]*|[\w./-]+_[as]t")
_WORDS = re.compile(r"[A-Z]*[a-z]+\d*|[A-Z]+\d*|\d+")
_PUNCTUATION = re.compile(r"[\W_]+")
_REMARK = re.compile(r"\s*[(\[](k?bp?|nt|%|n ?= ?\d+|ncbi|entrez|ensembl|hgnc)[)\]]$", re.I)
_PATIENT_WORDS = frozenset(
    {"patient", "patients", "subject", "subj", "donor", "individual", "participant", "case", "pid"}
)
_NUMBERED_THINGS = tuple(
    """study lab record tube slide plate batch visit model sequencing file site exp experiment
    biopsy block aliquot family pair user person row obs unique internal""".split()  # noqa: SIM905
)
_BATCH_WORDS = frozenset(
    """plate site run lane flowcell chip slide lab laboratory center centre hospital institution
    instrument sequencer scanner operator kit lot cartridge platform""".split()  # noqa: SIM905
)
_ANATOMY = frozenset(
    """tumor tumour primary anatomic anatomical biopsy metastasis metastatic disease tissue body
    resection relapse recurrence""".split()  # noqa: SIM905
)

# What R, pandas and people call a column of row numbers, however often the table was saved.
COUNTER = re.compile(r"|#|[Rr]ow|V1|X(\.\d+)?|\.\.\.\d+|Unnamed: \d+(\.\d+)?|level_\d")
ENDS_IN_ID = re.compile(r".*([\W_](?i:id|no\.?|nr|num|number)|[a-z]I[dD]|\s#)")

GENE_LIKE = re.compile(
    r"ENS[A-Z]*[GT]\d{6}|.*_[as]t$|ILMN_\d|[NX][MR]_\d|A_\d+_P\d|AFFX|__no_feature|cg\d{8}|hsa-|gene_?\d+$"
    r"|(TP53|ACTB|GAPDH|EGFR|MYC|BRCA[12]|ESR1|ERBB2|PTEN|KRAS|A1BG|A2M)$"
    r"|(?-i:[A-Z][A-Z\d.-]+)(\|| \()\d{3,}\)?$"
    r"|(RP[LS]|ZNF|SLC|KRT|CD|IL|COL|MMP|LINC|LOC|CYP)\d+[A-Z]?\d*$",
    re.IGNORECASE,
)
SAMPLE_LIKE = re.compile(
    r"GSM\d|[SED]R[RSX]\d{5}|TCGA[-.]|GTEX[-.]|(sample|patient)\W?_?\d|.*\.(bam|cel)(\.gz)?$",
    re.IGNORECASE,
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
DATE_LIKE = re.compile(
    rf"\d{{4}}-\d\d-\d\d.*|\d\d?[-/. ]{_MONTH}([-/. ]\d+)?|{_MONTH}-\d\d|\d\d?[/.]\d\d?[/.]\d{{4}}",
    re.IGNORECASE,
)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
# Digits with marks that `number` does not accept: 1,234.5 or (4) or <0.1 or 12%.
NUMBER_LIKE = re.compile(r"[-+(<>~=≤≥ ]*\d[\d.,' \xa0\u202f]*([eE][-+]?\d+)?[-)%*]?")

# "None" and "Unknown" are not here, since either can be a diagnosis.
NO_LABEL = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", "-", "--", "---"}
    | {".", "'--"}
)
# How TCGA, GDC and cBioPortal say that nobody knows.
_PLACEHOLDER = re.compile(
    r"\[(not[ _].*|unknown|discrepancy|pending|completed)\]"
    r"|missing|no[ _](data|information)|n\.a\.?"
    r"|not[ _]?(available|applicable|reported|evaluated|specified|provided|collected|recorded"
    r"|assessed|performed|done|known|allowed to collect)",
    re.IGNORECASE,
)
_NO_VALUE = frozenset({word.lower() for word in NO_LABEL} | {"none", "-nan"})
# The letters that begin neither a number (inf, nan) nor a missing value (NA, null, none).
_WORD_STARTS = frozenset(string.ascii_letters) - set("iInN")


def key(name: str) -> str:
    """A name without its case and punctuation."""
    return _PUNCTUATION.sub("", name).casefold()


def tidy(cell: str) -> str:
    """A cell without its padding, and with each accent written one way."""
    return unicodedata.normalize("NFC", cell.replace("\0", "").strip())


@functools.lru_cache(maxsize=1 << 17)
def role(name: str) -> Role | None:
    """The role that a name announces; None for what may be a gene or a sample."""
    if _ACCESSION.fullmatch(name) or name == "folD":  # the latter is a bacterial gene
        return None
    if match := _NAME.fullmatch(key(name)):
        return Role[str(match.lastgroup)]
    # A unit or a source, as in Length (kb), changes nothing. Total (rep1) is a sample.
    bare = _REMARK.sub("", name)
    if bare != name and role(bare) in (Role.GENE_ID, Role.ANNOTATION, Role.TOTAL):
        return role(bare)
    parts = words(name)
    # A number marks a gene's name, as in age-1, and many words mark its description.
    if not 0 < len(parts) <= 6 or (len(parts) > 1 and len(parts[0]) < 5 and parts[1].isdigit()):
        return None
    clinical = parts[0] in _ENDPOINTS or not _CLINICAL.isdisjoint(parts)
    return Role.CLINICAL if clinical else None


def words(name: str) -> list[str]:
    """The words of a name, in lower case."""
    # Short words keep their digits, which make genes of them; batch2 and class1 do not.
    return [
        (word.rstrip("0123456789") if word[:5].isalpha() else word).lower()
        for word in _WORDS.findall(name)
    ]


def is_code(name: str, values: Floats) -> bool:
    """Whether a name with no role and its values suggest serial numbers, as Lab no and Case do."""
    if not (ENDS_IN_ID.fullmatch(name) or key(name) in _PATIENT_WORDS):
        return False
    if (values[np.isfinite(values)] % 1).any():
        return False
    if not (name.isalpha() and key(name) not in _PATIENT_WORDS):
        return True
    # StudyID is a code and MyoID is a gene, whose counts do not rise with the row.
    rising = len(values) > 7 and bool((np.diff(values) >= 0).all()) and values[0] < values[-1]
    return rising or name[:-2].casefold().endswith(_NUMBERED_THINGS)


def is_batch(name: str) -> bool:
    """Whether a column's name says where or with what its samples were measured."""
    parts = {word.rstrip("0123456789") for word in words(name)}
    # A tumour's site is anatomy; TCGA's tissue source site is a hospital.
    anatomical = "source" not in parts and not parts.isdisjoint(_ANATOMY)
    return "batch" in key(name) or (not anatomical and not parts.isdisjoint(_BATCH_WORDS))


def holds_patients(name: str, cells: Sequence[object]) -> bool:
    """Whether a column that is no gene says whose samples they are.

    One that only mentions patients, as source_patient does, must also have too many different
    values to be a fact about them.
    """
    if role(name) is Role.PATIENT:
        return True
    parts = set(words(name))
    mentions = not parts.isdisjoint(_PATIENT_WORDS) and _CLINICAL.isdisjoint(parts - _PATIENT_WORDS)
    return mentions and len(set(cells)) > max(4, len(cells) / 10)


def where(test: Callable[[str], object], names: Iterable[str]) -> tuple[int, ...]:
    """The places of the names that pass a test, which must depend on the name alone.

    The answer is remembered, because a server reads the same header again and again.
    """
    return _where(test, tuple(names))


@functools.lru_cache(maxsize=16)
def _where(test: Callable[[str], object], names: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(itertools.compress(itertools.count(), map(test, names)))


def find(name: str, names: Iterable[str]) -> str | None:
    """The name as the file spells it: the same, or the only one that differs in case alone."""
    known = list(names)
    if name in known:
        return name
    wanted = tidy(name).casefold()
    near = {other for other in known if other.casefold() == wanted}
    return near.pop() if len(near) == 1 else None


def find_all(asked: Sequence[str], names: Iterable[str]) -> set[str]:
    """The names that an option asks for: singly, between commas, or with * for any text."""
    known = list(names) if asked else []
    found = set()
    for name in split_lists(asked, known):
        if (spelled := find(name, known)) is not None:
            found.add(spelled)
        elif "*" in name:
            found.update(fnmatch.filter(known, name))
    return found


def number(cell: str, decimal: str = ".") -> float | None:
    """A cell's value: NaN if it says that there is none, and None if it is text."""
    if cell[:1] in _WORD_STARTS:  # A failed conversion takes ten times as long.
        return None
    if decimal == "," and not is_missing(cell):
        if "." in cell:
            return None
        cell = cell.replace(",", ".")
    try:
        return None if "_" in cell else float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan if is_missing(cell) else None


def each_number(cells: list[str], decimal: str = ".") -> list[float | None]:
    """The `number` of each cell."""
    if decimal == "." and "_" not in "".join(cells):
        with contextlib.suppress(ValueError):
            return list(map(float, cells))
    return [number(cell, decimal) for cell in cells]


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers says that there is no value."""
    return cell.strip().lower() in _NO_VALUE or bool(_PLACEHOLDER.fullmatch(cell))


def is_no_label(cell: str) -> bool:
    """Whether a cell among labels says that there is none."""
    return cell in NO_LABEL or bool(_PLACEHOLDER.fullmatch(cell))


def _each_fact(cells: Sequence[str]) -> list[float | None]:
    """Facts about samples as numbers. A comma is decimal unless it may separate thousands."""
    commas = [cell for cell in cells if "," in cell]
    decimal = "," if commas and not all(map(THOUSANDS.fullmatch, commas)) else "."
    return [
        math.nan
        if is_missing(cell) or cell.lower() == "unknown"
        else number(cell, decimal if "," in cell else ".")
        for cell in cells
    ]


def numbers(cells: Sequence[str]) -> Floats | None:
    """A column of facts about samples as numbers, or None if some are text."""
    values = _each_fact(cells)
    return None if None in values else np.array(values, np.float64)


def stray_text(cells: Sequence[str]) -> int:
    """The place of the first cell that keeps a column from being `numbers`."""
    return _each_fact(cells).index(None)


def is_mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether a column is numbers, but for a few cells such as >89."""
    known = [value for value in _each_fact(cells) if value == value]
    return 5 * known.count(None) < len(known)


def are_numbers(texts: Labels) -> bool:
    """Whether texts are numbers in a notation that cannot be read with certainty."""
    first = texts[:200]
    return 2 * sum(bool(NUMBER_LIKE.fullmatch(text)) for text in first) > len(first)


def counts_up(cells: Sequence[str]) -> bool:
    """Whether cells only number their rows, from 0 or 1."""
    start = int(cells[0]) if cells and cells[0] in ("0", "1") else None
    return start is not None and all(cell == str(i) for i, cell in enumerate(cells, start))


def count(n: int, noun: str) -> str:
    """A number of things, for a message."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def spell(value: float) -> str:
    """A number as a label: 1 and not 1.0."""
    return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
