"""Opens the two containers that office files come in, ZIP and OLE, without reading the document inside."""

from __future__ import annotations

import io
import zipfile
from typing import TYPE_CHECKING

from crawlhouse.parsing.files.limits import MAX_PARTS, Unreadable, check_limit

if TYPE_CHECKING:
    from olefile import OleFileIO

ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ZIP_DIRECTORY_ENTRY = b"PK\x01\x02"
_MAX_MIMETYPE = 100


def part_names(body: bytes) -> set[str]:
    """The names of a container's parts and the media type that it states, in lower case. They identify its format."""
    try:
        if body.startswith(OLE_SIGNATURE):
            with open_ole(body) as storage:  # only the top level: embedded objects lie deeper
                return {entry.name.lower() for entry in storage.root.kids}
        with open_zip(body) as archive:
            names = archive.namelist()
            stated = read_part(archive, "mimetype", _MAX_MIMETYPE) if "mimetype" in names else b""
            return {name.lower() for name in (*names, stated.decode("ascii", "replace").strip())}
    except Unreadable:
        raise
    except Exception as error:  # both libraries let errors of a dozen types out
        raise Unreadable(f"the file is corrupt ({error})") from error


def open_zip(body: bytes) -> zipfile.ZipFile:
    check_limit(MAX_PARTS, body.count(_ZIP_DIRECTORY_ENTRY), "parts")  # before a huge directory is parsed
    return zipfile.ZipFile(io.BytesIO(body))


def read_part(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    """At most `limit` bytes of a part, whatever size it claims. Empty if it is packed as no office file's parts are."""
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return b""  # zipfile unpacks the other methods without a bound
    with archive.open(name) as part:
        return part.read(limit)


def open_ole(body: bytes) -> OleFileIO:
    from olefile import OleFileIO

    return OleFileIO(io.BytesIO(body))
