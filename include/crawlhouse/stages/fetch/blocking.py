"""Tells a host that blocks the crawler from pages that are closed to everyone, such as a members' section.

After a few refusals in a row, a page that has worked is asked for again. Only if that probe is refused too is the host
taken to be blocking. It is then backed off from, and its URLs stay queued. No challenge is ever answered.
"""

from __future__ import annotations

from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.lake.state import HostRecord, UrlKind
from crawlhouse.web.http.outcome import Outcome

FIRST_PROBE_AFTER = 3  # refusals
MAX_PROBE_AFTER = 100


class BlockDetector:
    def __init__(self, record: HostRecord) -> None:
        self._record = record
        self._refused: list[QueuedUrl] = []  # since the host last showed that it is open
        self._probe_after = FIRST_PROBE_AFTER

    @property
    def last_refused(self) -> QueuedUrl | None:
        return self._refused[-1] if self._refused else None

    @property
    def wants_probe(self) -> bool:
        """During a block, probes take turns with the queue, as either may have been closed for good meanwhile."""
        record = self._record
        if record.probe_url is None:
            return False
        return record.refusals % 2 == 1 if record.is_blocking else record.refusals >= self._probe_after

    def observe(self, visit: Visit) -> list[QueuedUrl]:
        """Take note of an answer. If it shows that a block has begun, give the URLs that the block has cost."""
        record, kind = self._record, visit.queued.kind
        # Without a page to probe, a block cannot be told from a bucket that answers 403 for a missing file.
        is_telling_asset = kind is UrlKind.ASSET and visit.request is None and record.probe_url is not None
        if kind not in (UrlKind.PAGE, UrlKind.PROBE) and not is_telling_asset:
            return []
        if not visit.is_refused:
            self._note_answer(visit)
            return []
        record.refusals += 1
        if record.is_blocking:
            return []
        if kind is UrlKind.PROBE or (record.probe_url is None and record.refusals >= self._probe_after):
            record.is_blocking, record.refusals = True, 0
            refused, self._refused = self._refused, []
            return refused
        self._refused.append(visit.queued)
        return []

    def _note_answer(self, visit: Visit) -> None:
        record, outcome, url = self._record, Outcome(str(visit.outcome)), visit.queued.url
        is_probe = visit.queued.kind is UrlKind.PROBE
        has_worked = outcome in (Outcome.ok, Outcome.not_modified) and visit.queued.kind is not UrlKind.ASSET
        # A home page is the least likely to be closed. In a block, the probe itself may be what has been closed.
        if has_worked and (record.is_blocking or len(url) <= len(record.probe_url or url)):
            record.probe_url = url
        if outcome.transient:
            record.refusals = 0 if is_probe else record.refusals  # so that a broken probe is not asked for in a loop
            return
        if is_probe and not record.is_blocking:  # a large closed section costs few probes
            self._probe_after = min(2 * self._probe_after, MAX_PROBE_AFTER)
        record.is_blocking, record.refusals, self._refused = False, 0, []
