"""robots.txt by RFC 9309, with the Crawl-delay and Sitemap extensions, and patience for the usual typing errors."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from crawlhouse.urls import normalize_escapes, path_of

MAX_BYTES = 500 * 1024  # how much of a robots.txt to fetch

_LONGEST_DELAY = 1e9  # 31 years: sums with it still fit any timestamp
_RECORD = re.compile(
    rb"""\s* (?: (?P<agent> user[-_ ]?agents? ) | (?P<allow> allow ) | (?P<disallow> d[ie]ss?a?ll?[oa]w )
               | (?P<delay> crawl[-_ ]?delay ) | (?P<sitemap> site-?map ) ) (?: \s*+: | \s | $ )""",
    re.IGNORECASE | re.VERBOSE,
)
_TOKEN = re.compile(r"[A-Za-z0-9_-]+")
_AGENTS = re.compile(r"(?:^|,)\s*(\*(?![^\s,])|[a-z0-9_-]+)")
_NUMBER = re.compile(rb"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_CONTROL = re.compile(rb"[\0-\x1f\x7f]")
# Delimiters, whose escapes mean something else. Every other sign is compared in its escaped form.
_DELIMITERS = "%/?:@!&()+,;="
_NEEDS_ESCAPE = re.compile(rf"[^\w.~{_DELIMITERS}-]", re.ASCII)


def product_token(user_agent: str) -> str:
    """The name that robots.txt knows a crawler by, in lower case: `mybot` in `Mozilla/5.0 (compatible; MyBot/1)`."""
    user_agent = user_agent.lower()
    _, compatible, rest = user_agent.partition("compatible;")
    if compatible:
        user_agent = rest
    elif user_agent.startswith("mozilla/") and (bot := re.search(r"[\w-]*(?:bot|crawl|spider)[\w-]*", user_agent)):
        user_agent = bot[0]
    match = _TOKEN.search(user_agent)
    return match[0] if match else ""


@dataclass(frozen=True, slots=True)
class _Rule:
    pattern: str
    allows: bool
    pieces: tuple[str, ...]  # the text between wildcards
    anchored: bool

    @classmethod
    def parse(cls, value: bytes, allows: bool) -> _Rule:
        anchored = value.endswith(b"$")
        pattern = "*".join(normalize_escapes(quote(p, _DELIMITERS)) for p in value.removesuffix(b"$").split(b"*"))
        return cls(pattern + "$" * anchored, allows, tuple(_escape_query(pattern).split("*")), anchored)

    def matches(self, path: str) -> bool:
        """Takes each piece at its first place, which is never worse than a later one: there is no backtracking."""
        first, *rest = self.pieces
        if not path.startswith(first):
            return False
        position = len(first)
        for piece in rest:
            position = path.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        return not self.anchored or (path.endswith(rest[-1]) if rest else position == len(path))


class Robots:
    """What one origin's robots.txt asks of one crawler."""

    def __init__(self, rules: Iterable[_Rule], delay: float | None, sitemaps: Iterable[str]) -> None:
        self.delay = delay
        self.sitemaps = tuple(dict.fromkeys(sitemaps))
        self._rules = tuple(dict.fromkeys(rules))
        # A path meets only the rules that begin as it does, however long the file is.
        self._by_start: dict[str, list[_Rule]] = {}
        for rule in self._rules:
            self._by_start.setdefault(rule.pieces[0].partition("?")[0], []).append(rule)
        self._start_lengths = sorted({len(start) for start in self._by_start})

    @classmethod
    def parse(cls, body: bytes, token: str) -> Robots:
        """Merges the groups that name `token`, or else those for `*`. Any bytes at all will parse."""
        token = token.lower()
        rules: dict[str, list[_Rule]] = {}
        delays: dict[str, float] = {}
        sitemaps = []
        group: set[str] = set()
        group_has_rules = False
        for kind, value in _records(body):
            if kind == "agent":
                if group_has_rules:
                    group, group_has_rules = set(), False
                for agent in {token, "*"}.intersection(_AGENTS.findall(value.decode("latin-1").lower())):
                    group.add(agent)
                    rules.setdefault(agent, [])
            elif kind == "sitemap":
                if value:
                    sitemaps.append(_sitemap(value))
            elif kind == "delay":
                if number := _NUMBER.match(value):
                    for agent in group:
                        delays[agent] = min(max(float(number[0]), delays.get(agent, 0.0)), _LONGEST_DELAY)
            else:
                group_has_rules = True
                if value.startswith((b"/", b"*")):
                    for agent in group:
                        rules[agent].append(_Rule.parse(value, allows=kind == "allow"))
        agent = token if token in rules else "*"
        return cls(rules.get(agent, ()), delays.get(agent), sitemaps)

    def allows(self, url: str) -> bool:
        """Whether a normalised URL may be fetched. The longest matching rule decides, and Allow wins a tie."""
        if not self._rules or (path := path_of(url)) == "/robots.txt":
            return True
        if _NEEDS_ESCAPE.search(path):
            path = quote(path, _DELIMITERS)
        with_query_escaped = _escape_query(path)
        verdict = (0, True)
        for length in self._start_lengths:
            if length > len(path):
                break
            for rule in self._by_start.get(path[:length], ()):
                if rule.matches(with_query_escaped if "?" in rule.pattern else path):
                    verdict = max(verdict, (len(rule.pattern), rule.allows))
        return verdict[1]

    @property
    def rules(self) -> str:
        """A robots.txt that holds only what applies to this crawler, and parses to the same; empty if nothing does."""
        group = [f"{'Allow' if rule.allows else 'Disallow'}: {rule.pattern}\n" for rule in self._rules]
        if self.delay is not None:
            group.append(f"Crawl-delay: {str(self.delay).removesuffix('.0')}\n")
        sitemaps = [f"Sitemap: {sitemap}\n" for sitemap in self.sitemaps]
        return "".join(["User-agent: *\n", *group, *sitemaps] if group else sitemaps)


def _records(body: bytes) -> Iterator[tuple[str | None, bytes]]:
    was_cut = len(body) >= MAX_BYTES
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        body = body.decode("utf-16", "replace").encode()
    lines = body.lstrip(codecs.BOM_UTF8).splitlines()
    if was_cut and not body.endswith((b"\n", b"\r")):
        del lines[-1:]  # half a rule would cover more than the whole one
    for line in lines:
        record = line.partition(b"#")[0]
        if match := _RECORD.match(record):
            yield match.lastgroup, record[match.end() :].strip()


def _sitemap(value: bytes) -> str:
    """The text as written, with escapes for the bytes that are not text."""
    text = _CONTROL.sub(lambda match: b"%%%02X" % ord(match[0]), value).decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda match: f"%{ord(match[0]) & 0xFF:02X}", text)


def _escape_query(path: str) -> str:
    """Within a query, `https://` and `https%3A%2F%2F` are the same (RFC 9309, section 2.2.2)."""
    start, mark, query = path.partition("?")
    return start + mark + query.replace(":", "%3A").replace("/", "%2F") if query else path
