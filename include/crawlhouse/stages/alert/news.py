"""Reads what there is to tell of: a batch's changes, and the hosts in trouble."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from crawlhouse.config.alerts import AlertRule
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged, digest_of
from crawlhouse.lake.reader import TableReader
from crawlhouse.lake.state_files import attach_state
from crawlhouse.stages.alert.outbox import Trouble
from crawlhouse.tables import BATCHES, CHANGES

_RULES = TypeAdapter(list[AlertRule])


@dataclass(frozen=True)
class PageNews:
    url: str
    change: str
    reason: str
    document_id: str | None


@dataclass(frozen=True)
class HostTrouble:
    host: str
    kind: Trouble
    detail: str | None
    is_certain: bool  # enough to start a trouble, and not only to let one last

    @property
    def key(self) -> str:
        return f"{self.kind} {digest_of(self.host)}"


class NewsReader:
    """Shows the crawl as it was when the reader was made, without what has been purged."""

    def __init__(self, engine: Engine, crawl: Crawl) -> None:
        self._engine, self._crawl, self._tables = engine, crawl, TableReader(engine, crawl)
        self.head = self._tables.head
        self._purged = Purged(self.head.purges)

    def rules_after(self, batch: int) -> dict[int, list[AlertRule]]:
        """Each later batch's own rules. A new rule is in no earlier batch, so it replays nothing."""
        self._tables.attach(BATCHES, batches=range(batch + 1, self.head.last_published + 1))
        rows = self._engine.records("stages/alert/rules")
        return {row["batch"]: _RULES.validate_json(row["rules"], extra="ignore") for row in rows}

    def pages(self, batch: int, rule: AlertRule) -> Iterator[PageNews]:
        if set(rule.when) == {"trouble"}:
            return
        self._tables.attach(CHANGES, batches=range(batch, batch + 1))
        for rows in self._engine.batches("stages/alert/events"):
            for row in rows.to_pylist():
                if row["change"] in rule.when and rule.covers(row["url"]) and row["url"] not in self._purged:
                    yield PageNews(**row)

    def versions(self, batch: int, pages: list[PageNews]) -> Iterator[list[dict[str, Any] | None]]:
        """For each page in turn, the version before that batch's if it was changed, and the version that it brought."""
        earlier = {}
        if urls := [page.url for page in pages if page.change == "changed"]:
            self._tables.attach(CHANGES, batches=range(1, batch))
            earlier = {row.pop("url"): row for row in self._engine.records("stages/alert/earlier_versions", urls=urls)}
        for page in pages:
            old = self._tables.document(**earlier[page.url]) if page.url in earlier else None
            yield [old, self._tables.document(batch, page.document_id) if page.document_id else None]

    @cached_property
    def troubles(self) -> list[HostTrouble]:
        attach_state(self._engine, {self._crawl: self.head})
        self._engine.run("lake/views/frontier")
        self._engine.run("stages/alert/troubles")
        rows = self._engine.db.sql("FROM troubles ORDER BY host, kind").fetchall()
        return [HostTrouble(*row) for row in rows if row[0] not in self._purged]

    def troubles_for(self, rule: AlertRule) -> list[HostTrouble]:
        if not self.troubles:
            return []
        covered: set[str] = set()
        pages = "FROM troubled_pages" if rule.urls else "SELECT DISTINCT host, '' FROM troubled_pages"
        for rows in self._engine.db.sql(pages).to_arrow_reader(10_000):
            pairs = zip(*rows.to_pydict().values(), strict=True)
            covered.update(host for host, url in pairs if host not in covered and rule.covers(url))
        return [trouble for trouble in self.troubles if trouble.host in covered]

    def host_names(self, digests: set[str]) -> dict[str, str]:
        """The hosts with these hashes. One that has been purged is left out."""
        _ = self.troubles  # attaches the state
        hosts = self._engine.db.sql(
            "SELECT host FROM state_hosts WHERE sha256(host)[:32] IN (SELECT unnest(?))", params=[sorted(digests)]
        )
        return {digest_of(host): host for (host,) in hosts.fetchall() if host not in self._purged}
