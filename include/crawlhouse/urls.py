"""URL normalisation, a URL's parts, and URLs and hosts as a user types them into a command or a form.

The normal form is what a browser would request, less what cannot change the page. It is ASCII, and normalising it
again changes nothing. The functions that take a URL apart expect that form.

It has a fragment only if that is a route, such as `#/guide` or `#!guide`, by which a script chooses the page to show.
"""

from __future__ import annotations

import re
import string
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from hashlib import md5
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus

from ada_url import join_url

from crawlhouse.errors import UserError

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


MAX_URL_LENGTH = 4096
# The target of a link or an image in the column `markdown`, where its parentheses and spaces are escaped.
MARKDOWN_TARGET = re.compile(r"(?<=\]\()(https?://[^()\s]++)")
HTTP_SCHEME = re.compile(r"https?:[/\\]", re.IGNORECASE)
OTHER_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|(?:mailto|tel|javascript|data|file):", re.IGNORECASE)

_MAX_HOST_LENGTH = 253
_CREDENTIALS = re.compile(r"://[^/\s]*@")
_INVISIBLE = "\u200b\u200e\u200f\ufeff"  # they come with text that is copied from a page or a chat
_WRAPPED = re.compile(r"""<(.+)>|\[[^\]]*\]\((.+)\)|=HYPERLINK\("([^"]+)".*|["'“”‘’`](.+)["'“”‘’`]|'(.+)""", re.I)
_NO_HOST = re.compile(r"/(?!/)|[^/?#]*@|https?//", re.IGNORECASE)  # a path, an e-mail address or a broken scheme
_SCHEMES = ("http://", "https://")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})?")
_ROUTE_STARTS = ("/", "!")
_HOME_ROUTES = ("#/", "#!", "#!/")
_SAME_FOLDER = re.compile(r"/\.(?=/)")  # docsify writes `#/./guide` for a link to `./guide.md`
_SURROGATE = re.compile("[\ud800-\udfff]")
_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)
_NEEDLESS_PARAMETER = re.compile(
    r"""(?: utm_\w+ | mtm_\w+ | pk_(?:campaign|kwd|source|medium) | gclid | gclsrc | gad_source | dclid | [gw]braid
          | srsltid | fbclid | igshid | msclkid | yclid | twclid | ttclid | li_fat_id | mc_cid | mc_eid | mkt_tok | _ga
          | _gl | _hsenc | _hsmi | __hs(?:tc|sc|fp) | jsessionid | phpsessid | aspsessionid\w* | cfid | cftoken
          | oscsid | zenid ) (?:=|$)
      # These also name stories and conference talks, so the value must look like a token.
      | (?:sid|sessid|session_?id) = (?=.*[a-z]) (?=.*\d) [a-z0-9]{24,} $""",
    re.IGNORECASE | re.VERBOSE,
)

# Most links need neither the parser nor tidying: a lower-case name, and a path with no dot segment, escape or query.
_SEGMENT = r"(?!\.)[\w\-.~,+=@!*()]*+"
_PLAIN_LINK = re.compile(
    rf"(?:(https?://(?:(?!xn--)[a-z0-9-]++\.)++[a-z]++)(?=/)|(?!//))({_SEGMENT}(?:/{_SEGMENT})*+)(?:#|\Z)", re.ASCII
)


@dataclass(frozen=True)
class ParameterRules:
    """Which query parameters the normal form keeps, and on which hosts it keeps a route.

    Names are compared without case, and `*` is any run of characters. A site's rules go before the crawl's, those
    before the built-in list, and `keep` before `drop`.
    """

    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    sites: tuple[tuple[str, ParameterRules], ...] = ()  # each for a domain and its subdomains, the longest name first
    # Whether hosts keep their routes: these domains, the longest name first, and then any other. Stored digests are
    # made of the `repr`, so it leaves both out.
    site_routes: tuple[tuple[str, bool], ...] = field(default=(), repr=False)
    routes: bool = field(default=False, repr=False)

    @cached_property
    def digest(self) -> str:
        return md5(repr(self).encode(), usedforsecurity=False).hexdigest()

    def keeps_routes(self, host: str) -> bool:
        return next((keeps for name, keeps in self.site_routes if f".{host}".endswith(f".{name}")), self.routes)

    def apply(self, url: str) -> str:
        """`url`, which is normal but for its parameters and its route, without what is dropped of those."""
        if "#" in url:
            return self._apply_with_route(url)
        if "?" not in url and ";" not in url:
            return url
        rules = self._rules_for(url)
        start, _, query = url.partition("?")
        path = _SESSION_IN_PATH.sub(lambda found: found[0] if _is_kept(found[0][1:], rules) else "", start)
        query = "&".join([pair for pair in query.split("&") if pair and _is_kept(pair, rules)])
        tidied = f"{path}?{query}" if query else path
        # A shorter path can uncover more to tidy, as in `/a/..;jsessionid=1`.
        return tidied if path == start else normalize(tidied, parameters=self) or tidied

    def _apply_with_route(self, url: str) -> str:
        bare, _, route = url.partition("#")
        if not self.keeps_routes(host_of(bare)):
            return self.apply(bare)
        rules, (path, _, query) = self._rules_for(bare), route.partition("?")
        return self.apply(bare) + _route(f"#{path}", [pair for pair in query.split("&") if _is_kept(pair, rules)])

    def _rules_for(self, url: str) -> list[ParameterRules]:
        host = f".{host_of(url)}" if self.sites else ""
        return [*(rules for name, rules in self.sites if host.endswith(f".{name}")), self]


DEFAULT_PARAMETERS = ParameterRules()
# For code that does not know the crawl, whose rules are applied later:
ALL_PARAMETERS = ParameterRules(keep=("*",), routes=True)


def normalize(url: str, base: str | None = None, parameters: ParameterRules = DEFAULT_PARAMETERS) -> str | None:
    """The normal form of `url`, resolved against `base`; None unless it is a valid http(s) URL within the limit.

    It has no fragment. `normalize_with_route` is for where a route may count.
    """
    if len(url) > MAX_URL_LENGTH:
        url = url.partition("#")[0].strip(" \t\r\n")
        if len(url) > MAX_URL_LENGTH:
            return None
    normal = _plain(url, base) or _parsed(url, base)
    if normal and parameters is not ALL_PARAMETERS:
        normal = parameters.apply(normal)
    return normal if normal and len(normal) <= MAX_URL_LENGTH else None


def normalize_with_route(url: str, base: str | None = None, parameters: ParameterRules = ALL_PARAMETERS) -> str | None:
    """As `normalize`, with the route of `url` if `parameters` keep its host's. That of `base` never counts."""
    normal = normalize(url, base, parameters)
    return normal and parameters.apply(with_route(normal, url))


def with_route(url: str, link: str) -> str:
    """`url`, which has no route, with that of `link`. One that would make it too long is left off, as an anchor is."""
    route = route_of(link) if "#" in link else ""
    return url + route if len(url) + len(route) <= MAX_URL_LENGTH else url


def route_of(link: str) -> str:
    """The normal form of a link's route, with its `#`. It is empty for an anchor, and for an app's home."""
    fragment = link.partition("#")[2]
    if not fragment.startswith(_ROUTE_STARTS):
        return ""
    fragment = _SURROGATE.sub("\ufffd", fragment.partition("#")[0])  # a second `#` starts an anchor within the route
    escaped: str = join_url("about:blank", f"#{fragment}").removeprefix("about:blank")
    path, _, query = normalize_escapes(escaped).partition("?")
    anchorless = [pair for pair in query.split("&") if not pair.startswith("id=")]  # as docsify names a heading
    return _route(_SAME_FOLDER.sub("", path), anchorless)


def origin_of(url: str) -> str:
    """The scheme, host and port, with no slash after them."""
    return url[: url.index("/", 8)]


def path_of(url: str) -> str:
    """The path and the query, as they are requested: without a route."""
    return url[url.index("/", 8) :].partition("#")[0]


def without_route(url: str) -> str:
    """What is requested for a page. Only a route, such as `#/guide`, leaves a fragment in the normal form."""
    return url.partition("#")[0]


def host_of(url: str) -> str:
    """The host without its port. An IPv6 address keeps its brackets."""
    authority = url.split("/", 3)[2]
    return authority[: authority.index("]") + 1] if authority[0] == "[" else authority.partition(":")[0]


@lru_cache(maxsize=65536)
def site_of(host: str) -> str:
    """The registered domain, private suffixes included. An IP address or a bare name is its own site."""
    if "." not in host or host[0] == "[" or host.rpartition(".")[2].isdigit():
        return host
    return _suffixes().privatesuffix(host) or host


def key_of(text: str) -> int:
    """An unsigned 64-bit hash, the same as DuckDB's `md5_number_lower`."""
    return int.from_bytes(md5(text.encode(), usedforsecurity=False).digest()[8:], "little")


def normalize_escapes(text: str) -> str:
    """Decodes the escapes of unreserved characters, upper-cases the others, and escapes a stray percent sign."""
    return _ESCAPE.sub(_normal_escape, text) if "%" in text else text


def _route(path: str, pairs: list[str]) -> str:
    query = "&".join(filter(None, pairs))
    return f"{path}?{query}" if query else "" if path in _HOME_ROUTES else path


def _is_kept(pair: str, rules: list[ParameterRules]) -> bool:
    for each in rules:
        for patterns, is_kept in ((each.keep, True), (each.drop, False)):
            # Brackets, as in `filter[size]`, are plain characters here.
            if patterns and any(fnmatchcase(_name_of(pair), name.lower().replace("[", "[[]")) for name in patterns):
                return is_kept
    return not _NEEDLESS_PARAMETER.match(pair)


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0]).lower()


def _normal_escape(match: re.Match[str]) -> str:
    if match[1] is None:
        return "%25"
    character = chr(int(match[1], 16))
    return character if character in _UNRESERVED else match[0].upper()


def _plain(url: str, base: str | None) -> str | None:
    match = _PLAIN_LINK.match(url)
    if not match:
        return None
    origin, path = match.groups()
    if origin:
        return origin + path
    if base is None:
        return None
    prefix = _resolved(base, "" if not path else "/" if path[0] == "/" else "./")
    return prefix and prefix + path.removeprefix("/")


@lru_cache(maxsize=64)
def _resolved(base: str, reference: str) -> str | None:
    return _parsed(reference, base)


def _parsed(url: str, base: str | None) -> str | None:
    parsed = _parse(url, base)
    # Tidying can change what a host means, as in `127.1..`, so the parser sees whatever it changes.
    while parsed and (tidied := _tidy(parsed)) != parsed:
        parsed = _parse(tidied, None)
    return parsed


def _parse(url: str, base: str | None) -> str | None:
    if not url.isascii():
        url = _SURROGATE.sub("\ufffd", url)
    try:
        parsed: str = join_url(base or "about:blank", url)
    except ValueError:
        return _parse(url, None) if base else None  # an absolute link outlives a broken base
    return parsed.partition("#")[0] if parsed.startswith(_SCHEMES) else None


def _tidy(url: str) -> str:
    scheme, _, authority, rest = url.split("/", 3)
    host, colon, port = authority.rpartition("@")[2].partition(":")
    if not (host := host.rstrip(".")):
        return ""
    path, _, query = normalize_escapes(rest).partition("?")
    query = "&".join(filter(None, query.split("&")))
    return f"{scheme}//{host}{colon}{port}/{path}{'?' if query else ''}{query}"


@cache
def _suffixes() -> PublicSuffixList:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def mask_credentials(text: str) -> str:
    """The text, with stars for the user name and password of each URL in it."""
    return _CREDENTIALS.sub("://***@", text)


def unwrapped(text: str) -> str:
    """A pasted address without the quotes, angle brackets or link markup around it."""
    wrapped = _WRAPPED.fullmatch(text)
    return next(filter(None, wrapped.groups())).strip() if wrapped else text


def typed_urls(given: str, parameters: ParameterRules = DEFAULT_PARAMETERS) -> list[str]:
    """What a typed URL can mean: one URL, or without a scheme, its https form and then its http form."""
    if not (urls := _readings(given, parameters)):
        raise UserError(f"{given[:200]!r} is not an http or https URL.")
    return urls


def typed_url(given: str, parameters: ParameterRules = DEFAULT_PARAMETERS) -> str:
    return typed_urls(given, parameters)[0]


def typed_host(given: str) -> str:
    """Takes a host, or any URL on it."""
    if not (urls := _readings(given, DEFAULT_PARAMETERS)) or len(host := host_of(urls[0])) > _MAX_HOST_LENGTH:
        raise UserError(f"{given[:200]!r} is not a host name.")
    return host


def _readings(given: str, parameters: ParameterRules) -> list[str]:
    if len(given) > 4 * MAX_URL_LENGTH:
        return []
    text = unwrapped(given.strip().strip(_INVISIBLE))
    if HTTP_SCHEME.match(text):
        texts = [text]
    elif OTHER_SCHEME.match(text) or _NO_HOST.match(text):
        return []
    else:
        texts = [scheme + text.removeprefix("//") for scheme in reversed(_SCHEMES)]
    urls = [normalize_with_route(each, None, parameters) for each in texts]
    return [url for url in urls if url and "*" not in host_of(url)]
