"""The options that say what to do with the data: a study's settings, and whom its model is for."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gemsdx.engine.study import Design, Study
from gemsdx.errors import GemsError, setting
from gemsdx_app.options import Options
from gemsdx_app.wording import flags

if TYPE_CHECKING:
    from gemsdx.data.dataset import Dataset
    from gemsdx.engine.plan import Plan

# Where a setting's type does not say what it takes.
_PLACEHOLDERS = {
    "genes": "FILE",
    "include": "GENE",
    "housekeeping": "GENE",
    "positive": "CLASS",
    "horizons": "TIME",
}
_BY_TYPE = {"integer": "N", "number": "FRACTION", "string": "NAME", "array": "NAME"}

# The JSON schema of each setting, with the design's beside the others.
SCHEMAS: dict[str, dict[str, Any]] = {
    name: schema
    for model in (Design, Study)
    for name, schema in model.model_json_schema()["properties"].items()
    if name not in ("design", "preset")
}


def _forms(schema: dict[str, Any]) -> list[dict[str, Any]]:
    return [each for each in schema.get("anyOf", [schema]) if each["type"] != "null"]


def choices(schema: dict[str, Any]) -> list[str]:
    """The words that a setting takes."""
    lists = (form.get("enum", [form.get("const")]) for form in _forms(schema))
    return [word for words in lists for word in words if word]


def _option(name: str, schema: dict[str, Any]) -> tuple[Any, str, str]:
    """Every value is taken as text, for the study to check."""
    types = [form["type"] for form in _forms(schema) if not choices(form)]
    takes = _PLACEHOLDERS.get(name) or "|".join(
        [*map(_BY_TYPE.__getitem__, types), *choices(schema)]
    )
    return list[str] if "array" in types and takes != "FILE" else str, takes, schema["description"]


SETTINGS: Options = {name: _option(name, schema) for name, schema in SCHEMAS.items()}
EXTRAS: Options = {
    "gene_sets": (list[str], "FILE", "Gene sets, as GMT, to test for enrichment."),
    "genes_of": (str, "FILE", "Train only on genes that this table has too."),
    "site": (str, "FILE", "Build for the lab of these diagnosed samples."),
    "site_labels": (str, "FILE", "Those samples' diagnoses, if their table lacks them."),
    "site_merge_classes": (list[str], "NEW=A,B", "Give their classes a training class's name."),
}


def overridden(study: Study, given: Mapping[str, Any], *, paths: bool) -> Study:
    """The study with the `SETTINGS` and gene sets that were given. Commas divide a list too.

    Files that the study itself names are read only if `paths` allows it, which a server must not.
    """
    from gemsdx.engine.gene_sets import with_gene_sets

    changes = {name: given[name] for name in SETTINGS if name in given}
    for name, value in changes.items():
        if isinstance(value, list):
            changes[name] = [item.strip() for each in value for item in each.split(",") if item]
    if "genes" in changes:
        from gemsdx.readers.lists import read_gene_list

        changes["genes"] = read_gene_list(changes["genes"])
    return with_gene_sets(study.replace(**changes), given.get("gene_sets"), paths=paths)


def make_plan(data: Dataset, study: Study, given: Mapping[str, Any]) -> Plan:
    """The plan for the platform or the lab that the `EXTRAS` name, if any."""
    from gemsdx.analyses import platforms

    site, labels, merges = map(given.get, ("site", "site_labels", "site_merge_classes"))
    if not site and (labels or merges):
        raise GemsError(f"Name the reference samples' table with {setting('site')}.")
    reference = platforms.read_reference(site, data, labels, merges or ()) if site else None
    return platforms.plan(data, study, reference, given.get("genes_of"))


def command_line(data: Dataset, given: Mapping[str, Any]) -> str:
    """The command that repeats a run, naming the target even if it was found unasked."""
    source = data.provenance
    found = {} if given.keys() & {"class_pattern", "time"} else {"target": source.target}
    return shlex.join(["gems", "run", *source.paths, *flags({**found, **given})])
