import pytest

from crawlhouse.web.http.headers import MAX_WAIT, keep_alive_seconds, media_type, retry_after


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Text/HTML; charset=UTF-8", "text/html"),
        ("text/plain, text/html, */*", "text/html"),
        ('application/rss+xml; note="a, b/c"', "application/rss+xml"),
        ("html", None),
    ],
)
def test_the_media_type_stands_alone(value, expected):
    assert media_type(value) == expected


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("1.5", 1.5),
        ("7, 7", 7),
        ("9" * 400, MAX_WAIT),
        ("Thu, 01 Jan 1970 00:02:00 GMT", 20),
        ("Thu Jan  1 00:00:00 1970", 0),
        ("-1", None),
        ("soon", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_retry_after_is_seconds_or_a_date(value, seconds):
    assert retry_after({"Retry-After": value}, now=100) == seconds


def test_a_date_is_read_by_the_servers_clock():
    headers = {"Retry-After": "Mon, 01 Jan 2001 00:01:00 GMT", "Date": "Mon, 01 Jan 2001 00:00:00 GMT"}
    assert retry_after(headers, now=100) == 60


def test_a_connection_is_given_up_before_the_server_would_close_it():
    assert 0 < keep_alive_seconds({"Keep-Alive": "timeout=2, max=100"}) < 2
