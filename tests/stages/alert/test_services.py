"""What real Apprise plugins put on the wire. Those with a fixed address are pointed at the loopback inbox."""

import json
import re
import socket

import pytest
import requests

from crawlhouse.stages.alert import courier
from crawlhouse.stages.alert.message import Message, MessageItem, defuse
from inbox import TOKEN, MailServer

HOSTILE = (
    "seven days @everyone @room <!channel> <@U1> <at>ann</at> <b>x</b> **bold** _it_ `code` ~~no~~ ||hid|| "
    "[click](http://evil.test) &#64;here #general :smile:\r\nBcc: eve@evil.test\n# Heading"
)
LIVE = r"@\w|<!|<@|<at>|<b>x|\*\*bold|\b_it_|`code|~~|\|\||\]\(|&#64;|#general|:smile:|\nBcc|\n# Heading"
URL = "https://example.org/@everyone/a_b?q=1"
MESSAGE = Message("crawlhouse: test, batch 2", "1 page changed.", [MessageItem("Changed", URL, [("+", HOSTILE)])], 1)
SLACK = "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"
DISCORD = f"discord://{'1' * 24}/{'t' * 64}"
TELEGRAM = "tgram://123456789:abcdefg_hijklmnop/100"
SERVICES = {
    "slack": SLACK,
    "slack blocks": SLACK + "?blocks=yes",
    "slack markdown": SLACK + "?format=markdown",
    "discord": DISCORD,
    "discord embeds": DISCORD + "?format=markdown",
    "telegram": TELEGRAM,
    "telegram markdown": TELEGRAM + "?format=markdown",
    "teams": "workflow://{address}/abcdef/signature",
    "matrix": "matrix://user:token@{address}?mode=matrix",
    "matrix html": "matrix://user:token@{address}?mode=matrix&format=html",
    "mattermost": "mmost://{address}/3ccdd113474722377935511fc85d3dd4",
}


@pytest.fixture
def send(inbox, monkeypatch):
    def loopback_only(host, *args, **options):
        assert host == "127.0.0.1"
        return resolve(host, *args, **options)

    def deliver(url, message):
        url = url.format(address=inbox.address)
        service = type(courier._service(url))
        for name in ("notify_url", "webhook_url"):
            if isinstance(getattr(service, name, None), str):
                monkeypatch.setattr(service, name, f"http://{inbox.address}/")
        if url.startswith("workflow"):  # it knows only HTTPS
            monkeypatch.setattr(requests, "post", lambda to, **options: post(to.replace("https:", "http:"), **options))
        assert courier.deliver(url, message) is None
        (payload,) = inbox.payloads
        return payload

    resolve, post = socket.getaddrinfo, requests.post
    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    return deliver


def strings(value):
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in strings(each)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("url", SERVICES.values(), ids=SERVICES)
def test_crawled_text_is_no_markup_and_no_mention(send, url):
    payload = send(url, MESSAGE)
    (text,) = [each for each in strings(payload) if "seven" in each]
    assert re.findall(LIVE, text) == []
    assert "example.org/%40everyone/a_b" in text.replace("\\", "")
    assert "mention" not in json.dumps(payload)


@pytest.mark.parametrize(
    ("name", "limit"), [("discord", 2000), ("teams", 1000), ("telegram", 4096), ("slack blocks", 3000)]
)
def test_a_message_fits_its_service_and_counts_the_rest(send, name, limit):
    items = [MessageItem("Changed", f"https://example.org/{n}", [("+", "a & b. 😀 " * 20)] * 3) for n in range(10)]
    text = max(strings(send(SERVICES[name], Message("crawlhouse: test", "500 pages changed.", items, 500))), key=len)
    assert limit / 2 < len(text.encode("utf-16-le")) // 2 <= limit
    assert re.search(rf"And\s{500 - text.count('Changed:')}\smore", text)


def test_a_webhook_has_the_exact_url_and_readable_words(send, inbox):
    text = send(inbox.channel, MESSAGE)["message"]
    assert f"Changed: {URL}\n(+) seven days" in text
    assert re.findall(LIVE, text.replace(URL, "")) == []


@pytest.mark.parametrize("layout", ["", "&format=html"])
def test_a_mail_gets_no_header_and_no_tag_from_a_page(layout):
    server = MailServer()
    try:
        url = f"mailto://{server.address}?from=bot@example.org&to=ann@example.org{layout}"
        assert courier.deliver(url, MESSAGE) is None
    finally:
        server.stop()
    (mail,) = server.mails
    assert (mail["Subject"], mail["To"], mail["Bcc"]) == (MESSAGE.title, "ann@example.org", None)
    body = mail.get_body().get_content()
    assert URL in body
    assert "seven" in body
    assert re.findall(LIVE, body.replace(URL, "")) == []


def test_a_long_diff_crowds_out_no_page_and_no_old_value_stands_alone():
    lines = [(" ", "name: lamp"), ("-", "old " * 20), ("+", "new " * 20)] * 3
    items = [MessageItem("Changed", f"https://example.org/{n}", lines) for n in range(5)]
    body = Message("title", "5 pages changed.", items, 5).body(lambda text: len(text) <= 1500)
    pairs = [(part.count("(-)"), part.count("(+)")) for part in body.split("Changed:")[1:]]
    assert pairs == [(2, 2), (2, 2), (1, 1), (1, 1), (1, 1)]
    assert body.count("(…)") == 5


def test_ordinary_text_stays_as_it_is():
    text = 'price_in_eur: 1.299,50 € (was $5 | 10% > 3) at 12:30:45, "Q&A" [1] — 文字'
    assert defuse(text) == text


def test_a_failure_is_explained_without_the_url(inbox):
    inbox.status = 503
    assert courier.deliver(inbox.channel, MESSAGE) == "the service answered with HTTP 503"
    for url in ("", f"nonesuch://{TOKEN}", f"slack://{TOKEN}", f"https://example.org/{TOKEN}"):
        assert TOKEN not in courier.fault_of(url)
