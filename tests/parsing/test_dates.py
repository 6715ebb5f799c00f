import subprocess
import sys
from datetime import UTC, datetime

import pytest

from crawlhouse.parsing.dates import parse_date
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("2024-05-01T12:00+02:00", None, "2024-05-01T10:00"),
        ("Wed, 01 May 2024 12:00:00 +0200", None, "2024-05-01T10:00"),
        ("2024/5/1", "de", "2024-05-01"),
        ("2024年5月1日", None, "2024-05-01"),
        ("2024년 5월 1일", None, "2024-05-01"),
        ("Posted on May 1st, 2024 by Ann", None, "2024-05-01"),
        ("Sept. 3, 2020", "ja", "2020-09-03"),
        ("Tuesday 22nd October, 2024", "xx", "2024-10-22"),
        ("01-May-2024", None, "2024-05-01"),
        ("Veröffentlicht am 1. März 2024", "de", "2024-03-01"),
        ("le 1er février 2024 à 10h30", "fr", "2024-02-01"),
        ("3 novembre 2024", "en", "2024-11-03"),
        ("3 de enero de 2024", None, "2024-01-03"),
        ("3 mar 2024", "es", "2024-03-03"),
        ("12 maj 2024", "sv", "2024-05-12"),
        ("1. desember 2024", "no", "2024-12-01"),
        ("5 января 2024 г.", None, "2024-01-05"),
        ("2024. május 1.", "hu", "2024-05-01"),
        ("5 marraskuuta 2024", "fi", "2024-11-05"),
        ("5 listopada 2024", "pl", "2024-11-05"),
        ("5 listopada 2024", "hr", "2024-10-05"),
        ("May 1, 2024 10:30 PM", None, "2024-05-01"),
        ("25/12/2024", None, "2024-12-25"),
        ("12/25/2024", "de", "2024-12-25"),
        ("01.02.2024", "de", "2024-02-01"),
        ("01/02/2024", "fr", "2024-02-01"),
        ("2024. 5. 1.", "ko", "2024-05-01"),
        ("令和元年5月1日", "ja", "2019-05-01"),
        ("\u200f١ مايو، ٢٠٢٤", None, "2024-05-01"),
        ("5 تشرين الثاني 2024", "ar", "2024-11-05"),
    ],
)
def test_a_whole_date_is_parsed(text, language, expected):
    assert parse_date(text, language) == datetime.fromisoformat(expected).replace(tzinfo=UTC)


@pytest.mark.parametrize("language", [None, "en", "es"])
@pytest.mark.parametrize(
    "text",
    [
        *("yesterday", "gestern", "3 days ago", "3 days 2024", "today 3, 2024"),
        *("May 2024", "1 May", "2024", "May 5 24", "Monday 12, 2024", "10:30 May 2024", "12 noon 2024"),
        *("01/02/2024", "01.02.2024", "5 listopada 2024", "31 February 2024", "1 January 1970", "Top 10 2024", ""),
        *("2024-05", "2024-W18", "1899-12-30", "1900-01-01", "1970-01-01T00:00+01:00", "31 December 1969 19:00 EST"),
    ],
)
def test_nothing_is_guessed(text, language):
    assert parse_date(text, language) is None


def test_a_page_is_dated_in_its_declared_language():
    page = "<html lang=pl-PL><main><time>5 października 2024</time></main>".encode()
    row = read_document("http://a.test/", page, "text/html", ReadOptions(text=False))
    assert row.published_at == datetime(2024, 10, 5, tzinfo=UTC)


def test_standard_dates_english_dates_and_junk_do_not_import_dateparser():
    texts = ["2024-05-01", "Wed, 01 May 2024 12:00:00 GMT", "2024/05/01", "3 hours ago", "01/02/2024", "word 1 " * 999]
    texts += ["May 1st, 2024", "1 Sept. 2024"]
    code = (
        f"import sys, crawlhouse.parsing.dates as d; [*map(d.parse_date, {texts})]; print('dateparser' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
