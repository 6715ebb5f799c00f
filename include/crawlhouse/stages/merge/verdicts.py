"""Decides what each visit means for its page: added, changed, removed or the same."""

from __future__ import annotations

from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.views import load_rows
from crawlhouse.stages.merge.rereading import reread_earlier_bodies
from crawlhouse.system.sandbox import Sandbox
from crawlhouse.tables import DOCUMENTS

REDIRECTS_UNTIL_MOVED = 3  # visits in a row, for a redirect that calls itself temporary
_OF_A_VERSION = (
    "hash_metadata(title, description, canonical, published_at, headline, author) AS metadata_hash",
    "hash_details(text, markdown, modified_at, chunks) AS details_hash",
    "struct_pack(warc_filename, warc_record_offset, warc_record_length) AS body",
)


def judge_visits(engine: Engine, batch: BatchContext, functions: str, warm: Sandbox | None) -> None:
    """Gives the table `verdicts`."""
    with_text = batch.definition.extract.text
    engine.run("stages/merge/latest")
    load_rows(engine, batch.crawl, DOCUMENTS, "wanted_versions", "stored_versions", columns=_OF_A_VERSION)
    engine.run("stages/merge/differences", with_text=with_text, max_redirects=REDIRECTS_UNTIL_MOVED)
    reread_earlier_bodies(engine, batch, functions, warm)
    engine.run("stages/merge/verdicts", with_text=with_text)
