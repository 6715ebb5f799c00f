"""The options for extraction, and the result of a scan. Extraction itself returns a `tables.DocumentRow`."""

from dataclasses import dataclass, field
from typing import Literal

from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.links import Links
from crawlhouse.parsing.listings import ListingKind
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import DEFAULT_PARAMETERS, ParameterRules


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """`keep` and `drop` are CSS selectors: for the main content, and for what is never part of the text."""

    text: bool = True
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    parameters: ParameterRules = DEFAULT_PARAMETERS
    method: Literal["model", "trafilatura"] = "model"
    markdown: bool = False
    chunk_size: int | None = None
    is_rendered: bool = False  # the body is a browser's DOM, whose links keep their routes
    counts_words: bool = False  # in the scan, by which renderings are judged
    finds_assets: bool = False  # in the scan


@dataclass(frozen=True, slots=True)
class RecordSource:
    """What extraction has found in a page, for reading its records."""

    url: str
    format: Format
    language: str | None
    text: str | None
    structured_data: str | None
    is_rendered: bool = False


@dataclass(slots=True, kw_only=True)
class Scan:
    """What the scan of a body finds at fetch time."""

    # A format's reader sets these:
    charset: str | None = None
    links: Links = field(default_factory=Links)
    refresh_to: str | None = None  # with all its query parameters
    is_shell: bool = False
    document: DocumentRow | None = None  # if no text is wanted, this saves parsing the page a second time
    visible_text: str = ""
    own_text: str = ""  # the same without menus, footers and side bars
    images: list[str] = field(default_factory=list)  # the addresses of the images among that text
    assets: list[str] = field(default_factory=list)  # only with `finds_assets`; with all their query parameters
    metas: tuple[tuple[str, str], ...] = ()  # the name and content of each <meta>
    # `scan` works these out from the above, in the same way for every format:
    format: Format | None = None
    links_hash: str = ""
    noindex: bool = False
    nofollow: bool = False
    fingerprint: int | None = None
    trap_signature: int | None = None
    content_digest: str | None = None  # of `own_text`, exactly; only if no text is wanted
    opt_outs: tuple[str, ...] = ()
    tdm_allowed: bool = False  # the page waives its mining rights, whatever its site's tdmrep.json says
    relevance: float = 0
    visible_words: int = 0  # only with `counts_words`
    visible_hash: str = ""  # likewise
    says_not_found: bool = False  # likewise: `own_text` is no more than such a notice
    # A sitemap or a feed has these, and no `format`:
    listing: ListingKind | None = None
    lastmods: list[float | None] = field(default_factory=list)  # for each link, in seconds since the epoch
    warning: str | None = None  # says what was cut off
