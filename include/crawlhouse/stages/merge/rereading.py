"""Tells a site's change from one that an upgrade or a new definition makes, by comparing like with like.

A page whose last body was read by another recipe has that body read again by today's. That happens once for a page,
and only if both its bytes and its row differ.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.rows import from_arrow, to_arrow
from crawlhouse.lake.stores import Store
from crawlhouse.parsing.text.minhash import similarity
from crawlhouse.stages.extract.extractor import SiteOptions
from crawlhouse.stages.extract.records import RecordReader
from crawlhouse.stages.merge.duplicates import NEAR
from crawlhouse.system.columns import Hash
from crawlhouse.system.hardware import cores
from crawlhouse.system.sandbox import ParseFailure, Sandbox, sandbox_for
from crawlhouse.web.parser_tasks import reread_record

_DOWNLOADS = 16  # threads beyond the parsers', which wait for a remote store


@dataclass(slots=True)
class EarlierBody:
    url: str
    warc_filename: str
    warc_record_offset: int
    warc_record_length: int
    new_format: str | None
    new_recipe: str
    new_signature: list[Hash]


@dataclass(slots=True)
class Rereading:
    """What a page's earlier body gives today."""

    url: str
    text_hash: str | None
    word_count: int | None
    is_near: bool  # its text is a near duplicate of the new body's
    fingerprint: Hash | None
    content_digest: str | None
    title: str | None
    description: str | None
    canonical: str | None
    published_at: datetime | None
    headline: str | None
    author: str | None
    data_hash: str | None
    filled_fields: list[str]


def reread_earlier_bodies(engine: Engine, batch: BatchContext, functions: str, warm: Sandbox | None) -> None:
    """Takes `differences`, and gives `rereadings`. A body that is lost or cannot be read has no row there."""
    rereadings: list[Rereading] = []
    with (
        sandbox_for(warm, cores(), batch.definition.extract.timeout) as sandbox,
        ThreadPoolExecutor(cores() + _DOWNLOADS, "reread") as threads,
    ):
        for rows in engine.batches("stages/merge/earlier_bodies"):
            records = RecordReader(batch.definition, functions, sandbox)
            reread = partial(_reread, batch.store, SiteOptions(batch.definition), records, sandbox)
            rereadings += filter(None, threads.map(reread, from_arrow(EarlierBody, [rows])))
    engine.load("rereadings", to_arrow(Rereading, rereadings))


def _reread(
    store: Store, options: SiteOptions, records: RecordReader, sandbox: Sandbox, body: EarlierBody
) -> Rereading | None:
    record = store.get_range(body.warc_filename, body.warc_record_offset, body.warc_record_length)
    if record is None:
        return None
    try:
        row, fingerprint, digest = sandbox.call(reread_record, record, options.for_url(body.url))
    except ParseFailure:
        return None
    records.add_to(row, body.new_format, record)
    if row.recipe != body.new_recipe:  # another release extracted this batch, so the two are still not alike
        return None
    return Rereading(
        url=body.url,
        text_hash=row.text_hash,
        word_count=row.word_count,
        is_near=bool(row.signature and body.new_signature) and similarity(row.signature, body.new_signature) >= NEAR,
        fingerprint=fingerprint,
        content_digest=digest,
        title=row.title,
        description=row.description,
        canonical=row.canonical,
        published_at=row.published_at,
        headline=row.headline,
        author=row.author,
        data_hash=row.data_hash,
        filled_fields=row.filled_fields,
    )
