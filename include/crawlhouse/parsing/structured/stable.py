"""The part of structured data that counts as a change: no counter, stamp or token, and no order of keys or blocks."""

import re
from collections import defaultdict
from typing import Any

import xxhash

from crawlhouse.parsing.html.json_ld import Entity
from crawlhouse.parsing.structured.things import RELATED, is_a, is_same, name_of, named_by_page, term, text_of, types_of

Pair = tuple[str, str]

_TICKING_KEY = re.compile(
    r"^(user)?interaction|^(user|page|total|num|numberof)*(views|visits|hits|likes|shares|plays|downloads)$"
    r"|^(user|page|total|up|down)*(view(er)?|visit(or)?|hit|like|share|play|download|watch|read|vote|comment|follower)s?"
    r"(count(er)?|total)$|modified|modification(date|time)|updated|lastupdate|lastreviewed|timestamp|generated"
    r"|(server|current|render)(time|date)|^ttl$|pricevalid|validuntil|^expires$|expirationtime"
    r"|token$|nonce|csrf|session(id|key)|^session$|(request|trace|correlation)id|[gu]uid$"
)
_LEFT_OUT = RELATED | {"@context", "@type", "@id", "@language", "potentialaction"}
# The column `text` has the page's prose, without the clocks and advertisements that lie within it.
_LEFT_OUT |= {"articlebody", "maincontentofpage", "wordcount"}
_LEFT_OUT_TYPES = {"InteractionCounter", "SiteNavigationElement", "WPHeader", "WPFooter", "WPSideBar", "WPAdBlock"}
_ROLLING_IN_OFFERS = {"validFrom", "validThrough", "availabilityStarts", "availabilityEnds"}
_SHORT_NAMES = r"(?:_?v|ver|version|rev|t|ts|_|cb|h|s|r|e|sid|s[etpvr]|o[he]|hash|exp|m?time|date)"
_TICKING_PARAMETER = re.compile(
    r"(?:sig|hmac|expires|policy|key-pair-id|awsaccesskeyid|googleaccessid|itok|rnd|rand|random|timestamp|_ga|_gl|\w*clid"
    r"|(?:x-amz-|x-goog-|utm_|_nc_|cache|nocache)[^=]*+|(?=[^=]*?(?:token|nonce|signature|sess))[^=]*+)(?:=|$)"
    # These also name videos and searches, so the value must look like a number, a hash or a time.
    rf"|(?:{_SHORT_NAMES}=)?[0-9a-f][0-9a-ftz:%.-]*+$|sid=\w{{16}}",
    re.IGNORECASE,
)
_TICKING_ON_A_FILE = re.compile(f"{_SHORT_NAMES}=", re.IGNORECASE)
_FILES = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".svg", ".mp4", ".m3u8", ".mp3", ".pdf")
_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid)=[^/]*", re.IGNORECASE)
_DECIMAL = re.compile(r"-?\d+\.\d+")
_NOT_AMOUNTS = ("ersion", ".sku", ".mpn", ".name")  # 1.10 is not 1.1 in these
_READABLE_ID = re.compile(r"[#/]((?:[A-Za-z][a-z]{1,19}|\d{1,3})(?:[-_](?:[A-Za-z]{1,20}|\d{1,3}))*)$")
_MAX_LABEL = 60
_MAX_PATH = 250
_MAX_REMEMBERED = 10_000


class _Steps(dict[str, str | None]):
    """What each key adds to a path, or None if its value does not count."""

    def __init__(self, left_out: frozenset[str]) -> None:
        self._left_out = left_out

    def __missing__(self, key: str) -> str | None:
        name = term(key)[:_MAX_LABEL]
        plain = re.sub("[ _-]", "", name.lower())
        counts = plain not in self._left_out and not _TICKING_KEY.search(plain)
        step = None if not counts else "" if name in ("@value", "@list", "@set") else f".{name}"
        if len(self) < _MAX_REMEMBERED and len(key) <= _MAX_LABEL:
            self[key] = step
        return step


_STEPS = {"json_ld": _Steps(_LEFT_OUT), "microdata": _Steps(_LEFT_OUT | {"text"})}
_ANY_STEPS = _Steps(frozenset())


def stable_values(data: dict[str, Any]) -> list[Pair]:
    """Sorted pairs of a path and a value. Several things in one place are told apart as in `offers[SKU-1].price`."""
    pairs: list[Pair] = []
    asides = _asides(data)
    for source, steps in _STEPS.items():
        by_type = defaultdict(list)
        for thing in data.get(source, ()):
            if id(thing) not in asides:
                by_type[min(types_of(thing) or ["Thing"])[:_MAX_LABEL]].append(thing)
        for name, members in by_type.items():
            if name not in _LEFT_OUT_TYPES:
                _add(members if len(members) > 1 else members[0], name, pairs, steps)
    steps = _STEPS["json_ld"]
    for name, value in data.get("opengraph", {}).items():
        if steps[name]:
            _add(value, name, pairs, steps)
    return sorted(set(pairs))


def is_ticking(key: str) -> bool:
    """Whether a key of any JSON names a value that changes by itself."""
    return _ANY_STEPS[key] is None


def stable_hash(data: dict[str, Any]) -> str | None:
    """Changes when `stable_values` does. None if nothing counts."""
    text = "\0".join(map("\0".join, stable_values(data)))
    return xxhash.xxh3_64_hexdigest(text.encode(errors="replace")) if text else None


def _asides(data: dict[str, Any]) -> set[int]:
    """The ids of the other products and the lists beside a page's own product, which shops rotate."""
    things = [*data.get("json_ld", ()), *data.get("microdata", ())]
    products = [thing for thing in things if is_a(thing, "product")]
    if not products or any(is_a(thing, "collectionpage") for thing in things):
        return set()
    if not (named := products if len(products) == 1 else named_by_page(products, data)):
        return set()
    own, name, kept = named[0], name_of(named[0]), set(map(id, named))
    # A variant has its product's name within its own.
    others = (thing for thing in products if name_of(thing) and name not in name_of(thing) and not is_same(own, thing))
    return {*map(id, others), *(id(thing) for thing in things if is_a(thing, "itemlist"))} - kept


def _add(value: Any, path: str, pairs: list[Pair], steps: _Steps) -> None:
    kind, path = type(value), path if len(path) <= _MAX_PATH else _shortened(path)
    if kind is dict:
        if (name := value.get("@type")) is None:
            if len(value) == 1 and "schema.org/" in (name := text_of(value.get("@id"))):  # such as InStock
                _add(name, path, pairs, steps)
        elif name == "InteractionCounter" or (name == "PropertyValue" and steps[text_of(value.get("name"))] is None):
            return
        is_offer = "price" in value or "priceCurrency" in value or "availability" in value
        for key, each in value.items():
            if (step := steps[key]) is None or (is_offer and key in _ROLLING_IN_OFFERS):
                continue
            if type(each) is not str:
                _add(each, path + step, pairs, steps)
            elif text := _normal(each, step):
                pairs.append((path + step, text))
    elif kind is list:
        things = [each for each in value if type(each) is dict]
        if len(things) > 1:
            _add_several(things, path, pairs, steps)
            value = [each for each in value if type(each) is not dict]
        for each in value:
            _add(each, path, pairs, steps)
    elif value is not None and (text := _normal(value if kind is str else str(value).lower(), path)):
        pairs.append((path, text))


def _add_several(things: list[Entity], path: str, pairs: list[Pair], steps: _Steps) -> None:
    """Each thing's values stay together under a label, so that it shows when two of them swap a value."""
    by_label: defaultdict[str, list[list[Pair]]] = defaultdict(list)
    for thing in things:
        own: list[Pair] = []
        _add(thing, "", own, steps)
        if own:
            by_label[_label_of(thing)].append(own)
    for label, members in by_label.items():
        alike = sorted({tuple(sorted(set(own))) for own in members}) if len(members) > 1 else members
        for n, values in enumerate(alike, 1):
            mark = f"{label} {n}".strip() if len(alike) > 1 else label if len(by_label) > 1 else ""
            start = f"{path}[{mark}]" if mark else path
            room = _MAX_PATH - len(start)
            pairs += [(start + rest if len(rest) <= room else _shortened(start + rest), text) for rest, text in values]


def _shortened(path: str) -> str:
    """Every value repeats its path, so long paths would take far more memory than the data."""
    return f"{path[:80]}…{xxhash.xxh32_hexdigest(path.encode(errors='replace'))}…{path[-80:]}"


def _label_of(thing: Entity) -> str:
    for key in ("sku", "name", "headline", "position", "url"):
        if key in thing and (label := _normal(text_of(thing[key]), ".name")):
            return label[-_MAX_LABEL:].rpartition("/")[2] if key == "url" else label[:_MAX_LABEL]
    readable = _READABLE_ID.search(text_of(thing.get("@id"))[-_MAX_LABEL:])
    return readable[1] if readable else ""


def _normal(text: str, path: str) -> str:
    if text.startswith(("https://", "http://")) and " " not in text:
        if "schema.org/" in text:
            return text.rpartition("schema.org/")[2]
        return _normal_url(text) if "?" in text or "#" in text or ";" in text else text
    text = " ".join(text.split()) if "  " in text or "\n" in text else text.strip()
    last = text[-1:]
    if last == "0" and _DECIMAL.fullmatch(text) and not path.endswith(_NOT_AMOUNTS):
        return text.rstrip("0").rstrip(".")
    if last == "o" and text.endswith(" ago") and path.rpartition(".")[2].startswith(("date", "upload")):
        return ""
    return _normal_url(text) if "?" in text and text[0] == "/" and " " not in text else text


def _normal_url(url: str) -> str:
    address, _, query = url.partition("#")[0].partition("?")
    if ";" in address:
        address = _SESSION_IN_PATH.sub("", address)
    kept = [part for part in query.split("&") if part and not _TICKING_PARAMETER.match(part)]
    if kept and address.lower().endswith(_FILES):
        kept = [part for part in kept if not _TICKING_ON_A_FILE.match(part)]
    return f"{address}?{'&'.join(sorted(kept))}" if kept else address
