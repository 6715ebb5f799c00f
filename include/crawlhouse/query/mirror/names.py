"""Turns URLs into names of folders and files that are valid on Linux, Windows and macOS.

Two URLs can give one name. `Catalog` settles that.
"""

from __future__ import annotations

import re
import unicodedata
from hashlib import sha256
from urllib.parse import unquote

MAX_NAME = 80  # in UTF-16 units, as Windows counts, without the extension and a hash
MAX_FOLDERS = 100  # of a file's folders together
UNKNOWN = ".bin"

_MAX_NAME_BYTES = 200
_FORBIDDEN = re.compile(r'[<>:"/\\|?*]|~(?=\d)')  # `~1` may be another file's short name on Windows
_DEVICE = re.compile(r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³])(?= *(?:\.|$))", re.IGNORECASE)

# By `documents.format`. The first is for a URL that has none of them.
_OF_FORMATS = {
    "html": (".html", ".htm"),
    "text": (".txt",),
    "pdf": (".pdf",),
    "word": (".docx", ".doc", ".docm", ".odt", ".rtf"),
    "slides": (".pptx", ".ppt", ".pptm", ".pps", ".ppsx", ".ppsm", ".odp"),
    "sheet": (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"),
    "ebook": (".epub",),
    "postscript": (".ps", ".eps"),
    "flash": (".swf",),
    "json": (".json",),
    "csv": (".csv", ".tsv"),
}
# By the end of a media type. Python's `mimetypes` lacks many, and differs between its releases.
_OF_DOCUMENT_TYPES = {
    "msword": ".doc",
    "rtf": ".rtf",
    "opendocument.text": ".odt",
    "ms-powerpoint": ".ppt",
    "opendocument.presentation": ".odp",
    "ms-excel": ".xls",
    "opendocument.spreadsheet": ".ods",
    "tab-separated-values": ".tsv",
}
_OF_ASSET_TYPES = {
    **{name: (f".{name}",) for name in ("css", "gif", "webp", "avif", "bmp", "jxl", "woff", "woff2", "otf", "json")},
    **{name: (f".{name}",) for name in ("pdf", "mp4", "webm", "ogg", "wav", "vtt")},
    **dict.fromkeys(("javascript", "ecmascript"), (".js", ".mjs")),
    **dict.fromkeys(("jpeg", "jpg"), (".jpg", ".jpeg")),
    **dict.fromkeys(("ttf", "truetype", "sfnt"), (".ttf", ".otf")),
    "png": (".png", ".apng"),
    "svg+xml": (".svg",),
    "icon": (".ico",),
    "tiff": (".tif", ".tiff"),
    "fontobject": (".eot",),
    "audio/mpeg": (".mp3",),
}
_OF_ASSETS = tuple(extension for extensions in _OF_ASSET_TYPES.values() for extension in extensions)


def extension_of(url: str, found_format: str | None, media_type: str | None) -> str:
    """One by which a browser will know the type: the URL's own if that fits. An asset has no format."""
    own, media_type = f".{_parts(url)[0][-1].rpartition('.')[2].lower()}", media_type or ""
    if found_format:
        fitting = _OF_FORMATS.get(found_format, (UNKNOWN,))
        declared = (extension for end, extension in _OF_DOCUMENT_TYPES.items() if media_type.endswith(end))
        return next(each for each in (own, *declared, fitting[0]) if each in fitting)
    fitting = next((each for end, each in _OF_ASSET_TYPES.items() if media_type.endswith(end)), (UNKNOWN, *_OF_ASSETS))
    return own if own in fitting else fitting[0]


def names_of(url: str, extension: str) -> tuple[list[str], str]:
    """A URL's folders, of which the first is its host, and its file's name without the extension."""
    (*folders, name), query, route = _parts(url)
    if name.lower().endswith(extension):
        name = name[: -len(extension)]
    name = (name or "index") + (f"@{query}" if query else "") + (f"!{route.lstrip('!/')}" if route else "")
    return [_valid(folder) for folder in folders], _valid(name)


def with_hash(name: str, of: str) -> str:
    return f"{name}-{sha256(of.encode()).hexdigest()[:8]}"


def folded(path: str) -> str:
    """Equal for any two paths that a file system may take for one, by case or by Unicode normalisation."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).casefold().upper().casefold())


def length_of(name: str) -> int:
    return len(name.encode("utf-16-le")) // 2


def _parts(url: str) -> tuple[list[str], str, str]:
    rest, _, route = url.partition("#")
    path, _, query = rest.partition("?")
    return path.split("/")[2:], query, route


def _valid(escaped: str) -> str:
    name = unquote(escaped, errors="surrogateescape")
    if not (name.isascii() and name.isprintable()):
        name = unicodedata.normalize("NFC", "".join(map(_shown, name)))
    name = _FORBIDDEN.sub("_", name)
    if _is_long(name):
        name = name[:MAX_NAME]
        while _is_long(name):
            name = name[:-1]
        name = with_hash(name, escaped)
    # Windows drops a dot or a space at the end, and a dot at the start hides a file.
    name = re.sub(r"^[. ]|[. ]$", "_", name) or "_"
    return f"_{name}" if _DEVICE.match(name) else name


def _shown(character: str) -> str:
    """A byte that is not UTF-8 is shown in hex. macOS ignores or refuses invisible and unassigned characters."""
    if "\udc80" <= character <= "\udcff":
        return f"_{ord(character) - 0xDC00:02X}"
    return character if character.isprintable() else "_"


def _is_long(name: str) -> bool:
    forms = name, unicodedata.normalize("NFD", name)
    return length_of(name) > MAX_NAME or any(len(form.encode()) > _MAX_NAME_BYTES for form in forms)
