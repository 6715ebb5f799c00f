"""What a page asks of crawlers, in its robots meta tags and its X-Robots-Tag header."""

import re
from collections.abc import Iterable, Iterator

# These take a value after a colon. Any other word before a colon names an agent.
_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_PREFIX = re.compile(r"\s*([a-z*][\w.*-]*)\s*:")
_WORD = re.compile(r"[\w-]+")


def directives_for(token: str, header: str | None, metas: Iterable[tuple[str, str]]) -> set[str]:
    """The lower-case directives that bind the crawler named `token`. `metas` are pairs of name and content."""
    token = token.lower()
    rules = [content for name, content in metas if name.strip().lower() in ("robots", token)]
    rules += _rules_in_header(header or "", token)
    parts = (part.strip() for rule in rules for part in re.split("[,;]", re.sub(r":\s+", ":", rule.lower())))
    words = {word for part in parts for word in part.split() if _WORD.fullmatch(word)}
    return words | {"noindex", "nofollow"} if "none" in words else words


def _rules_in_header(header: str, token: str) -> Iterator[str]:
    """Repeated headers come joined by commas, so an agent's name holds until the next one."""
    agent = token
    for rule in header.lower().split(","):
        if (prefix := _PREFIX.match(rule)) and prefix[1] not in _WITH_VALUES:
            agent, rule = prefix[1], rule[prefix.end() :]
        if agent in (token, "*", "robots"):
            yield rule
