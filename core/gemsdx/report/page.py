"""The templates of every self-contained page. One that extends `page.html.jinja` gets its style."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from gemsdx.errors import Remedy, listed, parts
from gemsdx.report.plotting.labels import abbreviated, fixed
from gemsdx.version import __version__

_NOT_YET_STORED = '<p class="quiet" id="stored"></p>'
_SECTION = Markup('<section id="{}"><h2>{}</h2>\n{}</section>\n')
_FAILED = Markup('<p class="warning failed">This section could not be made. {}: {}</p>')


def fill(package: str, template: str, /, **values: Any) -> str:
    """Render a template that lies in a package. Every value is escaped, except a `Plot`."""
    return _environment(package).get_template(template).render(values)


def stamped(page: str, run_id: str, model: str | None = None, note: str | None = None) -> str:
    """A report with what was not known until it was stored."""
    line = Markup("Run <code>{}</code>").format(run_id)
    if model:
        line = Markup("Model <b>{}</b> · {}").format(model, line)
    stamp = Markup('<p class="quiet" id="stored">{}</p>').format(line)
    if note:
        stamp += Markup('\n<p id="note">{}</p>').format(note)
    return page.replace(_NOT_YET_STORED, str(stamp), 1)


class Sections:
    """A page's sections, each made by a call from its template. `titles` lists those so far."""

    def __init__(self) -> None:
        self.titles: dict[str, str] = {}

    def __call__(self, key: str, title: str, caller: Callable[[], str]) -> Markup:
        """A section, or the reason why it failed: one failure must not cost the others."""
        self.titles[key] = title
        try:
            body = caller()
        except Exception as error:
            body = _FAILED.format(type(error).__name__, error)
        return _SECTION.format(key, title, body)


def worded(message: str) -> str:
    """A message for a reader who may have used the browser, the command line or Python."""
    return "".join(each if isinstance(each, str) else _said(each) for each in parts(message))


def _said(remedy: Remedy) -> str:
    words = remedy.name.replace("_", " ")
    alone = remedy.value is None or remedy.value is True
    return f"“{words}”" if alone else f"“{words}: {remedy.value}”"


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
    environment.globals["version"] = __version__
    environment.filters.update(
        ncbi=lambda gene: f"https://www.ncbi.nlm.nih.gov/gene/?term={quote(str(gene), safe='')}",
        thousands="{:,}".format,
        percent=lambda share: f"{share:.1%}" if fixed(share) else "",
        fixed=fixed,
        abbreviated=abbreviated,
        probability=probability,
        listed=listed,
        worded=worded,
    )
    return environment


def probability(share: float) -> str:
    """No cohort is large enough to warrant certainty."""
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else f"{share:.1%}"
