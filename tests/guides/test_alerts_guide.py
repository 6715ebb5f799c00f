from pathlib import Path

from loopback import article, paragraphs


def terms(days):
    return article("terms", text=[f"Goods may be sent back within {days} days of their delivery.", *paragraphs("law")])


def test_watching_a_page_of_terms(guide, serve, inbox):
    def on_loopback(text):
        hurried = text.replace("scope:", "batch: {shards: 1}\npoliteness: {delay: 0}\nscope:")
        return hurried.replace("jsons://hooks.example.net", f"json://{inbox.address}")

    site = serve({"/terms": terms("thirty")})
    page = guide("alerts.md", {"example.org": site})
    page.follow("Watch a page of terms", on_loopback)
    site.routes["/terms"] = terms("seven")
    page.follow("Look again")
    (shown,) = page.follow("Read the change")

    assert inbox.texts() == ["This is a test of the channel legal.", Path("the message").read_text().strip()]
    assert [line[0] for line in shown.splitlines() if "days of their" in line] == ["-", "+"]
    assert Path("old-terms.html").read_text() == terms("thirty")
    assert not page.unread
