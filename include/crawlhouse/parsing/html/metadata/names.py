"""Turns what a page gives as its author into names."""

import re

from crawlhouse.parsing.text.strings import one_line

_MAX_TEXT = 300
_MAX_NAME = 80
_MAX_WORDS = 8
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LABEL = (
    r"(?:(?:written|posted|published|authored|created|submitted|started|story|words|text|articles?|posts?) )?by\b"
    r"|(?:about the |topic )?author(?:s|\(s\))?(?= ?:|$)|contributors?:|thread starter$"
    r"|(?:geschrieben |verfasst )?von\b|autor(?:in)?(?= ?:|$)"
    r"|(?:(?:écrit|publié|rédigé|escrito) )?p[ao]r\b|auteure?(?= ?:|$)|بقلم|كتب[هت]?\b|الكاتب"
)
_CJK_LABEL = (
    r"(?:作者|著者|筆者|執筆者?|撰文|[\u4e00-\u9fff]{0,4}[记記]者|작성자|글쓴이)(?=[:：/／|｜ ]|$)"
    r"|[文글](?= ?[:：/／|｜])"
)
# A label opens its line, or follows a date, a separator or "Posted in News".
LABELLED = re.compile(
    rf"(?:(?:^|(?<=[|•·,–—\d] )|(?<=\d\. )|^posted [^.]{{1,40}} )(?:{_LABEL})"
    rf"|(?<![^ (（])(?:{_CJK_LABEL}))[ :：/／|｜]*",
    re.IGNORECASE,
)
KOREAN_REPORTER = re.compile(r"([가-힣]{2,4}) ?(?:기자|특파원)(?![가-힣])")
_AFTER_THE_NAMES = re.compile(
    r" ?[|｜•·»] ?| [-–—/] | (?:on|in|am|le|el) (?=.*\d)|,? (?:last )?(?:updated|published|posted|reviewed|edited)\b"
    rf"|,? {_MONTH} \d|,? \d\d?(?:[./-]\d|\w{{0,2}}\.? \w+,? \d{{4}})|,? \d{{4}}[./年년-]"
    r"| (?:来源|來源|编辑|責任|责任)|）|, (?:publié|mis à jour|aktualisiert)"
    r"| ?[(<]?[\w.+-]{1,64}@[\w-]+\.",
    re.IGNORECASE,
)
_BETWEEN_NAMES = re.compile(r",? (?:and|&|und|et|y) |, | و ")
_NO_NAME = re.compile(
    r"^[@/#]|://|www\.|\.\w+/|[<>{}?!]|^[\d\W]*$"
    r"|^(?:admin(?:istrator)?|authors?|by|user|guest|unknown|anonymous|null|none"
    r"|undefined|default|share|follow|home|about|more|updated|published|posted|on|in|and|bio|profile|contributors?)\W*$"
    r"|^(?:view|see|read|more|all|about|share|follow|meet|table of|last|visit) "
    r"|\bmin(?:ute)?s? read|\bcomments?$|^sponsored"
    rf"|^{_MONTH} \d|^\d+ |\w ?[:：]| ago$"
    r"|^(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?$",
    re.IGNORECASE,
)


def names_in(text: str) -> list[str]:
    """Empty if `text` is no name, but a URL, a handle, a placeholder or a sentence."""
    text = one_line(text[:_MAX_TEXT])
    if label := LABELLED.match(text):
        # "von Weizsäcker" is a name, and "Von Anna Weiß" a byline.
        is_particle = text.startswith("von ") and " " not in text[label.end() :]
        text = text if is_particle else text[label.end() :]
    if reporter := KOREAN_REPORTER.match(text):
        return [reporter[1]]
    text = _AFTER_THE_NAMES.split(text, maxsplit=1)[0]
    names = (name.strip(" ,-–—/／") for part in re.split("[;、]", text) for name in _split(part.strip(" ,")))
    return [name for name in names if _is_name(name)]


def is_capitalised(name: str) -> bool:
    """Whether it is written like a person's name. A script without capitals passes."""
    words = name.split()
    return not words[0][0].islower() and not words[-1][0].islower() and sum(word.islower() for word in words) <= 2


def _split(text: str) -> list[str]:
    """Only between full names, since "Lee, Ann", "Ann Lee, MD" and "Food and Drug Board" are one author each."""
    parts = _BETWEEN_NAMES.split(text)
    return parts if all(2 <= len(part.split()) <= 4 and is_capitalised(part) for part in parts) else [text]


def _is_name(name: str) -> bool:
    return len(name) <= _MAX_NAME and len(name.split()) <= _MAX_WORDS and not _NO_NAME.search(name)
