import pytest

from crawlhouse.stages.check import gate
from loopback import article

TABLES = ["pages", "chunks", "links", "records", "records_Items"]
FIELDS = {"name": "h2", "price": {"css": ".price", "type": "number"}, "tags": {"css": "i", "all": True}}


def item(name, price=1, links=()):
    return article(name, links, footer=f'<h2>{name}</h2><b class="price">{price}.50</b><i>x</i><i>y</i>')


@pytest.fixture(scope="module")
def _crawled_shop(first_crawl):
    routes = {f"/{name}": item(name, n, ["/"]) for n, name in enumerate(("kettle", "lamp", "zanzibar"))}
    records = {"Items": {"urls": r"/\w+$", "fields": FIELDS}}
    return first_crawl(
        {"/": article("home", routes), **routes}, extract__chunks={"size": 500}, extract__records=records
    )


@pytest.fixture(autouse=True)
def _no_quality_gate(monkeypatch):
    """It is slow, and has no part in a sync."""
    monkeypatch.setattr(gate, "run_checks", lambda *_: [])


@pytest.fixture
def shop(_crawled_shop):
    """Gives a site of four pages, and a copy of its first crawl. By default it keeps every kind of Delta table."""

    def start(location, tables=None, **settings):
        site, rig = _crawled_shop.copy_to(location)
        site.item = item
        return site, rig.set(delta__tables=TABLES if tables is None else tables, **settings)

    return start
