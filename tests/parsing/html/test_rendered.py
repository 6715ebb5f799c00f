"""Shells, and the DOM that a browser makes of them."""

from dataclasses import replace

import pytest

from crawlhouse.config.records import RecordRule
from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.formats import Format
from crawlhouse.parsing.reading import ReadOptions, RecordSource
from crawlhouse.parsing.records.fields import read_fields
from crawlhouse.parsing.scan import scan
from crawlhouse.urls import ParameterRules

APP = "https://a.org/app/"
RENDERED = ReadOptions(is_rendered=True, counts_words=True, parameters=ParameterRules(site_routes=(("a.org", True),)))
PROSE = "The tide rises twice a day, and the harbour master writes down how high it came, for the boats that wait. " * 2
MENU = "<nav>" + "<a href=/a>Prices and plans</a> " * 12 + "</nav>"
NOTICE = "<noscript>You need to enable JavaScript to run this app.</noscript>"
SHELLS = {
    "create-react-app": f"{NOTICE}<div id=root></div>",
    "vite": "<div id=app></div>",
    "angular": "<app-root>Loading the dashboard, please wait</app-root>",
    "angular with a prefix": "<acme-root><div class=spinner></div></acme-root>",
    "next": '<div id=__next></div><script id=__NEXT_DATA__ type=application/json>{"page": "/"}</script>',
    "nuxt": "<div id=__nuxt><style>#nuxt-loading {}</style><div id=nuxt-loading><div>Loading...</div></div></div>",
    "ember": "<div id=ember-basic-dropdown-wormhole></div>",
    "flutter": "<picture id=splash><img class=center src=img/light-1x.png alt=''></picture>",
    "docsify": "<nav><a href=#/>EN</a> <a href=#/zh/>中文</a></nav><div id=app>Please wait...</div>",
    "swagger ui": "<header>Acme API</header><div id=swagger-ui></div>",
    "redoc": "<h1>Acme API</h1><redoc spec-url=api.json></redoc>",
    "custom element": "<header>Acme</header><shop-app></shop-app>",
    "loading": "<div class=x>Loading…</div>",
    "spinner": "<div><img src=/img/spinner.gif></div>",
    "notice": "<div>This site requires JavaScript.</div>",
    "menus": f"{MENU}<div id=root></div><footer><p>{PROSE}</p></footer>",
    "template in place": "<div id=app><h1>{{ product.title }}</h1><p>{{ product.description }}</p></div>",
    "inert template": f"<div id=app></div><template><p>{PROSE}</p></template>",
}
PAGES = {
    "prose": f"<div id=app></div><p>{PROSE}</p>",
    "prose in boxes": f"<div id=app></div><div>{PROSE}</div>",
    "short": "<h1>Closed today</h1>",
    "about loading": "<p>The loading dock is closed.</p>",
    "a rule": "<p>" + "-" * 400 + " Closed</p>",
    "chinese": "<div id=app></div><p>" + "潮水每天上涨两次。" * 10 + "</p>",
    "picture": "<img src=comic.png>",
    "rendered by the server": "<div id=root><h1>Opening hours</h1>Monday to Friday</div>",
    "shadow root": f"<shop-app><template shadowrootmode=open><div>{PROSE}</div></template></shop-app>",
    "for readers without scripts": f"<div id=app></div><noscript>{PROSE * 3}</noscript>",
    "only a menu": MENU,
}


def scanned(markup, options=RENDERED, url=APP, **headers):
    return scan(url, markup.encode(), {"content-type": "text/html; charset=utf-8", **headers}, "us", options=options)


@pytest.mark.parametrize("name", [*SHELLS, *PAGES])
def test_the_scan_and_the_document_agree_on_what_is_a_shell(name):
    markup = f"<!doctype html><title>App</title><body>{(SHELLS | PAGES)[name]}<script src=app.js></script>"
    row = read_document(APP, markup.encode(), "text/html; charset=utf-8", ReadOptions())
    quick = scanned(markup, ReadOptions(text=False))
    verdicts = {scanned(markup, ReadOptions()).is_shell, quick.is_shell, quick.document.is_shell, row.is_shell}
    assert verdicts == {name in SHELLS}


def test_a_page_without_scripts_is_no_shell():
    assert not scanned("<div id=root></div>", ReadOptions()).is_shell


@pytest.mark.parametrize("headers", [{}, {"link": "</app/>; rel=next"}], ids=["alone", "with a Link header"])
def test_only_a_rendered_page_links_to_routes_and_only_on_rendered_hosts(headers):
    hrefs = ["#/", "#/a?id=x", "#/a", "#top", "b#!c", "https://b.org/#/d", "https://b.org/#/e"]
    markup = "".join(f'<a href="{href}">link</a>' for href in hrefs) + "<b onclick=\"location.href='#/f'\">"
    targets = scanned(markup, url=f"{APP}#/here", **headers).links.targets
    assert targets == [APP, f"{APP}#/a", f"{APP}b#!c", "https://b.org/", f"{APP}#/f"]
    assert scanned(markup, replace(RENDERED, is_rendered=False)).links.targets == [f"{APP}b", "https://b.org/"]


def test_the_operations_of_swagger_ui_are_anchors():
    markup = "<a href=#/guide>Guide</a><div class=swagger-ui><a class=nostyle href=#/pet/addPet>/pet</a></div>"
    assert scanned(markup).links.targets == [f"{APP}#/guide"]


def test_a_components_style_hides_nothing_outside_it():
    tip = "<x-tip><template shadowrootmode=open><style>.body {display: none}</style></template></x-tip>"
    markup = f"<main><h1>Tides</h1><p>{PROSE}</p><p>It is <span class=body>not</span> safe to swim.</p>{tip}</main>"
    assert "It is not safe" in read_document(APP, markup.encode(), "text/html", RENDERED).text


def test_a_rendered_page_is_read_as_the_browser_showed_it():
    inner = "<x-price><template shadowrootmode=open><b class=price>12 €</b> <a href=#/buy>Buy</a></template></x-price>"
    shadow = f"<template shadowrootmode=open><h1>Café <slot></slot></h1><p>{PROSE}</p><p>{PROSE}{inner}</p></template>"
    head = "<!doctype html><meta charset=iso-8859-1><link rel=canonical href=#/tides>"
    markup = f"{head}<body>{NOTICE}<x-app>{shadow}tides</x-app>"
    row = read_document(APP, markup.encode(), "text/html; charset=iso-8859-1", RENDERED)
    assert (row.headline, row.canonical, row.rendered) == ("Café tides", f"{APP}#/tides", True)
    assert "harbour master" in row.text
    assert "JavaScript" not in row.text
    found = scanned(markup)
    assert found.links.targets == [f"{APP}#/tides", f"{APP}#/buy"]
    assert found.visible_words == 2 * len(PROSE.split()) + 4
    rule = RecordRule.model_validate({"fields": {"price": "x-app x-price > .price"}})
    source = RecordSource(APP, Format.html, "en", None, None, is_rendered=True)
    (record,) = read_fields("offer", rule, source, markup.encode(), "text/html").records
    assert record.fields == '{"price": "12 €"}'


def test_swagger_ui_is_one_page_with_all_its_operations():
    operation = (
        "<div class=opblock><button aria-expanded=false><span>GET</span><div><a href='#/boats/list{0}'>/boats/{0}</a>"
        "<div>Lists boat {0}</div></div></button></div>"
    )
    body = (
        "<section class=swagger-ui><header class=topbar>Select a definition</header><div class=information-container>"
        f"<h1>Harbour API</h1><p>{PROSE}</p></div><main>{''.join(map(operation.format, range(9)))}</main></section>"
    ).encode()
    text = read_document(APP, body, "text/html", RENDERED).text
    assert all(f"/boats/{n}" in text and f"Lists boat {n}" in text for n in range(9))
    assert "Select a definition" not in text
    assert scan(APP, body, {}, "crawlhouse", options=RENDERED).links.targets == []


@pytest.mark.parametrize(
    ("settings", "routes"),
    [("", ["", "#/api/", "#/READMEs"]), ("homepage: 'start.md'", ["#/README", "#/api/README.md", "#/READMEs"])],
)
def test_docsifys_readme_is_the_index_of_its_folder(settings, routes):
    links = "".join(f"<a href='#/{path}'>go</a>" for path in ("README?id=top", "api/README.md", "READMEs"))
    body = f"{links}<script>window.$docsify = {{{settings}}}</script>".encode()
    assert scan(APP, body, {}, "crawlhouse", options=RENDERED).links.targets == [APP + route for route in routes]
