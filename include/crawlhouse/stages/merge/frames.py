"""Gives each frameset the text, the markdown and the chunks of its frames, whichever batch fetched them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import chain

from crawlhouse.config.extract import ChunkSettings
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.rows import from_arrow, to_arrow
from crawlhouse.lake.views import load_rows
from crawlhouse.parsing.document import describe_text
from crawlhouse.parsing.text.chunks import chunks_of, excerpts_of
from crawlhouse.parsing.text.passages import passages_in
from crawlhouse.system.columns import stored_fields
from crawlhouse.tables import DOCUMENTS, DocumentRow


def join_frames(engine: Engine, crawl: Crawl, chunks: ChunkSettings | None) -> None:
    """Takes the view `extracted`, and gives staged_documents: the same rows, with framesets filled in."""
    documents, with_frames = "FROM extracted", "extracted WHERE len(frames) > 0 AND text IS NOT NULL"
    if engine.count(with_frames):
        framesets = list(from_arrow(DocumentRow, engine.db.sql(f"FROM {with_frames}").to_arrow_reader()))
        engine.run("stages/merge/frames")
        load_rows(engine, crawl, DOCUMENTS, "frame_sources", "stored_frames")
        rows = engine.records("stages/merge/frame_texts")
        children = {row["url"]: row["frames"] for row in rows if row["frames"]}
        pages = {row["url"]: row for row in rows if row["text"] and not row["frames"]}
        for frameset in framesets:
            frameset.frames = list(_below(frameset.url, children, {frameset.url}))
            parts = [pages[url] for url in frameset.frames if url in pages]
            main = max(parts, key=lambda part: len(part["text"]), default={})
            frameset.language, frameset.language_confidence = main.get("language"), main.get("language_confidence")
            frameset.text = "\n\n".join(part["text"] for part in parts)
            if frameset.markdown is not None:  # a frame that was stored before `extract.markdown` was set has none
                frameset.markdown = "\n\n".join(part["markdown"] or part["text"] for part in parts)
            if chunks:  # without anchors, as a frame's ids are not the frameset's
                cut = (excerpts_of(part["text"], passages_in(part["text"], False), chunks.size) for part in parts)
                frameset.chunks = chunks_of(frameset.url, chain.from_iterable(cut))
            describe_text(frameset)
        engine.load("framesets", to_arrow(DocumentRow, framesets))
        documents += " WHERE len(frames) = 0 OR text IS NULL UNION ALL BY NAME FROM framesets"
    times = [name for name, each in stored_fields(DocumentRow).items() if each.type is datetime]  # staged as seconds
    engine.db.execute(
        "CREATE VIEW staged_documents WITH (DEFER_BINDING) AS "
        f"SELECT * REPLACE ({', '.join(f'to_timestamp({time}) AS {time}' for time in times)}) FROM ({documents})"
    )


def _below(url: str, children: Mapping[str, list[str]], seen: set[str]) -> Iterator[str]:
    """Every frame within a frameset, once, in reading order."""
    stack = children.get(url, [])[::-1]
    while stack:
        if (frame := stack.pop()) not in seen:
            seen.add(frame)
            yield frame
            stack += children.get(frame, [])[::-1]
