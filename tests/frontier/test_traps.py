import itertools
import random
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from crawlhouse.frontier.traps import pattern_of
from harness import Rig
from loopback import Server, article


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("/events/2031/01/01", "/events/*/*/*"),
        ("/cal?year=-12&month=3", "/cal?month=*&year=*"),
        ("/list?f=1&f=2&f=3", "/list?f=*"),
        ("/shop?colour=red&size=l&sort=up", "/shop?**"),
        ("/img/css/img/a.html", "/img/**"),
        ("/s/9f86d081884c7d659a2feaa0/home", "/s/*/home"),
        ("/blog/a-post-about-weaving", "/blog/a-post-about-weaving"),
    ],
)
def test_pattern(path, pattern):
    assert pattern_of(f"https://a.example{path}") == pattern


def number_in(request):
    return int("".join(filter(str.isdigit, request.path)) or 1)


def page(main, *links, end=""):
    return f"<html><main>{main}</main>{''.join(f'<a href={link}>on</a> ' for link in links)}<div>{end}</div></html>"


def soft_404(request, clock=itertools.count(100)):  # noqa: B008
    took = f"Page made in 0.{next(clock)} seconds"
    return page(f"We have no page {request.path.replace('/', ' ')}", *(f"{name}/" for name in "uvwxyz"), end=took)


def filters(request):
    chosen = dict(parse_qsl(urlsplit(request.path).query))
    more = (f"/?{urlencode({**chosen, name: value})}" for name in "abcd" if name not in chosen for value in "xy")
    return page(f"{' '.join(chosen)}: {random.Random(str(sorted(chosen.items()))).random()} coats are left", *more)


def calendar(request):
    year, month = map(int, request.path.split("/")[2:4]) if request.path != "/" else (2031, 1)
    onward = f"/whats-on/{year + month // 12}/{month % 12 + 1}/", f"/whats-on/{year - 1}/{month}/"
    return page(f"Nothing is on in month {month} of {year}. See {year - 1} or {year + 1}.", *onward)


def no_results(request):
    n = number_in(request)
    return page(f"Page {n}: no results for {20 * n - 19} to {20 * n}. Go to {n + 1} {n + 2}", f"/?page={n + 1}")


def comic(request):
    n = number_in(request)
    return page(f'{n % 28 + 1} May 2020 <img src="/strips/{n * 7919}.png">', f"/strip/{min(n + 1, 60)}")


def archive(request):
    """Its indexes all look alike, and link relatively to pages that do not."""
    if request.path.endswith("/notes/"):
        return article(request.path.replace("/", "x"))
    return page("An index", *(f"{n}/" for n in range(10, 50))) if request.path == "/" else page("A folder", "notes/")


# The most requests for a trap, or exactly the pages of a real site.
TRAPS = {soft_404: 150, filters: 150, calendar: 80, no_results: 40}
REAL = {comic: 60, archive: 81}


@pytest.fixture(scope="module")
def requests_to(tmp_path_factory):
    sites = {route: Server({...: route}) for route in TRAPS | REAL}
    settings = {"scope__sitemaps": False, "scope__max_pages_per_host": 300}
    Rig(tmp_path_factory.mktemp("lake"), [site.url() for site in sites.values()], **settings).run()
    for site in sites.values():
        site.stop()
    return {route: len(site.pages_asked()) for route, site in sites.items()}


@pytest.mark.parametrize("trap", TRAPS)
def test_a_trap_is_cut_off(requests_to, trap):
    assert 25 < requests_to[trap] <= TRAPS[trap]


@pytest.mark.parametrize("site", REAL)
def test_pages_that_only_look_alike_are_all_fetched(requests_to, site):
    assert requests_to[site] == REAL[site]
