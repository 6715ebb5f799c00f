"""Trafilatura's two jobs: a vote where the model is unsure, and the whole choice for `extract.method: trafilatura`."""

import re
from functools import cache
from typing import Any

import numpy as np
import turbohtml
from turbohtml import Element

from crawlhouse.parsing.html.blocks.markup import LINE_START, VERBATIM
from crawlhouse.parsing.html.content.arrays import Array
from crawlhouse.parsing.html.content.outline import Outline
from crawlhouse.system.sandbox_child import loading

# Trafilatura's time grows faster than the page, so a larger page gets no vote.
_MAX_BOXES = 5000
_MAX_LENGTH = 300_000
_VOTE_WEIGHT = 0.15
_COMPARED = slice(60)
_MIN_COMPARED = 20  # a shorter text may be found by accident
_NO_LETTERS = re.compile(r"\W+")


def can_vote(outline: Outline) -> bool:
    return bool(len(outline.parent) <= _MAX_BOXES and outline.length.sum() <= _MAX_LENGTH)


def with_vote(outline: Outline, chances: Array, body: Element) -> Array:
    extracted = _trafilatura().bare_extraction(_html_of(body), fast=True)
    if extracted is None:
        return chances
    found = _NO_LETTERS.sub("", "".join([*extracted.body.itertext(), extracted.comments or ""]))
    starts = [_NO_LETTERS.sub("", words)[_COMPARED] for words in outline.words]
    votes = [start in found if len(start) >= _MIN_COMPARED else own for start, own in zip(starts, chances, strict=True)]
    return (1 - _VOTE_WEIGHT) * chances + _VOTE_WEIGHT * np.array(votes)


def extracted_by_trafilatura(body: Element) -> Element | None:
    options = dict.fromkeys(("include_formatting", "include_links", "include_images"), True)
    html = _trafilatura().extract(_html_of(body), output_format="html", **options)
    return turbohtml.parse(html, positions=False).find("body") if html else None


def _html_of(body: Element) -> str:
    html = body.html.replace(f"<{LINE_START}></{LINE_START}>", " ")
    return "<html>" + html.replace(f"<{VERBATIM}>", "").replace(f"</{VERBATIM}>", "") + "</html>"


@cache
def _trafilatura() -> Any:
    with loading():
        import trafilatura
    return trafilatura
