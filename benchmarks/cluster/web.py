"""The hosts that are crawled, and the breaches of politeness that their logs show."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from loopback import Server, article, branching, text_file

DELAY = 2.0
_SLOWER_DELAY = 3.0  # every tenth host asks for this in its robots.txt
_FORBIDDEN = "/private"


class Site:
    def __init__(self, number: int, pages: int) -> None:
        asks_for_more = number % 10 == 0
        self.delay = _SLOWER_DELAY if asks_for_more else DELAY
        routes = branching(f"site {number} page ", pages)
        self._paths = list(routes)
        rules = f"User-agent: *\nDisallow: {_FORBIDDEN}\n" + (f"Crawl-delay: {self.delay:g}\n" if asks_for_more else "")
        routes["/"] = routes["/"].replace("</nav>", f'<a href="{_FORBIDDEN}">keep out</a></nav>')
        self.server = Server({**routes, "/robots.txt": text_file(rules), _FORBIDDEN: article("secrets")}, latency=0.1)

    def urls(self) -> list[str]:
        return [self.server.url(path) for path in self._paths]

    def breaches(self) -> Iterator[str]:
        log, host = self.server.log, self.server.host
        if log and log[0].path != "/robots.txt":
            yield f"{host} was asked for {log[0].path} before its robots.txt"
        if _FORBIDDEN in self.server.pages_asked():
            yield f"{host} was asked for {_FORBIDDEN}"
        for before, after in pairwise(log):
            if (pause := after.began - before.ended) < self.delay:
                yield f"{host} was asked for {after.path} {pause:.3f} s after its last answer, not {self.delay:g} s"
