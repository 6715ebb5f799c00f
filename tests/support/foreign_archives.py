"""Web archives as other tools write them, made with warcio, and an import of them in the test's own process."""

import io
from datetime import UTC, datetime

from warcio.warcwriter import WARCWriter

from crawlhouse.lake.owners import local_owner
from crawlhouse.stages.amend.importing import Importer
from crawlhouse.stages.plan.admission import admit
from harness import WARM

SITE = "http://old.test"


def date(year):
    return datetime(year, 3, 4, 5, 6, 7, tzinfo=UTC)


def record(kind, url, block, year=2015, *, gzip=True, content_type=None, **fields):
    """The block is written as it is. A field such as `Refers_To` is WARC-Refers-To."""
    writer = WARCWriter(out := io.BytesIO(), gzip=gzip)
    fields = {"WARC-" + name.replace("_", "-"): value for name, value in fields.items()}
    fields.setdefault("WARC-Date", f"{date(year):%Y-%m-%dT%H:%M:%SZ}")
    url = SITE + url if url.startswith("/") else url
    # As a `resource`, its HTTP headers are not parsed and written again.
    made = writer.create_warc_record(
        url, "resource", io.BytesIO(block), len(block), content_type or f"application/http; msgtype={kind}", fields
    )
    made.rec_headers.replace_header("WARC-Type", kind)
    if "WARC-Payload-Digest" not in fields:
        made.rec_headers.remove_header("WARC-Payload-Digest")
        made.rec_type = "warcinfo"  # which gets none
    writer.write_record(made)
    return out.getvalue()


def http(body=b"", status=200, headers=None):
    body = body.encode() if isinstance(body, str) else body
    headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body), **(headers or {})}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value is not None)
    return f"HTTP/1.1 {status} Whatever\r\n{lines}\r\n".encode() + body


def response(url, body=b"", year=2015, status=200, headers=None, **options):
    return record("response", url, http(body, status, headers), year, **options)


def chunked(body, size=700):
    chunks = (body[start : start + size] for start in range(0, len(body), size))
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\n\r\n"


def saved(folder, *records):
    path = folder / f"{len(list(folder.glob('*.warc')))}.warc"
    path.write_bytes(b"".join(records))
    return path


def imported(rig, *paths):
    importer = Importer(rig.crawl, rig.definition, rig.deployment, admit)
    with local_owner() as owner:
        for ticket in importer.open_each(list(map(str, paths)), owner, WARM):
            rig.finish(ticket)
    return importer.summary


def topics(rig, origin=SITE):
    return {url.removeprefix(origin): title[3:] for url, title in rig.sql("SELECT url, title FROM pages")}


def captured(routes, origin=SITE, year=2015):
    return [response(origin + path, body, year) for path, body in routes.items()]
