"""What a slice knows of other crawls' claims: which of them share its sites, and what rest each host is owed."""

from __future__ import annotations

import time
from collections.abc import Set
from dataclasses import dataclass

from crawlhouse.lake.claims import MAX_CLOCK_SKEW, Claim, ClaimFiles, Rest, list_claims, read_claims, read_sites
from crawlhouse.lake.stores import Store


@dataclass(frozen=True)
class Rival:
    """A running slice of another crawl."""

    files: ClaimFiles
    claim: Claim
    sites: Set[int]  # those that it has in common with this slice

    def claims(self, host: int, site: int) -> bool:
        return host in self.claim.hosts or (site in self.sites and site not in self.claim.shared)


class Rivals:
    def __init__(self, store: Store, crawl: str) -> None:
        self._store, self._crawl = store, crawl
        self.listed: list[ClaimFiles] = []  # at the last look, with this crawl's own
        self._sites: dict[str, frozenset[int]] = {}  # by their file's key
        self._over: set[str] = set()  # the names of the claims that need not be read again
        self._offsets: dict[str, float] = {}  # by a claim's name: the most that its clock can be behind this one
        self._deaths: dict[tuple[str, float], float] = {}  # by a claim's name and the time when it was written
        self._host_rests: dict[int, Rest] = {}
        self._site_rests: dict[int, Rest] = {}

    def rest(self, host: int, site: int) -> Rest:
        """What other crawls' requests have left the host owed, by this machine's clock."""
        return _longer(self._host_rests.get(host), self._site_rests.get(site, Rest()))

    def look(self, sites: Set[int]) -> list[Rival]:
        """Reads the lake, and gives the rivals for those sites."""
        now = time.time()  # before the reading, as a claim may be renewed during it
        self.listed = list_claims(self._store)
        others = [files for files in self.listed if files.crawl != self._crawl and files.name not in self._over]
        keys = [key for files in others for key in files.site_keys]
        known = self._sites | read_sites(self._store, [key for key in keys if key not in self._sites])
        self._sites = {key: known[key] for key in keys if key in known}
        common = {
            files.name: set().union(*(self._sites.get(key, frozenset()) & sites for key in files.site_keys))
            for files in others
        }
        wanted = [files for files in others if common[files.name] or self._may_be_over(files)]
        rivals = []
        for files, claim in zip(wanted, read_claims(self._store, wanted), strict=True):
            if claim is None and files.is_listed:  # its rests have moved to its shard's next claim
                return self.look(sites)
            if claim and (rival := self._take_in(Rival(files, claim, common[files.name]), now)):
                rivals.append(rival)
        return rivals

    def _may_be_over(self, files: ClaimFiles) -> bool:
        return not files.site_keys or any(key not in self._sites for key in files.site_keys)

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
            ours = Rest(rest.asked_at + offset, rest.until + offset, rest.has_failed)
            self._host_rests[host] = _longer(self._host_rests.get(host), ours)
        if claim.is_over:
            self._over.add(name)
        elif not is_live:
            self._assume_just_asked(rival)
        return rival if is_live and rival.sites else None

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
