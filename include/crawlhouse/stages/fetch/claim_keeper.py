"""Keeps a slice's claim in the lake, on a thread of its own, and reads the other crawls' claims for it.

A slice starts requests only within `CLAIM_SECONDS` of writing its claim. So a crawl that sees no renewal for that long,
and then for the longest request, knows that the hosts are free.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from crawlhouse.config.definition import Definition
from crawlhouse.errors import StoreError
from crawlhouse.lake.claims import Claim, ClaimFiles, Rest, read_claims, spent_files
from crawlhouse.lake.head import Owner
from crawlhouse.lake.stores import Store
from crawlhouse.stages.fetch.lease import GIVE_UP_AFTER
from crawlhouse.stages.fetch.rivals import Rivals
from crawlhouse.stages.fetch.turns import Turns

CLAIM_SECONDS = 30.0
RENEW_EVERY = 15.0  # which is also how long a slice that was alone can take to notice another
POLL_EVERY = 0.5  # once it has
TURN_SECONDS = 20.0
_TURNS_IN_A_SLICE = 4  # at least
_PAUSE_PER_CPU_SECOND = 10  # two crawls may share thousands of hosts, and fetching needs the core

HangUp = Callable[[Callable[[str], bool]], None]  # `Client.hang_up`


class ClaimKeeper:
    def __init__(self, store: Store, definition: Definition, shard: int, owner: Owner, hang_up: HangUp) -> None:
        self._store, self._timeout, self._hang_up = store, definition.fetch.timeout, hang_up
        self._files, self._rivals = ClaimFiles.new(definition.name, shard), Rivals(store, definition.name)
        turn_seconds = min(TURN_SECONDS, definition.batch.duration / _TURNS_IN_A_SLICE)
        template = Claim(owner=owner, delay=definition.politeness.delay, turn_seconds=turn_seconds)
        self._turns = Turns(self._files.name, template, self._rivals)
        self._written: Claim | None = None
        self._written_at = 0.0
        self._written_sites: frozenset[int] = frozenset()
        self._replaced: list[ClaimFiles] = []  # the shard's earlier claims
        self._is_closing = threading.Event()

    @contextmanager
    def claiming(self, sites: Iterable[str]) -> Iterator[Turns]:
        """No request may be in flight when the block ends."""
        self._turns.add_sites(sites)
        self._exchange()
        self._take_over_rests()
        thread = threading.Thread(target=self._keep_exchanging, name="claim", daemon=True)
        thread.start()
        try:
            yield self._turns
        finally:
            self._is_closing.set()
            self._turns.has_news.set()
            thread.join()
            with suppress(StoreError):  # the claim then runs out by itself
                self._close()

    def _exchange(self) -> None:
        """Writes the claim, and only then reads the others."""
        now = time.time()
        claim, sites = self._turns.claim(now)
        if claim != self._written or now >= self._written_at + RENEW_EVERY:
            self._hang_up(self._turns.is_given_up)
            self._written, valid_until = None, now + CLAIM_SECONDS  # a write that fails may have been stored
            self._files.write(self._store, claim.but(written_at=now, runs_out_at=valid_until + self._timeout))
            self._written, self._written_at = claim, now
            if not self._turns.renew(valid_until, time.time()):
                self._written_sites = frozenset()  # their files may have been swept
        self._write_sites(sites)
        self._turns.decide(sites, self._rivals.look(sites), time.time())

    def _write_sites(self, sites: frozenset[int]) -> None:
        if new := sites - self._written_sites:
            self._files.add_sites(self._store, new)
            self._written_sites |= new

    def _keep_exchanging(self) -> None:
        succeeded_at = time.time()
        while self._wait():
            began = time.thread_time()
            try:
                self._exchange()
                succeeded_at = time.time()
            except Exception as error:
                if not isinstance(error, StoreError) or time.time() > succeeded_at + GIVE_UP_AFTER:
                    self._turns.failure = error
                    return
                self._is_closing.wait(POLL_EVERY)
                self._turns.has_news.set()
            self._is_closing.wait(_PAUSE_PER_CPU_SECOND * (time.thread_time() - began))

    def _wait(self) -> bool:
        """Sleeps until the next exchange is due. False if there is to be none."""
        turns = self._turns
        if not turns.is_sharing:
            # In short steps, as `wait` does not count the time for which a machine sleeps.
            while time.time() < self._written_at + RENEW_EVERY and not turns.has_news.wait(POLL_EVERY):
                pass
        elif turns.claim(time.time())[0] == self._written:
            turns.has_news.wait(POLL_EVERY)
        turns.has_news.clear()
        return not self._is_closing.is_set()

    def _take_over_rests(self) -> None:
        """This slice's last claim will replace those of the shard's earlier slices, so that they do not pile up."""
        earlier = [files for files in self._rivals.listed if self._files.follows(files)]
        rests: list[tuple[int, Rest]] = []
        for files, claim in zip(earlier, read_claims(self._store, earlier), strict=True):
            if claim and claim.is_over:
                self._replaced.append(files)
                rests += claim.rests.items()
        self._turns.remember(dict(sorted(rests)))  # so that a host's latest holds

    def _close(self) -> None:
        now = time.time()
        self._hang_up(lambda _: True)
        claim = self._turns.last_claim(now)
        # The sites go first, as an ended claim is read only once.
        self._write_sites(frozenset(rest.site for rest in claim.rests.values()))
        self._files.write(self._store, claim)
        replaced = [key for files in self._replaced for key in files.keys]
        self._store.delete(dict.fromkeys([*replaced, *spent_files(self._store, self._rivals.listed, now)]))
