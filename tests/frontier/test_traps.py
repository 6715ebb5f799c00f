import pytest

from crawlhouse.frontier.traps import pattern_of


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
