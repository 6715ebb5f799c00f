"""What a slice knows of other crawls' claims: which of them share its sites, and what rest each host is owed."""

from __future__ import annotations

import time
from collections.abc import Sequence, Set
from dataclasses import dataclass

from crawlhouse.lake.claims import MAX_CLOCK_SKEW, Claim, ClaimFiles, Rest, list_claims, read_claims, read_sites
from crawlhouse.lake.stores import Store


@dataclass(frozen=True)
class Rival:
    """A slice of another crawl that has a site in common with this one."""

    files: ClaimFiles
    claim: Claim
    sites: Set[int]  # those that it has in common with this slice

    def claims(self, host: int, site: int) -> bool:
        return host in self.claim.hosts or (site in self.sites and site not in self.claim.shared)


class Rivals:
    def __init__(self, store: Store, crawl: str) -> None:
        self._store, self._crawl = store, crawl
        self.listed: list[ClaimFiles] = []  # at the last look, with this crawl's own
        self._our_sites: frozenset[int] = frozenset()
        self._their_sites: dict[str, Sequence[int]] = {}  # by their file's key
        self._common: dict[str, frozenset[int]] = {}  # likewise: those of them that are ours too
        self._over: set[str] = set()  # the names of the claims that need not be read again
        self._offsets: dict[str, float] = {}  # by a claim's name: the most that its clock can be behind this one
        self._deaths: dict[tuple[str, float], float] = {}  # by a claim's name and the time when it was written
        self._host_rests: dict[int, Rest] = {}
        self._site_rests: dict[int, Rest] = {}

    def rest(self, host: int, site: int) -> Rest:
        """What other crawls' requests have left the host owed, by this machine's clock."""
        return _longer(self._host_rests.get(host), self._site_rests.get(site, Rest()))

    def look(self, sites: frozenset[int]) -> list[Rival]:
        """Reads the lake, and gives the rivals that are running."""
        now = time.time()  # before the reading, as a claim may be renewed during it
        if sites != self._our_sites:
            self._our_sites, self._common, self._over = sites, {}, set()
        found, missing = self._read()
        deleted: set[str] = set()
        while missing - deleted:  # since the listing, so its rests may have moved to its shard's next claim
            deleted |= missing
            found, missing = self._read()
        return [live for rival in found if (live := self._take_in(rival, now))]

    def _read(self) -> tuple[list[Rival], set[str]]:
        """The claims that share a site, and the keys of the files that were listed but could not be found."""
        self.listed = list_claims(self._store)
        others = [files for files in self.listed if files.crawl != self._crawl]
        keys = [key for files in others for key in files.site_keys]
        known = self._their_sites | read_sites(self._store, [key for key in keys if key not in self._their_sites])
        self._their_sites = {key: known[key] for key in keys if key in known}
        wanted = [files for files in others if files.name not in self._over and self._sites_in_common(files)]
        found, missing = [], {key for key in keys if key not in known}
        for files, claim in zip(wanted, read_claims(self._store, wanted), strict=True):
            if claim:
                found.append(Rival(files, claim, self._sites_in_common(files)))
            elif files.is_listed:
                missing.add(files.key)
        return found, missing

    def _sites_in_common(self, files: ClaimFiles) -> frozenset[int]:
        for key in files.site_keys:
            if key not in self._common:
                self._common[key] = self._our_sites.intersection(self._their_sites.get(key, ()))
        return frozenset().union(*(self._common[key] for key in files.site_keys))

    def _take_in(self, rival: Rival, now: float) -> Rival | None:
        """Notes its rests, and gives it back if it is live."""
        name, claim = rival.files.name, rival.claim
        is_live = claim.is_live(now)
        if not (is_live or claim.is_over):  # its process may have ended in good order since it was read
            claim = read_claims(self._store, [rival.files])[0] or claim
            rival, is_live = Rival(rival.files, claim, rival.sites), claim.is_live(now)
        # The claim was written before now, whatever its clock says. So no difference of clocks shortens a rest.
        offset = self._offsets[name] = min(self._offsets.get(name, MAX_CLOCK_SKEW), time.time() - claim.written_at)
        for host, rest in claim.rests.items():
            if rest.site in rival.sites:
                by_our_clock = Rest(rest.asked_at + offset, rest.until + offset, rest.has_failed)
                self._host_rests[host] = _longer(self._host_rests.get(host), by_our_clock)
        if claim.is_over:
            self._over.add(name)
        elif not is_live:
            self._assume_just_asked(rival)
        return rival if is_live else None

    def _assume_just_asked(self, dead: Rival) -> None:
        """It may have asked any host that it had claimed at the last moment, and not lived to say so."""
        claim = dead.claim
        latest = min(time.time(), claim.runs_out_at + MAX_CLOCK_SKEW)
        died_at = self._deaths.setdefault((dead.files.name, claim.written_at), latest)
        for rests, keys in ((self._host_rests, claim.hosts), (self._site_rests, dead.sites - claim.shared)):
            for key in keys:
                rests[key] = _longer(rests.get(key), Rest(died_at, died_at + claim.delay))


def _longer(one: Rest | None, other: Rest) -> Rest:
    """The later request, and the later end."""
    return other if one is None else max(one, other)._replace(until=max(one.until, other.until))
