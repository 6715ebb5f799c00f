"""The functions that parser processes run for `extract.records`. Only a crawl that has such rules imports them."""

from crawlhouse.config.records import RecordRule
from crawlhouse.parsing.reading import RecordSource
from crawlhouse.parsing.records.collector import RecordCollector
from crawlhouse.parsing.records.fields import read_fields
from crawlhouse.parsing.records.function import UserFunction, run_function
from crawlhouse.web.warc import read_page


def collect_records(name: str, how: RecordRule | UserFunction, source: RecordSource, member: bytes) -> RecordCollector:
    """`member` is the page's WARC record."""
    stored = read_page(member)
    page = source, stored.body, stored.headers.get("Content-Type")
    return run_function(name, how, *page) if isinstance(how, UserFunction) else read_fields(name, how, *page)
