"""Decides when a slice may ask a host that another crawl may want too.

A slice first writes what it claims, and then reads what the others claim. Of two that claim the same, at least one
therefore sees the other, and steps back. A slice begins by claiming its sites whole. Where it meets another crawl,
both go on to claim single hosts, and the crawl that has not asked a host for longest has the next turn at it.
"""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from crawlhouse.lake.claims import KEPT_FOR, MAX_CLOCK_SKEW, Claim, Rest
from crawlhouse.stages.fetch.hosts import Host
from crawlhouse.stages.fetch.rivals import Rival, Rivals
from crawlhouse.urls import key_of, site_of
from crawlhouse.web.politeness.delays import MAX_ADAPTIVE_PAUSE, MAX_DELAY_BETWEEN_CRAWLS

log = logging.getLogger(__name__)

LOOK_AHEAD = 3.0  # a host is claimed this long before its delay is over, so that the hand-over takes no more time
LINGER = 2.0  # and kept this long after a request, as a page in the browser may soon need another
MAX_UNUSED_TURN = 10.0  # a slice that is short of bandwidth or connections may not get round to a host for minutes
_REVIEW_EVERY = 0.25


class _State(Enum):
    FREE = auto()
    CLAIMED = auto()  # but not yet checked against the other claims
    HELD = auto()


@dataclass(slots=True)
class _Turn:
    """This slice's standing with one host."""

    key: int
    site: int
    rest: Rest  # after this crawl's last request
    state: _State = _State.FREE
    began: float | None = None  # with the turn's first request
    is_busy: bool = False
    unused_since: float | None = None  # it has made no request in this turn, while another crawl has waited
    forfeited_at: float = 0  # when the last such turn ended

    @property
    def place(self) -> float:
        """In the queue for the host, where the least is first."""
        return max(self.rest.asked_at, self.forfeited_at)

    @property
    def is_claimed(self) -> bool:
        return self.is_busy or self.state is not _State.FREE

    def forfeit_if_unused(self, now: float) -> bool:
        self.unused_since = self.unused_since or now
        if is_forfeited := now > self.unused_since + MAX_UNUSED_TURN:
            self.forfeited_at = now
        return is_forfeited


class Turns:
    """The slice's thread calls `take`, `release` and `review`, and a `ClaimKeeper` the rest. None waits for I/O."""

    def __init__(self, name: str, template: Claim, rivals: Rivals) -> None:
        self.on_change: Callable[[], None] = lambda: None  # tells the slice to call `review`
        self.has_news = threading.Event()  # which should not wait for the claim's next renewal
        self.failure: Exception | None = None  # the keeper's, which `review` raises
        self._name, self._template, self._rivals = name, template, rivals
        self._lock = threading.Lock()
        self._sites: set[int] = set()
        self._whole: set[int] = set()  # the sites that no other crawl has claimed
        self._shared: set[int] = set()  # the others, where hosts are claimed one by one
        self._turns: dict[str, _Turn] = {}
        self._earlier: Mapping[int, Rest] = {}
        self._waiting: dict[str, _Turn] = {}  # for these hosts, the slice has a request ready
        self._resting: dict[str, float] = {}  # and for these too, when the pause after another crawl's request ends
        self._wanted: set[str] = set()  # the hosts that it waits for or will soon ask
        self._met: set[str] = set()  # the crawls that the log has named
        self._valid_until = self._next_review = 0.0
        self._delay = template.delay  # the longest of any host, for `Claim.delay`

    @property
    def is_sharing(self) -> bool:
        return bool(self._shared)

    def is_waiting(self, now: float, deadline: float) -> bool:
        """Whether the slice should stay for a turn. If it left, the other crawl would have the host again."""
        return bool(self._waiting) or any(now < end < deadline for end in self._resting.values())

    def take(self, name: str, delay: float, now: float) -> float:
        """When the host may be asked. If now, `release` must follow. If infinity, `review` will name the host."""
        with self._lock:
            turn = self._turn(name)
            theirs = self._rivals.rest(turn.key, turn.site)
            if (allowed_at := max(theirs.until, theirs.asked_at + min(delay, MAX_DELAY_BETWEEN_CRAWLS))) > now:
                if allowed_at > theirs.until:  # the others must wait too, or this crawl's delay would never pass
                    turn.rest = turn.rest._replace(until=max(turn.rest.until, allowed_at))
                if allowed_at < now + MAX_DELAY_BETWEEN_CRAWLS + MAX_CLOCK_SKEW and not theirs.has_failed:
                    self._resting[name] = allowed_at
                return allowed_at
            if not self._may_ask(turn, now):
                self._waiting[name] = turn
                self._wanted.add(name)
                self._sites.add(turn.site)  # which is new if the host only lends scripts
                self.has_news.set()
                return math.inf
            turn.state, turn.began, turn.is_busy = _State.HELD, turn.began or now, True
            return now

    def release(self, host: Host, ended: float | None) -> None:
        """`ended` is when the request did, or None if there was none."""
        with self._lock:
            turn = self._turns[host.record.host]
            turn.is_busy = False
            if ended is None:
                return
            # Failures count in a row. A host that answers another crawl in between is not closed to it for a day.
            theirs = self._rivals.rest(turn.key, turn.site)
            answers_others = theirs.asked_at > turn.rest.asked_at and not theirs.has_failed
            pause = max(host.pause_for_others, 0 if answers_others else host.backoff_for_others)
            turn.rest = Rest(ended, ended + pause, host.record.failures > 0, turn.site)
            delay = min(host.delay(), MAX_ADAPTIVE_PAUSE)
            if delay > self._delay or host.pause_for_others > max(self._delay, MAX_ADAPTIVE_PAUSE):
                self._delay = max(self._delay, delay)
                self.has_news.set()

    def review(self, scheduled: Iterable[tuple[float, str]], now: float, *, is_ending: bool) -> list[str]:
        """Notes which hosts the slice will soon ask, and names those that it need wait for no longer."""
        if self.failure:
            raise self.failure
        if now < self._next_review or not (self._shared or self._waiting):
            return []
        with self._lock:
            self._next_review = now + _REVIEW_EVERY
            if is_ending:
                self._waiting, scheduled = {}, ()
            self._wanted = {*self._waiting, *(name for at, name in scheduled if at < now + LOOK_AHEAD)}
            ready = [name for name, turn in self._waiting.items() if self._may_ask(turn, now)]
            for name in ready:
                del self._waiting[name]
            return ready

    def add_sites(self, sites: Iterable[str]) -> None:
        self._sites.update(map(key_of, sites))

    def remember(self, earlier: Mapping[int, Rest]) -> None:
        """Takes the rests that the shard's earlier slices have left, which say when this crawl last had each host."""
        self._earlier = earlier

    def claim(self, now: float) -> tuple[Claim, frozenset[int]]:
        """What to write, and the slice's sites."""
        with self._lock:
            hosts, waits, rests = set(), {}, {}
            for name in self._wanted:
                self._turn(name)
            for name, turn in self._turns.items():
                is_shared, rest = turn.site in self._shared, turn.rest
                if is_shared and turn.is_claimed:
                    hosts.add(turn.key)
                elif is_shared and name in self._wanted:
                    waits[turn.key] = turn.place
                is_long = rest.until > max(now, rest.asked_at + self._delay)  # it would be lost if the slice died
                if is_long or (is_shared and not turn.is_claimed and rest.until):
                    rests[turn.key] = rest
            shared = {"shared": frozenset(self._shared), "hosts": frozenset(hosts), "waits": waits}
            return self._template.but(delay=self._delay, rests=rests, **shared), frozenset(self._sites)

    def last_claim(self, now: float) -> Claim:
        """What to write once no request is in flight. If the slice has failed, some answers were not looked at."""
        rests = {
            turn.key: Rest(now, now + self._delay, site=turn.site) if turn.is_busy else turn.rest
            for turn in self._turns.values()
        }
        kept = {key: rest for key, rest in {**self._earlier, **rests}.items() if rest.until > now - KEPT_FOR}
        return self._template.but(is_over=True, written_at=now, runs_out_at=now, delay=0, rests=kept)

    def renew(self, valid_until: float, now: float) -> bool:
        """Follows each write. False if the claim had lapsed, so that another crawl may have taken any of it."""
        with self._lock:
            has_lapsed, self._valid_until = now >= self._valid_until, valid_until
            if has_lapsed:
                self._whole.clear()
                for turn in self._turns.values():
                    turn.state = _State.CLAIMED if turn.state is _State.HELD else turn.state
            return not has_lapsed

    def decide(self, sites: frozenset[int], rivals: Sequence[Rival], now: float) -> None:
        """Takes the sites that `claim` gave, and the rivals that were read after it had been written."""
        with self._lock:
            self._shared.update(*(rival.sites for rival in rivals))
            self._whole = set(sites - self._shared)
            for name, turn in self._turns.items():
                if turn.site in self._shared:
                    turn.state = self._next_state(name, turn, rivals, now)
                    if turn.state is not _State.HELD:
                        turn.began = turn.unused_since = None
            if any(self._may_ask(turn, now) for turn in self._waiting.values()):
                self._next_review = 0
                self.on_change()

    def is_given_up(self, name: str) -> bool:
        turn = self._turns.get(name)
        return turn is not None and turn.site in self._shared and not turn.is_claimed

    def _next_state(self, name: str, turn: _Turn, rivals: Sequence[Rival], now: float) -> _State:
        waiters = [rival for rival in rivals if turn.key in rival.claim.waits]
        is_first = all((turn.place, self._name) < (rival.claim.waits[turn.key], rival.files.name) for rival in waiters)
        is_wanted = name in self._wanted
        if turn.state is _State.HELD:
            if not waiters:
                turn.unused_since = None
                return _State.HELD
            if turn.began is None:
                return _State.HELD if is_wanted and is_first and not turn.forfeit_if_unused(now) else _State.FREE
            seconds = min(self._template.turn_seconds, *(rival.claim.turn_seconds for rival in waiters))
            is_in_use = is_wanted or turn.is_busy or now < turn.rest.asked_at + LINGER
            return _State.HELD if is_in_use and now < turn.began + seconds else _State.FREE
        if holder := next((rival for rival in rivals if rival.claims(turn.key, turn.site)), None):
            if is_wanted and holder.files.crawl not in self._met:
                self._met.add(holder.files.crawl)
                log.info("Taking turns with the crawl %s, which asks %s too.", holder.files.crawl, name)
            return _State.FREE
        if turn.state is _State.CLAIMED:
            return _State.HELD if is_first else _State.FREE
        return _State.CLAIMED if is_wanted and is_first and not turn.is_busy else _State.FREE

    def _may_ask(self, turn: _Turn, now: float) -> bool:
        is_ours = turn.state is _State.HELD if turn.site in self._shared else turn.site in self._whole
        return is_ours and now < self._valid_until

    def _turn(self, name: str) -> _Turn:
        if name not in self._turns:
            key, site = key_of(name), key_of(site_of(name))
            self._turns[name] = _Turn(key, site, self._earlier.get(key, Rest(site=site)))
        return self._turns[name]
