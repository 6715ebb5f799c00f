"""The captures of an import's files. They are listed in one pass, and then read again one by one, in any order."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import xxhash
from isal import isal_zlib
from requests.structures import CaseInsensitiveDict

from crawlhouse.config.definition import Definition
from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.stores import Store
from crawlhouse.parsing.scan import HEADERS
from crawlhouse.stages.amend.importing.files import Damage, WarcFile, WarcRecord, has_digest, read_records
from crawlhouse.stages.amend.importing.responses import response_in
from crawlhouse.stages.amend.importing.summary import ImportSummary
from crawlhouse.stages.fetch.visitor import LISTING_BYTES
from crawlhouse.system.columns import Hash
from crawlhouse.urls import key_of, normalize, normalize_with_route, without_route
from crawlhouse.web import warc
from crawlhouse.web.http.client import Response
from crawlhouse.web.http.decoding import too_large
from crawlhouse.web.http.headers import media_type
from crawlhouse.web.http.outcome import Outcome

# A header that the lake's copy of an encoded body gains, by which a revisit record in a later import finds it.
SOURCE_DIGEST = "Crawlhouse-Source-Digest"

_ID_FIELDS = ("warc-record-id", "warc-concurrent-to")
_TYPES = ("warcinfo", "request", "resource", "metadata", "conversion", "continuation")
_ROOM_FOR_FRAMING = 1.1  # headers and chunk sizes
_NOT_A_GET = re.compile(rb"(?:HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE|CONNECT) ")


@dataclass(slots=True)
class ArchivedCapture:
    """A response or a revisit record. A file is a number in `Archives.files`."""

    url: str
    captured_at: float
    file: int
    start: int
    outcome: str = Outcome.ok
    status: int | None = None
    content_type: str | None = None
    redirect_to: str | None = None
    # Keys of the record's id and those of its request. A row for a request that is no GET has nothing else.
    ids: list[Hash] = field(default_factory=list)
    is_request: bool = False
    is_revisit: bool = False  # its body is another record's
    # Keys of what a revisit may know a body by, the surest first: a record id, a digest, a URL with a date or an ETag.
    names: list[Hash] = field(default_factory=list)
    head_hash: Hash | None = None
    body_hash: Hash | None = None
    dom_file: int | None = None
    dom_start: int | None = None
    # What a revisit refers to:
    original_url: str | None = None
    original_at: float | None = None
    # The plan adds where that is, in the files or in the lake:
    original_file: int | None = None
    original_start: int | None = None
    warc_filename: str | None = None
    warc_record_offset: int | None = None
    warc_record_length: int | None = None


class Archives:
    def __init__(self, files: Sequence[WarcFile], definition: Definition, store: Store, scratch: Path) -> None:
        # The last file takes a copy of each record that cannot be found again by an offset.
        self.files = [*files, WarcFile("a temporary copy", scratch / "copies.warc.gz", 0, 0, is_gzipped=True)]
        self._parameters, self._store = definition.parameter_rules, store
        self._max_body = max(definition.fetch.max_bytes, LISTING_BYTES)
        self._max_block = int(self._max_body * _ROOM_FOR_FRAMING)

    def captures(self, summary: ImportSummary, progress: Callable[[str], None]) -> Iterator[ArchivedCapture]:
        self.files[-1].path.touch()
        for number, file in enumerate(self.files[:-1]):
            last: ArchivedCapture | None = None  # it waits for the DOM that may follow it
            for record in read_records(file, self._max_block):
                if isinstance(record, Damage):
                    summary.note_damage(file.name, record)
                    continue
                try:
                    if last and _is_dom_of(record, last):
                        self._add_dom(last, record, number)
                    elif capture := self._capture_in(record, number, summary):
                        yield from [last] if last else ()
                        last = capture
                    summary.records += 1
                except ValueError as error:
                    url = record.fields.get("WARC-Target-URI")
                    summary.note_damage(file.name, Damage(record.offset, url, str(error), record.unpacked_offset))
                if not summary.records % 1000:
                    progress(f"Reading {file.name}: {summary.records:,} records so far")
            yield from [last] if last else ()
        self.files[-1] = replace(self.files[-1], end=self.files[-1].path.stat().st_size)

    def response(self, capture: ArchivedCapture) -> Response:
        """A revisit gets the body of its original."""
        url, at = without_route(capture.url), capture.captured_at
        if capture.outcome == Outcome.too_large:  # its block may never have been read
            error = str(too_large(self._max_body))
            return Response(url, Outcome.too_large, capture.status, error, started_at=at)
        record = self._record(capture.file, capture.start)
        if not capture.is_revisit:
            return _with_source_digest(response_in(record, url, at, self._max_body), record)
        if capture.original_file is not None:
            source = self._record(capture.original_file, capture.original_start or 0)
            original = _with_source_digest(response_in(source, url, at, self._max_body), source)
        elif stored := self.stored(capture):
            original = stored
        else:
            raise CrawlhouseError(f"The lake has just lost the body that {url} refers to. Run the import again.")
        own = response_in(record, url, at, self._max_body) if record.block else None
        if own is None or own.outcome is Outcome.not_modified:
            return replace(original, wire_bytes=len(record.block or b""))
        return replace(own, body=original.body)

    def dom(self, capture: ArchivedCapture) -> bytes | None:
        return None if capture.dom_file is None else self._record(capture.dom_file, capture.dom_start or 0).block

    def is_made_up(self, capture: ArchivedCapture) -> bool:
        return warc.MADE_UP in self._record(capture.file, capture.start).fields

    def is_original(self, revisit: ArchivedCapture, *, is_dated: bool) -> bool:
        """Whether the lake has the body that the plan proposes, and it is the one that the revisit refers to."""
        if (stored := self.stored(revisit)) is None:
            return False
        digest = self._record(revisit.file, revisit.start).fields.get("WARC-Payload-Digest")
        if is_dated or has_digest(stored.body, digest) or (digest and stored.headers.get(SOURCE_DIGEST) == digest):
            return True
        return any(name in revisit.names for name in _etag_names(revisit.original_url, stored.headers.get("ETag")))

    def _capture_in(self, record: WarcRecord, file: int, summary: ImportSummary) -> ArchivedCapture | None:
        fields, kind = record.fields, record.fields.get("WARC-Type")
        if not kind:
            raise ValueError("it has no WARC-Type")
        ids = [key_of(value) for name, value in fields.headers if name.lower() in _ID_FIELDS]
        if kind not in ("response", "revisit"):
            summary.skipped[kind if kind in _TYPES else "unknown"] += 1
            is_no_get = kind == "request" and (record.block is None or _NOT_A_GET.match(record.block))
            return ArchivedCapture("", 0, file, 0, ids=ids, is_request=True) if is_no_get else None
        if not (target := fields.get("WARC-Target-URI")):
            raise ValueError("it has no WARC-Target-URI")
        if (url := normalize(target, None, self._parameters)) is None:
            summary.leave_out("no valid http(s) URL", target.rpartition("@")[2][:200])
            return None
        if (at := _seconds(fields.get("WARC-Date"))) is None:
            raise ValueError("it has no valid WARC-Date")
        if at > time.time():
            raise ValueError(f"its date, {fields['WARC-Date']}, is in the future by this machine's clock")
        is_bare = kind == "revisit" and not record.block
        response = Response(url, Outcome.not_modified) if is_bare else response_in(record, url, at, self._max_body)
        capture = ArchivedCapture(url, at, *self._place(record, file), response.outcome, response.status, ids=ids)
        capture.content_type = response.content_type
        capture.redirect_to = response.redirect_to and self._parameters.apply(response.redirect_to)
        if response.outcome is not Outcome.not_modified:
            told = response.outcome, response.status, capture.redirect_to, *map(response.headers.get, HEADERS)
            capture.head_hash = xxhash.xxh3_64_intdigest(ascii(told).encode())
        if response.outcome is Outcome.not_modified or (kind == "revisit" and response.outcome is Outcome.ok):
            self._note_reference(capture, record, response)
        elif response.outcome is Outcome.ok:
            capture.body_hash = xxhash.xxh3_64_intdigest(response.body)
            capture.names = _names(fields.get("WARC-Record-ID"), fields.get("WARC-Payload-Digest"), url, at)
            capture.names += _etag_names(url, response.headers.get("ETag"))
        return capture

    def _note_reference(self, capture: ArchivedCapture, record: WarcRecord, response: Response) -> None:
        fields, is_304 = record.fields, response.outcome is Outcome.not_modified
        target = fields.get("WARC-Refers-To-Target-URI", capture.url).strip("<>")
        url = normalize(target, None, self._parameters) or capture.url
        capture.is_revisit, capture.outcome = True, Outcome.ok
        capture.original_url, capture.original_at = url, _seconds(fields.get("WARC-Refers-To-Date"))
        digest = fields.get("WARC-Payload-Digest")
        if is_304 and has_digest(b"", digest):  # that of its own payload
            digest = None
        capture.names = _names(fields.get("WARC-Refers-To"), digest, url, capture.original_at)
        if is_304:
            capture.names += _etag_names(url, response.headers.get("ETag") or fields.get("WARC-Etag"))

    def _add_dom(self, capture: ArchivedCapture, record: WarcRecord, file: int) -> None:
        """Its URL has the page's route, whether or not the crawl keeps routes: the scope judges that."""
        routed = normalize_with_route(record.fields.get("WARC-Target-URI", "")) or ""
        capture.url += routed[len(without_route(routed)) :]
        capture.dom_file, capture.dom_start = self._place(record, file)
        capture.body_hash = xxhash.xxh3_64_intdigest(record.block or b"", capture.body_hash or 0)

    def _place(self, record: WarcRecord, file: int) -> tuple[int, int]:
        if record.unpacked_offset is None:
            return file, record.offset
        with self.files[-1].path.open("ab") as copies:
            start = copies.tell()
            copies.write(isal_zlib.compress(record.head + (record.block or b""), 1, 31))
        return len(self.files) - 1, start

    def _record(self, file: int, start: int) -> WarcRecord:
        with closing(read_records(self.files[file], self._max_block, start)) as records:
            record = next(records, None)
        if not isinstance(record, WarcRecord):
            raise CrawlhouseError(f"{self.files[file].name} has changed while it was being imported.")
        return record

    def stored(self, capture: ArchivedCapture) -> Response | None:
        """The body in the lake that the capture names. None if it has expired, or been purged."""
        key = str(capture.warc_filename)
        member = self._store.get_range(key, capture.warc_record_offset or 0, capture.warc_record_length or 0)
        try:
            stored = warc.read_record(member or b"")
        except ValueError:
            return None
        return Response(
            without_route(capture.url),
            Outcome.ok,
            stored.status,
            headers=stored.headers,
            content_type=media_type(stored.headers.get("Content-Type", "")),
            body=stored.body,
            started_at=capture.captured_at,
        )


def _is_dom_of(record: WarcRecord, capture: ArchivedCapture) -> bool:
    is_dom = (record.fields.get("WARC-Type"), record.fields.get("Content-Type")) == ("conversion", warc.DOM_TYPE)
    return is_dom and bool(record.block) and key_of(record.fields.get("WARC-Refers-To", "")) in capture.ids


def _with_source_digest(response: Response, record: WarcRecord) -> Response:
    digest = record.fields.get("WARC-Payload-Digest")
    if not digest or not any(name in response.headers for name in ("Content-Encoding", "Transfer-Encoding")):
        return response
    return replace(response, headers=CaseInsensitiveDict({**response.headers, SOURCE_DIGEST: digest}))


def _names(record_id: str | None, digest: str | None, url: str, at: float | None) -> list[Hash]:
    return [key_of(name) for name in (record_id, digest and digest.lower(), at and f"{url} {int(at)}") if name]


def _etag_names(url: str | None, etag: str | None) -> list[Hash]:
    return [key_of(f"{url} {etag.removeprefix('W/')}")] if etag else []


def _seconds(date: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(date or "")
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
    return seconds if seconds > 0 else None
