"""A crawl's topic, from the words and the example pages in its definition."""

from __future__ import annotations

from collections.abc import Sequence

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds import Seed
from crawlhouse.frontier.scope import Scope
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.views import load_rows
from crawlhouse.parsing.text.topic import topic_of
from crawlhouse.tables import DOCUMENTS


def example_seeds(definition: Definition, seeds: Sequence[Seed]) -> list[Seed]:
    """Example pages are fetched as seeds. One that lies outside the real seeds' scope leads nowhere."""
    if not (examples := definition.selection.examples):
        return []
    scope, taken = Scope(definition, seeds), {seed.url for seed in seeds}
    return [
        Seed(url, stay_on="prefix", max_depth=None if scope.seed_for(url, url) != url else 0)
        for url in examples
        if url not in taken
    ]


def current_topic(engine: Engine, crawl: Crawl, definition: Definition) -> dict[str, float] | None:
    """With the examples that have been stored so far. The engine has the crawl's state."""
    selection, texts = definition.selection, []
    if not selection.topic:
        return None
    if selection.examples:
        engine.run("frontier/topic_examples", examples=selection.examples)
        load_rows(engine, crawl, DOCUMENTS, "examples", "example_documents")
        texts = [
            text
            for (text,) in engine.db.sql("SELECT coalesce(text, '') FROM example_documents ORDER BY url").fetchall()
        ]
    return topic_of(selection.words, texts)
