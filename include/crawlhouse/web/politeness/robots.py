"""Parses robots.txt by RFC 9309, with Crawl-delay, Sitemap and Content-Signal. Common typing errors are accepted."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator

from crawlhouse.parsing.directives import allows_training
from crawlhouse.urls import path_of
from crawlhouse.web.politeness.path_rules import PathRule, PathRules

MAX_BYTES = 500 * 1024  # how much of a robots.txt to fetch

_MAX_DELAY = 1e9  # 31 years: sums with it still fit any timestamp
_RECORD = re.compile(
    rb"""\s* (?: (?P<agent> user[-_ ]?agents? ) | (?P<allow> allow ) | (?P<disallow> d[ie]ss?a?ll?[oa]w )
               | (?P<delay> crawl[-_ ]?delay ) | (?P<sitemap> site-?map )
               | (?P<signal> content[-_ ]?(?:signals?|usage) ) ) (?: \s*+: | \s | $ )""",
    re.IGNORECASE | re.VERBOSE,
)
_HTML = re.compile(rb"(?m)^[^#<\n]{0,200}<(?:!doctype|html|head|body|div|p|h1|title|script)\b", re.IGNORECASE)
_RULES = re.compile(
    rb"(?m)^[ \t]*+(?:(?:dis)?allow[ \t]*+:[ \t]*+[/*]|crawl-delay[ \t]*+:|sitemap[ \t]*+:[ \t]*+http)", re.IGNORECASE
)
_TOKEN = re.compile(r"[A-Za-z0-9_-]+")
_AGENTS = re.compile(r"(?:^|,)\s*(\*(?![^\s,])|[a-z0-9_-]+)")
_NUMBER = re.compile(rb"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_SIGNAL_PATH = re.compile(rb"[/*]\S*")
_CONTROL = re.compile(rb"[\0-\x1f\x7f]")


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


def is_robots_file(body: bytes) -> bool:
    """False for a web page or an error message that was served in its place. An empty file is a real one."""
    if _HTML.search(body):  # a few sites wrap their rules in a page, but a page's words can look like a record too
        return _RULES.search(body) is not None
    return any(_records(body)) or not re.search(rb"(?m)^[ \t]*[^#\s\0\xef\xbb\xbf\xff\xfe]", body)


class Robots:
    """What one origin's robots.txt asks of one crawler."""

    def __init__(
        self, rules: Iterable[PathRule], signals: Iterable[PathRule], delay: float | None, sitemaps: Iterable[str]
    ) -> None:
        self.delay = delay
        self.sitemaps = tuple(dict.fromkeys(sitemaps))
        self._access = PathRules(rules)
        self._training = PathRules(signals)

    @classmethod
    def parse(cls, body: bytes, token: str) -> Robots:
        """Merges the groups that name `token`, or else those for `*`. Any bytes at all will parse."""
        token = token.lower()
        rules: dict[str, list[PathRule]] = {}
        signals: dict[str, list[PathRule]] = {token: [], "*": []}
        delays: dict[str, float] = {}
        sitemaps = []
        group: set[str] = set()
        has_groups = group_has_rules = False
        for kind, value in _records(body):
            if kind == "agent":
                has_groups = True
                if group_has_rules:
                    group, group_has_rules = set(), False
                for agent in {token, "*"}.intersection(_AGENTS.findall(value.decode("latin-1").lower())):
                    group.add(agent)
                    rules.setdefault(agent, [])
            elif kind == "sitemap":
                if value:
                    sitemaps.append(_sitemap(value))
            elif kind == "signal":
                for agent in group if has_groups else ("*",):
                    signals[agent] += _signals(value)
            elif kind == "delay":
                if number := _NUMBER.match(value):
                    for agent in group:
                        delays[agent] = min(max(float(number[0]), delays.get(agent, 0.0)), _MAX_DELAY)
            else:
                group_has_rules = True
                if value.startswith((b"/", b"*")):
                    for agent in group:
                        rules[agent].append(PathRule.parse(value, allows=kind == "allow"))
        agent = token if token in rules else "*"
        return cls(rules.get(agent, ()), signals[agent], delays.get(agent), sitemaps)

    def allows(self, url: str) -> bool:
        """Whether a normalised URL may be fetched. The longest matching rule decides, and Allow wins a tie."""
        if not self._access.rules or (path := path_of(url)) == "/robots.txt":
            return True
        return max(((len(rule.pattern), rule.allows) for rule in self._access.matching(path)), default=(0, True))[1]

    def opts_out(self, url: str) -> bool:
        """Whether the site says no to training AI on a URL. The longest matching path decides, and `no` wins a tie."""
        matches = self._training.matching(path_of(url))
        return max(((len(rule.pattern), not rule.allows) for rule in matches), default=(0, False))[1]

    @property
    def rules(self) -> str:
        """A robots.txt that holds only what applies to this crawler, and parses to the same; empty if nothing does."""
        group = [f"{'Allow' if rule.allows else 'Disallow'}: {rule.pattern}\n" for rule in self._access.rules]
        for rule in self._training.rules:
            signal = f"{rule.pattern} ai-train={'yes' if rule.allows else 'no'}"
            group.append(f"Content-Signal: {signal.lstrip()}\n")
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


def _signals(value: bytes) -> Iterator[PathRule]:
    """What a Content-Signal line says about training, if anything. With no path it covers the whole origin."""
    path = match[0] if (match := _SIGNAL_PATH.match(value)) else b""
    allows = allows_training(value[len(path) :].decode("latin-1"))
    if allows is not None:
        yield PathRule.parse(path, allows)


def _sitemap(value: bytes) -> str:
    """The text as written, with escapes for the bytes that are not text."""
    text = _CONTROL.sub(lambda match: b"%%%02X" % ord(match[0]), value).decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda match: f"%{ord(match[0]) & 0xFF:02X}", text)
