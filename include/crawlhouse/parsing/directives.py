"""Parses a page's robots directives (meta tags, X-Robots-Tag) and its opt-outs from AI training and data mining."""

import re
from collections.abc import Iterable, Iterator, Mapping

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


def tdm_reservation(headers: Mapping[str, str], metas: Iterable[tuple[str, str]]) -> bool | None:
    """Whether the page reserves the rights to mine it; None if it doesn't say. A meta tag overrides the header."""
    in_metas = [content for name, content in metas if name.strip().lower() == "tdm-reservation"]
    for values in (in_metas, headers.get("tdm-reservation", "").split(",")):
        if stated := {value.strip() for value in values} & {"0", "1"}:
            return "1" in stated
    return None


def opt_outs_of(headers: Mapping[str, str], directives: set[str], is_reserved: bool) -> tuple[str, ...]:
    """Their names, sorted."""
    signals = f"{headers.get('content-signal', '')}, {headers.get('content-usage', '')}"
    found = {"content-signal": allows_training(signals) is False, "noai": "noai" in directives, "tdmrep": is_reserved}
    return tuple(name for name, is_found in found.items() if is_found)


_TRAINING = re.compile(r"""(?<![\w-])(?:ai-train|train-ai)\s*=\s*["']?(yes|y|no|n)(?![\w-])""", re.IGNORECASE)


def allows_training(signals: str) -> bool | None:
    """What a list such as `search=yes, ai-train=no` says about training AI; None if nothing. No wins over yes."""
    answers = _TRAINING.findall(signals)
    return all(answer[0] in "yY" for answer in answers) if answers else None
