import re
import unicodedata
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import quote, unquote, urljoin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.query.mirror.catalog import Catalog
from crawlhouse.query.mirror.names import extension_of
from crawlhouse.query.mirror.rewriting import link_between
from crawlhouse.urls import DEFAULT_PARAMETERS, normalize_with_route

AWKWARD = [
    *("a", "A", "a.html", "A.HTML", "a.", "a ", " a", "index", "index.html", "", ".git", "a@b", "a_b", "a:b"),
    *("con", "NUL.txt", "com¹", "aux .x", "PROGRA~1", "../..", "..\\..", "C:", "\0", "a\u200c", "\u202e", "%41"),
    *("é", "e\u0301", "É", "ı", "I", "i", "ß", "SS", "ẞ", "K", "k", "한" * 70, "😀" * 90, "ᾂ" * 90, "x" * 300),
]
PIECES = st.sampled_from(AWKWARD).map(lambda text: quote(text, "")) | st.sampled_from(["%E9", "%C9", "%ED%A0%80"])
PIECES |= st.text(max_size=4).map(lambda text: quote(text, ""))
URLS = st.builds(
    lambda origin, path, ending: normalize_with_route(f"{origin}/{'/'.join(path)}{ending}"),
    st.sampled_from(["http://a.org", "https://a.org", "http://[::1]:81", "http://con", f"http://{'h.' * 120}org"]),
    st.lists(PIECES, max_size=2) | st.lists(PIECES, max_size=40),
    st.just("") | st.builds(str.__add__, st.sampled_from(["?", "#/"]), PIECES),
).filter(bool)


def paths_of(urls):
    with closing(Catalog(":memory:", DEFAULT_PARAMETERS)) as catalog:
        catalog.create()
        return [catalog.new_path(url, ".html") for url in urls]


@given(st.lists(URLS, min_size=2, max_size=25))
def test_any_urls_get_paths_that_are_valid_and_distinct_on_every_system(urls):
    paths = paths_of(urls)
    folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
    for fold in (str.upper, str.lower, str.casefold):
        distinct = {fold(unicodedata.normalize("NFD", each)) for each in (*paths, *folders)}
        assert len(distinct) == len(paths) + len(folders)
    for path in paths:
        assert len(path.encode("utf-16-le")) // 2 <= 225
        assert path == unicodedata.normalize("NFC", path)
        assert unquote(urljoin(f"file:///m/{quote(paths[0])}", link_between(paths[0], path))) == f"file:///m/{path}"
        for name in path.split("/"):
            assert re.fullmatch(r'(?![. ])[^<>:"\\|?*]+(?<![. ])', name)
            assert name.isprintable()
            assert not PureWindowsPath(name).is_reserved()
            assert len(unicodedata.normalize("NFD", name).encode()) <= 255


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://a.org/", "a.org/index.html"),
        ("http://a.org:8080/Docs/intro.html", "a.org_8080/Docs/intro.html"),
        ("https://a.org/list.php?page=2&q=a%2Fb", "a.org/list.php@page=2&q=a_b.html"),
        ("https://a.org/cafe%CC%81/%E6%9D%B1%E4%BA%AC", "a.org/café/東京.html"),
        ("https://a.org/caf%E9", "a.org/caf_E9.html"),
        ("https://a.org/#/guide/intro", "a.org/index!guide_intro.html"),
        ("https://a.org/aux/..%2F..%2Fout", "a.org/_aux/_._.._out.html"),
    ],
)
def test_a_name_stays_close_to_its_url(url, path):
    assert paths_of([url]) == [path]


@pytest.mark.parametrize(
    ("path", "found_format", "media_type", "extension"),
    [
        ("/report.pdf", "html", "text/html", ".html"),
        ("/get?id=1.html", "pdf", "application/octet-stream", ".pdf"),
        ("/notes.html", "text", "text/plain", ".txt"),
        ("/get", "word", "application/msword", ".doc"),
        ("/a.ODT", "word", None, ".odt"),
        ("/css?family=Lato", None, "text/css", ".css"),
        ("/logo.png", None, "image/svg+xml", ".svg"),
        ("/a.jpeg", None, "image/jpeg", ".jpeg"),
        ("/a.woff2", None, "application/octet-stream", ".woff2"),
        ("/favicon", None, "image/vnd.microsoft.icon", ".ico"),
        ("/setup.exe", None, "text/html", ".bin"),
    ],
)
def test_the_extension_tells_a_browser_the_type(path, found_format, media_type, extension):
    assert extension_of(f"https://a.org{path}", found_format, media_type) == extension
