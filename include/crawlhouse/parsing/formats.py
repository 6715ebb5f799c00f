"""Detects a body's format from its bytes, and tells from a URL or a media type whether to download it."""

import re
from collections.abc import Collection
from enum import StrEnum

from crawlhouse.parsing.charset import charset_of_bom
from crawlhouse.parsing.files.containers import OLE_SIGNATURE, ZIP_SIGNATURE, part_names
from crawlhouse.parsing.files.limits import Unreadable


class Format(StrEnum):
    """What can be read. Each has an entry in `readers.READERS`."""

    html = "html"
    text = "text"
    pdf = "pdf"
    word = "word"
    slides = "slides"
    sheet = "sheet"
    ebook = "ebook"
    postscript = "postscript"
    flash = "flash"
    json = "json"
    csv = "csv"


_SNIFFED_BYTES = 4096
_MEDIA_TYPE = re.compile(r"(?:^|,)\s*([\w.+-]+/[\w.+-]+)")
_HTML_TYPES = {"text/html", "application/xhtml+xml"}
_TEXT_TYPES = {"text/plain", "text/markdown", "text/x-markdown", "text/x-rst"}
_JSON_TYPE = re.compile(r"(?:application|text)/(?:x-|.+\+)?json")
# Windows gives a CSV file Excel's type. A real workbook is known by its first bytes.
_CSV_TYPE = re.compile(r"(?:application|text)/(?:x-)?(?:csv|(?:comma|tab)-separated-values|vnd\.ms-excel)")
_UNKNOWN_TYPES = {"", "application/octet-stream", "binary/octet-stream", "application/unknown", "unknown/unknown"}
_UNKNOWN_TYPES |= {"application/force-download", "application/x-download"}
_UNWANTED_TYPE = re.compile(
    r"(?:image|audio|video|font|model)/|text/(?:css|(?:x-)?(?:java|ecma)script)$|application/(?:x-)?(?:font-.*|ogg|wasm"
    r"|(?:java|ecma)script|g?tar|bzip2?|xz|zstd|7z-compressed|rar|rar-compressed|java-archive|rpm"
    r"|iso9660-image|apple-diskimage|msdownload|vnd\.(?:rar|ms-fontobject|android\.package-archive|debian\..*))$"
)
# Not gzip, which is how sitemaps come.
_UNWANTED_EXTENSION = re.compile(
    r"\.(?:a?png|avif|bmp|gif|heic|ico|jpe?g|psd|svgz?|tiff?|webp|aac|aiff?|flac|m4a|midi?|mp3|oga|ogg|opus|wav|wma"
    r"|3gp|avi|flv|m4v|mkv|mov|mp4|mpe?g|ogv|webm|wmv|eot|otf|ttf|woff2?|css|m?js|wasm"
    r"|7z|apk|bz2|deb|dmg|exe|iso|jar|msi|rar|rpm|tar|tar\.gz|tgz|whl|xz|zip|zst)$",
    re.IGNORECASE,
)
_ZIP_TYPES = {"application/zip", "application/x-zip", "application/zip-compressed", "application/x-zip-compressed"}
# HTML and plain text are not in these two tables: whatever is kept, they may be pages with links, or sitemaps.
_MEDIA_TYPES = {
    Format.pdf: re.compile(r"/(?:x-)?pdf$"),
    Format.word: re.compile(r"/(?:msword|(?:x-)?rtf)$|\.(?:ms-word|wordprocessingml|opendocument\.text)"),
    Format.slides: re.compile(r"powerpoint|\.(?:presentationml|opendocument\.presentation)"),
    Format.sheet: re.compile(r"excel|\.(?:spreadsheetml|opendocument\.spreadsheet)"),
    Format.ebook: re.compile(r"/epub\+zip$"),
    Format.postscript: re.compile(r"/postscript$"),
    Format.flash: re.compile(r"/(?:x-shockwave-flash|vnd\.adobe\.flash[.-]movie)$"),
}
EXTENSIONS = {
    Format.pdf: (".pdf",),
    Format.word: (".doc", ".docx", ".docm", ".odt", ".rtf"),
    Format.slides: (".ppt", ".pptx", ".pptm", ".pps", ".ppsx", ".ppsm", ".odp"),
    Format.sheet: (".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"),
    Format.ebook: (".epub",),
    Format.postscript: (".ps", ".eps"),
    Format.flash: (".swf",),
}
# An extension is only a hint. Wikis, code hosts and tag lists name pages after files, and libraries have names such as
# three.js. Such a URL is requested, and its response tells what it is.
_NAMES_A_PAGE = re.compile(
    r"/(?:wiki|blob|tags?|tagged|topics?|categor(?:y|ies)|labels?|packages?|projects?|search|users?)/|/[^/]+:[^/]+$|\.js$"
)
_NAMES_AN_ASSET = re.compile(r"/(?:assets?|static|js|scripts?|dist|vendor|images?|img|uploads?|files?)/|\.min\.js$")
_PATH = re.compile(r"[^/]*//[^/?#]*([^?#;]*)")

_SIGNATURES = {
    Format.pdf: re.compile(rb"\s*%PDF-"),
    Format.word: re.compile(rb"\{\\rtf"),
    Format.postscript: re.compile(rb"\x04?%!(?:PS|[\r\n])|\xc5\xd0\xd3\xc6"),
    Format.flash: re.compile(rb"[CFZ]WS[\x01-\x40]...[\x00-\x08\x0e-\x1f]", re.DOTALL),
}
_CONTAINER_PARTS = {
    Format.word: re.compile(r"worddocument|word/document\d*\.xml|application/vnd\.oasis\.opendocument\.text.*"),
    Format.slides: re.compile(r"powerpoint document|ppt/presentation\.xml|application/.*opendocument\.presentation.*"),
    Format.sheet: re.compile(r"(?:work)?book|xl/workbook\.(?:xml|bin)|application/.*opendocument\.spreadsheet.*"),
    Format.ebook: re.compile(r"application/epub\+zip|meta-inf/container\.xml"),
}
_OTHER_SIGNATURE = re.compile(
    rb"\x1f\x8b|\x89PNG|GIF8[79]a|\xff\xd8\xff|\0...ftyp|RIFF....(?:WEBP|WAVE|AVI )|OggS\0|ID3[\x02-\x04]|wOF[F2]"
    rb"|\x7fELF|Rar!\x1a|7z\xbc\xaf|\xfd7zXZ",
    re.DOTALL,
)
_LATE_PDF_SIGNATURE = re.compile(rb".{0,1024}%PDF-\d\.\d\s{1,4}(?:%|\d+ \d+ obj)", re.DOTALL)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_FIRST_TAG = re.compile(rb"(?:\s|<\?.*?>|<!--.*?-->)*+<(?:!doctype\s+)?([\w:]+)[\s>/]", re.DOTALL)
_PAGE_TAGS = {b"html", b"head", b"body"}
_FRAGMENT_TAG = re.compile(rb"script|iframe|h[1-6]|div|font|table|a|style|title|b|br|p|meta|link|frameset|center|ul")
_XML_ROOTS = {b"rss", b"feed", b"rdf:rdf", b"urlset", b"sitemapindex"}


def detect(body: bytes, content_type: str | None) -> Format | None:
    """The format of `body`, or None if it is not one that can be read. The bytes override the media type."""
    head, media_type = _head_of(body), media_type_of(content_type)
    if body.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)):
        return _format_in_container(body, media_type)
    if by_signature := next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None):
        return by_signature
    if _OTHER_SIGNATURE.match(head):
        return None
    first_tag = match[1] if (match := _FIRST_TAG.match(head.lower())) else b""
    if first_tag in _PAGE_TAGS:
        return Format.html
    if first_tag in _XML_ROOTS:
        return None
    if media_type not in _HTML_TYPES | _TEXT_TYPES and _LATE_PDF_SIGNATURE.match(head):
        return Format.pdf  # after a server script's stray output, which PDF viewers pass over too
    binary_bytes = len(_BINARY_BYTE.findall(head))
    if media_type in _UNKNOWN_TYPES:
        if _FRAGMENT_TAG.fullmatch(first_tag):
            return Format.html
        return None if binary_bytes or first_tag or not head else Format.text
    if binary_bytes > max(4, len(head) // 20):  # a few control bytes don't override a text media type
        return None
    if media_type in _HTML_TYPES:
        return Format.html
    if _JSON_TYPE.fullmatch(media_type):
        return Format.json
    if _CSV_TYPE.fullmatch(media_type):
        return None if first_tag else Format.csv
    return Format.text if media_type in _TEXT_TYPES else None


def data_format_of(url: str, found: str | None) -> str | None:
    """File hosts serve JSON and CSV as plain text, which is stored as such. Its records are read as its name says."""
    if found != Format.text or not (match := _PATH.match(url)):
        return found
    return {"json": Format.json, "csv": Format.csv, "tsv": Format.csv}.get(match[1].rpartition(".")[2].lower(), found)


def media_type_of(content_type: str | None) -> str:
    """The lower-case type in a Content-Type header, or "". Of several the last counts, as in a browser."""
    types: list[str] = _MEDIA_TYPE.findall((content_type or "").lower())
    return types[-1] if types else ""


def might_be_wanted(media_type: str, types: Collection[str]) -> bool:
    """Whether a body of this media type is worth downloading, when `types` are the formats to keep."""
    label = media_type_of(media_type)
    if label in _ZIP_TYPES:  # what a server that looks at the bytes calls a DOCX
        return any(name in types for name in _CONTAINER_PARTS)
    if _UNWANTED_TYPE.match(label):
        return False
    if Format.csv in types and _CSV_TYPE.fullmatch(label):
        return True
    return not any(name not in types and pattern.search(label) for name, pattern in _MEDIA_TYPES.items())


def has_unwanted_extension(url: str, types: Collection[str]) -> bool:
    """Whether the URL's path names a format not in `types`, or media, a font, a style sheet, a script or an archive."""
    path = match[1].lower() if (match := _PATH.match(url)) else ""
    ending = path[-8:]
    if "." not in ending or (_NAMES_A_PAGE.search(path) and not _NAMES_AN_ASSET.search(path)):
        return False
    if _UNWANTED_EXTENSION.search(ending):
        return True
    return any(name not in types and ending.endswith(extensions) for name, extensions in EXTENSIONS.items())


def _format_in_container(body: bytes, media_type: str) -> Format | None:
    """An unreadable container gets the format of its media type, so that the reader can report the error."""
    declared = next((name for name in _CONTAINER_PARTS if _MEDIA_TYPES[name].search(media_type)), None)
    try:
        parts = part_names(body)
    except Unreadable:
        return declared
    if "encryptedpackage" in parts:
        return declared or Format.word
    return next((name for name, pattern in _CONTAINER_PARTS.items() if any(map(pattern.fullmatch, parts))), None)


def _head_of(body: bytes) -> bytes:
    """The first bytes, with no byte order mark and in an encoding that keeps ASCII as it is."""
    head = body[:_SNIFFED_BYTES]
    charset = charset_of_bom(head)
    return head.decode(charset, "ignore").removeprefix("\ufeff").encode() if charset else head
