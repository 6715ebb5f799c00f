"""The records in a crawl's commit log. `Head` is the crawl's whole current state, and each entry holds one."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from crawlhouse.config.definition import Definition
from crawlhouse.errors import UPGRADE, Busy, Quarantined, Superseded, UserError, discard_hint


class Record(BaseModel):
    """Keeps the fields that it does not know, which a newer crawlhouse may have written."""

    model_config = ConfigDict(frozen=True, extra="allow")

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Owner(Record):
    """Who owns a batch or a shard: an Airflow run, or a process on some machine."""

    id: str
    dag_id: str | None = None
    run_id: str | None = None
    machine: str | None = None

    @classmethod
    def airflow(cls, dag_id: str, run_id: str) -> Owner:
        return cls(id=f"{dag_id}/{run_id}", dag_id=dag_id, run_id=run_id)

    def __str__(self) -> str:
        return f"the Airflow run {self.id}" if self.dag_id else f"a process on {str(self.machine).partition('/')[0]}"


class Ticket(Record):
    """The right to work on an open batch, which `plan` hands to the other stages."""

    crawl: str
    batch: int
    owner: Owner
    shards: int


class Files(Record):
    """The Parquet files of one write."""

    keys: list[str]
    rows: int


class Usage(Record):
    """The time, CPU and memory that one task used, and the machine that it ran on."""

    stage: str
    shard: int | None
    machine: str
    processor: str
    cores: int
    memory_bytes: int
    seconds: float
    cpu_seconds: float
    peak_memory_bytes: int


class Finding(Record):
    """The result of one quality check."""

    table: str
    check: str
    severity: Literal["error", "warning"]
    passed: bool
    detail: str


class FillRate(Record):
    """How often one field of a kind of record was filled, in the pages that a batch has read."""

    name: str
    field: str
    type: str | None
    pages: int
    records: int
    filled: int
    invalid: int  # records in which its value was not of its type
    emptied: int  # pages whose current version had it
    rate: float
    rule: str  # a hash of the rule, and of its function's file


class Staged(Record):
    """A batch's merged files, which no reader sees until they are published."""

    tables: dict[str, Files]
    state: dict[str, Files]
    warcs: list[str]
    counts: dict[str, int]
    usage: list[Usage]
    fill_rates: list[FillRate] = []
    findings: list[Finding] | None = None  # None until it has been checked


class OpenBatch(Record):
    number: int
    kind: Literal["crawl", "reextract", "purge", "import"] = "crawl"
    opened_at: float
    owner: Owner
    folder: str  # of its plan and its staged work
    shards: int
    topic: dict[str, float] | None = None  # its terms and their weights
    staged: Staged | None = None
    quarantine: str | None = None
    released: bool = False  # from quarantine or from a stopped run, so that any run may adopt it

    @property
    def has_fetches(self) -> bool:
        """Whether its visits are requests, the crawler's own or another tool's."""
        return self.kind in ("crawl", "import")

    @property
    def date(self) -> str:
        return f"{datetime.fromtimestamp(self.opened_at, UTC):%Y-%m-%d}"


class Commit(Record):
    """A batch that is part of the lake for good."""

    batch: int
    date: str
    version: int  # of the crawl's state, after this batch
    parts: dict[str, int]
    rows: dict[str, int]


class Copying(Record):
    """A commit whose files may not all be in the published tables yet."""

    commit: Commit
    folder: str
    sources: dict[str, Files]


class Revisits(Record):
    files: Files
    rules_before: float  # a robots.txt that was read before this time is read again
    spent_until: float | None = None  # this and the next are a `revisit.scheduler.Account`
    price: float = 0


class Ranks(Record):
    """The PageRank of the crawl's link graph."""

    pages: Files
    hosts: Files
    links: int  # rows that the crawl's `links` had
    graph_batch: int  # the last batch to change the graph
    published: bool = False  # as the lake's plain files


class Snapshot(Record):
    """Replaces the commits from `first` to `last`. Its folder has an index, and their small parts merged."""

    first: int
    last: int
    folder: str
    weight: float  # the rows that it holds, counted in small parts


class Purge(Record):
    """A rule that erases pages and keeps them out. The log is never deleted, so it holds only a hash of the name."""

    level: Literal["url", "host", "site"]
    digest: str
    after_batch: int
    step: Literal["recorded", "announced", "forgotten", "done"] = "recorded"
    is_repeat: bool = False  # its rows are gone already, so its bodies are searched for in every WARC file


class Reextraction(Record):
    """A request to extract stored bodies again. It may take several batches."""

    place: str | None  # a host or a site; None for the whole crawl
    after: int = 0  # the key of the last URL that a batch has taken


class Head(Record):
    last_batch: int = 0
    open: OpenBatch | None = None
    copying: Copying | None = None
    commits: list[Commit] = []  # the latest; the snapshots replace the others
    snapshots: list[Snapshot] = []
    purges: list[Purge] = []
    deleting: bool = False  # the whole crawl
    compacted: int = 0  # the state can no longer be seen as it was before this version
    version: int = 0  # counts the changes to the state; each state row carries the one that wrote it
    state: dict[str, list[Files]] = {}  # for each state table, its base and then its deltas
    definition: dict[str, Any] | None = None  # as last used
    seeds: Files | None = None
    revisits: Revisits | None = None
    reextractions: list[Reextraction] = []
    paused: bool = False
    paused_hosts: list[str] = []
    stopped_batch: int | None = None  # the last one whose slice was told to end early
    ranks: Ranks | None = None
    cashed_at: int = 0  # the `links` of the ranks that the waiting URLs last got as their cash
    admitted: str | None = None  # a hash of the seeds and settings that the known URLs were last checked against

    @property
    def is_purge_done(self) -> bool:
        """Whether no erasure is under way. While one is, no rows may be copied, or they could outlive it."""
        return not self.deleting and all(purge.step == "done" for purge in self.purges[-1:])

    @property
    def last_published(self) -> int:
        return max([0, *(commit.batch for commit in self.commits), *(snapshot.last for snapshot in self.snapshots)])

    def purging(self, step: str) -> Head:
        return self.but(purges=[*self.purges[:-1], self.purges[-1].but(step=step)])

    def require_owner(self, ticket: Ticket) -> OpenBatch:
        if self.open is None or self.open.number != ticket.batch:
            raise Superseded(f"Batch {ticket.batch} of {ticket.crawl} is no longer open.")
        if self.open.owner != ticket.owner:
            raise Superseded(f"Batch {ticket.batch} of {ticket.crawl} was taken over by {self.open.owner}.")
        return self.open

    def require_idle(self, crawl: str) -> None:
        if self.open and self.open.quarantine:
            raise Quarantined.of(crawl, self.open.number, self.open.quarantine)
        if self.open:
            raise Busy(
                f"Batch {self.open.number} of {crawl} is open, and owned by {self.open.owner}. {discard_hint(crawl)}"
            )

    def opening(self, batch: OpenBatch, definition: dict[str, Any], *, planned_from: Head) -> Head:
        """Returns the head with the batch open, or unchanged if the crawl has changed since the batch was planned."""
        if self.deleting:
            raise UserError("The crawl is being deleted. Finish that with `crawlhouse purge --everything`.")
        if (self.version, self.last_batch, self.paused) != (
            planned_from.version,
            planned_from.last_batch,
            planned_from.paused,
        ):
            return self
        return self.but(open=batch, last_batch=batch.number, definition=definition)

    def commit_of(self, batch: int) -> Commit | None:
        commits = [*self.commits, *([self.copying.commit] if self.copying else [])]
        return next((commit for commit in commits if commit.batch == batch), None)

    def with_deltas(self, deltas: dict[str, Files]) -> Head:
        added = {table: [*self.state.get(table, []), delta] for table, delta in deltas.items() if delta.rows}
        return self.but(version=self.version + 1, state=self.state | added)

    def state_keys(self) -> set[str]:
        layers = [
            self.seeds,
            self.revisits and self.revisits.files,
            *((self.ranks.pages, self.ranks.hosts) if self.ranks else ()),
            *(layer for layers in self.state.values() for layer in layers),
        ]
        return {key for layer in layers if layer for key in layer.keys}


def stored_definition(stored: dict[str, Any] | None, *, strict: bool = False) -> Definition:
    """Reads `Head.definition`. Unknown settings are ignored, or with `strict`, refused: some work must obey them."""
    try:
        return Definition.model_validate(stored, extra="forbid" if strict else "ignore")
    except ValidationError as error:
        raise unreadable("The crawl's stored definition", error) from None


def unreadable(record: str, error: ValidationError) -> UserError:
    fields = dict.fromkeys(".".join(map(str, fault["loc"])) for fault in error.errors())
    return UserError(f"{record} has what this crawlhouse does not know: {', '.join(fields)}. {UPGRADE}")
