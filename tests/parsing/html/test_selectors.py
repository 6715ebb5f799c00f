import pytest

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions

PAGE = b"""<title>Tides</title><body><script>go()</script><nav><b>Home</b><b>Shop</b></nav><main><h1>Tides</h1>
<div class=story><p>High at <i class=story>noon</i>.</p><p class=ad>Buy boots.</p><script>go()</script></div></main>"""


@pytest.mark.parametrize(
    ("keep", "drop", "text"),
    [
        ((), (".ad",), "# Tides\n\nHigh at noon."),
        ((".story", "h1"), (".ad",), "# Tides\n\nHigh at noon."),
        (("nav b",), (), "Home\n\nShop"),
        (("body > :nth-child(2) b",), ("b:first-child",), "Shop"),
        ((".missing",), (), "# Tides\n\nHigh at noon.\n\nBuy boots."),
        ((".ad",), ("div",), "# Tides"),
        ((), ("main", "nav"), ""),
        ((), ("html",), ""),
    ],
)
def test_selectors_choose_the_text(keep, drop, text):
    page = read_document("http://a.test/", PAGE, "text/html", ReadOptions(keep=keep, drop=drop))
    assert (page.text, page.title, page.is_shell) == (text, "Tides", False)
