"""The templates of every self-contained page. One that extends `page.html.jinja` gets its style."""

from __future__ import annotations

import math
from functools import cache
from typing import Any
from urllib.parse import quote

import jinja2

import gemsdx
from gemsdx.errors import listed


def fill(package: str, template: str, /, **values: Any) -> str:
    """Render a template that lies in a package. Every value is escaped, except a `Plot`."""
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> jinja2.Environment:
    places = [(package, ""), ("gemsdx.report", "templates")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(*place) for place in places]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["version"] = gemsdx.__version__
    environment.filters.update(
        ncbi=lambda gene: f"https://www.ncbi.nlm.nih.gov/gene/?term={quote(str(gene), safe='')}",
        thousands="{:,}".format,
        percent=lambda share: f"{share:.1%}" if math.isfinite(share) else "",
        fixed=lambda value: f"{value:.3f}" if math.isfinite(value) else "",
        probability=_probability,
        listed=listed,
    )
    return environment


def _probability(share: float) -> str:
    """No cohort is large enough to warrant certainty."""
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else f"{share:.1%}"
