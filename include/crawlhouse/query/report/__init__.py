"""The webmetrics report: renders a study of one crawl as a single, self-contained HTML file."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from crawlhouse.errors import UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.parsing.html.markup_faults import FAULTS
from crawlhouse.query.report.study import study
from crawlhouse.query.why import in_words
from crawlhouse.system.plurals import counted

# Control characters, and bidirectional overrides.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render_report(lake: Lake, crawl_name: str) -> str:
    if crawl_name not in (crawl.name for crawl in lake.crawls()):
        raise UserError(f"The lake {lake.location} has no crawl called {crawl_name}.")
    found = study(lake.crawl(crawl_name))
    template = _templates().get_template("report.html")
    return template.render(found.results, study=found, fault_meanings=FAULTS, written=datetime.now(UTC))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number="{:,}".format, counted=counted, size=_size, share=_share, clip=_clip, point=_point, in_words=in_words
    )
    return templates


def _size(count: int | None) -> str:
    if count is None:
        return "unknown"
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale * 0.99995:
            return f"{count / scale:,.1f} {unit}"
    return f"{count} B"


def _share(part: int, whole: int) -> str:
    """Only none rounds to 0, and only all to 100."""
    if part in (0, whole):
        return "100%" if part else "0%"
    percent = 100 * part / whole
    return "<0.1%" if percent < 0.1 else ">99.9%" if percent > 99.9 else f"{percent:.1f}%"


def _clip(text: str, most: int = 140) -> str:
    """Crawled text, without its middle if it is long: URLs and host names differ at both ends."""
    text = _UNPRINTABLE.sub(" ", text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def _point(at: complex) -> str:
    return f"{at.real:.1f} {at.imag:.1f}"
