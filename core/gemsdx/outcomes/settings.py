"""The settings of a study that belong to one outcome."""

from __future__ import annotations

from gemsdx.engine.study import Study
from gemsdx.errors import GemsError, setting

_OWNERS = {
    "positive": "classes",
    "sensitivity": "classes",
    "prevalence": "classes",
    "horizons": "survival",
}


def refuse_others(study: Study, outcome: str) -> None:
    """A setting that would have no effect on this outcome is a mistake."""
    for name, owner in _OWNERS.items():
        if owner != outcome and getattr(study, name):
            raise GemsError(
                f"{setting(name)} is for {owner}, and the outcome here is {outcome}. Leave it out."
            )
