"""Requests a purge, or shows what one would erase. stages/amend/purge.py does the erasing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from crawlhouse.errors import UserError
from crawlhouse.lake.head import Head, Purge, stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import digest_of
from crawlhouse.lake.state_files import attach_state
from crawlhouse.query.page import MAX_ROWS, TruncatedList
from crawlhouse.query.typed_urls import Doubt, doubt_about, similar_url, url_in
from crawlhouse.stages.amend.erasure import purge_views
from crawlhouse.stages.amend.purge import finish_purge, folders_of
from crawlhouse.urls import ALL_PARAMETERS, ParameterRules, path_of, site_of, typed_host, typed_url

Level = Literal["url", "host", "site"]


@dataclass(frozen=True)
class Target:
    level: Level
    name: str

    @classmethod
    def typed(cls, level: Level, given: str, crawl: Crawl) -> Target:
        """Normalises what the user typed. Input that could erase more than was meant is refused."""
        if level == "url":
            if "#" not in (name := url_in(crawl, given)) and "#" in typed_url(given, ALL_PARAMETERS):
                raise UserError(f"{crawl.name} has no page for the route in {given!r}. To purge {name}, give that URL.")
            return cls(level, name)
        host, url = typed_host(given), typed_url(given, ParameterRules(routes=True))
        if path_of(url) != "/" or "#" in url:
            raise UserError(f"{given!r} names a page. Purge it as a URL, or give the {level} alone.")
        if level == "site" and site_of(host) != host:
            raise UserError(f"{host} is a host of the site {site_of(host)}. Purge it as a host, or name the site.")
        return cls(level, host)

    def is_named_by(self, rule: Purge) -> bool:
        return (rule.level, rule.digest) == (self.level, digest_of(self.name))

    def rule(self, head: Head) -> Purge:
        return Purge(level=self.level, digest=digest_of(self.name), after_batch=head.last_batch)


@dataclass(frozen=True)
class PurgePreview:
    """What a purge would erase."""

    counts: dict[str, int]
    examples: list[str]
    copies: TruncatedList[str]  # live pages with the same text, which stay
    was_purged: bool
    doubt: Doubt | None


def preview_purge(crawl: Crawl, target: Target) -> PurgePreview:
    """The dry run. It writes nothing."""
    head = crawl.log.read()
    with purge_views(crawl, head.but(purges=[target.rule(head)])) as engine:
        attach_state(engine, {crawl: head})
        engine.run("operations/purge_target", name=target.name)
        (counts,) = engine.records("operations/purge_preview")
        rows = engine.records("operations/purge_copies", limit=MAX_ROWS) if counts["documents"] else []
    examples, was_purged = counts.pop("examples") or [], any(map(target.is_named_by, head.purges))
    copies = TruncatedList([row["url"] for row in rows], rows[0]["total"] if rows else 0)
    doubt = None if was_purged or counts["documents"] or counts["fetches"] else _doubt(crawl, target, counts)
    return PurgePreview(counts, examples, copies, was_purged, doubt)


def _doubt(crawl: Crawl, target: Target, counts: dict[str, int]) -> Doubt | None:
    """For a target of which nothing has been fetched."""
    if target.level != "url":
        doubt = doubt_about(crawl, target.name, or_site=target.level == "site")
        if doubt and doubt.nearest and target.level == "site":
            return Doubt(f"{crawl.name} has no site {target.name}.", site_of(doubt.nearest))
        return doubt
    nearest = similar_url(crawl, target.name)
    return (
        Doubt(f"{crawl.name} has stored nothing of {target.name}.", nearest)
        if nearest or not counts["known_urls"]
        else None
    )


def purge(crawl: Crawl, target: Target, *, author: str) -> None:
    """Raises `Busy` or `Quarantined` while a batch is open. After any failure, it can be called again.

    A target that has been purged before is looked for again, in every WARC file too.
    """

    def record(head: Head) -> Head:
        if head.deleting:
            raise UserError(f"{crawl.name} is being deleted. Finish that with `crawlhouse purge --everything`.")
        if not head.is_purge_done:
            return head
        if head.definition is None:
            raise UserError(f"The crawl {crawl.name} has stored nothing yet.")
        stored_definition(head.definition)  # a definition that cannot be read is refused before anything is recorded
        head.require_idle(crawl.name)
        earlier = next(filter(target.is_named_by, head.purges), None)
        rule = earlier.but(step="announced", is_repeat=True) if earlier else target.rule(head)
        rules = [*(each for each in head.purges if each != earlier), rule]
        # The new version voids any plan under way. The ranks name the pages, so they go whole, to be computed anew.
        return head.with_deltas({}).but(purges=rules, ranks=None, cashed_at=0)

    while True:
        newest = crawl.log.update("purge", record, author=author).purges[-1]  # or an earlier one, which goes first
        finish_purge(crawl)
        if target.is_named_by(newest):
            return


def crawl_size(crawl: Crawl) -> dict[str, int]:
    """The dry run of deleting the whole crawl."""
    sizes = [file.size for folder in folders_of(crawl) for file in crawl.store.files(folder)]
    return {"files": len(sizes), "bytes": sum(sizes)}
