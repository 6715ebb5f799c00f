"""Gives each frameset the text of its frames, whichever batch fetched them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import from_arrow, to_arrow
from crawlhouse.lake.views import load_rows
from crawlhouse.tables import DOCUMENTS
from crawlhouse.web.parser_tasks import Extracted, with_text


def join_frames(engine: Engine, crawl: Crawl) -> None:
    """Takes the view `extracted`, and gives `staged_documents`: the same rows, with the framesets filled in."""
    query = "FROM extracted WHERE len(frames) > 0 AND text IS NOT NULL"
    framesets = list(from_arrow(Extracted, engine.db.sql(query).to_arrow_reader()))
    if framesets:
        engine.run("stages/merge/frames")
        load_rows(engine, crawl, DOCUMENTS, "frame_sources", "stored_frames")
        rows = engine.records("stages/merge/frame_texts")
        children = {row["url"]: row["frames"] for row in rows if row["frames"]}
        pages = {row["url"]: row for row in rows if row["text"] and not row["frames"]}
        for n, frameset in enumerate(framesets):
            frames = list(_below(frameset.url, children, {frameset.url}))
            parts = [pages[url] for url in frames if url in pages]
            main = max(parts, key=lambda part: len(part["text"]), default={})
            language: dict[str, Any] = {name: main.get(name) for name in ("language", "language_confidence")}
            framesets[n] = with_text(
                replace(frameset, frames=frames, **language), "\n\n".join(p["text"] for p in parts)
            )
    engine.load("framesets", to_arrow(Extracted, framesets))
    engine.db.execute(
        "CREATE VIEW staged_documents AS "
        "FROM extracted WHERE len(frames) = 0 OR text IS NULL UNION ALL BY NAME FROM framesets"
    )


def _below(url: str, children: Mapping[str, list[str]], seen: set[str]) -> Iterator[str]:
    """Every frame within a frameset, once, in reading order."""
    stack = children.get(url, [])[::-1]
    while stack:
        if (frame := stack.pop()) not in seen:
            seen.add(frame)
            yield frame
            stack += children.get(frame, [])[::-1]
