import pytest

from harness import Rig
from loopback import article

TABLES = ["pages", "chunks", "links", "records", "records_Items"]
FIELDS = {"name": "h2", "price": {"css": ".price", "type": "number"}, "tags": {"css": "i", "all": True}}


def item(name, price=1, links=()):
    return article(name, links, footer=f'<h2>{name}</h2><b class="price">{price}.50</b><i>x</i><i>y</i>')


@pytest.fixture
def shop(serve):
    """Starts a site of four pages, and gives it with a crawl that keeps every kind of Delta table."""

    def start(location, tables=TABLES, **settings):
        names = ("kettle", "lamp", "zanzibar")
        routes = {f"/{name}": item(name, n, ["/"]) for n, name in enumerate(names)}
        site = serve({"/": article("home", routes), **routes})
        site.item = item
        records = {"Items": {"urls": r"/\w+$", "fields": FIELDS}}
        rig = Rig(location, [site.url()], extract__chunks={"size": 500}, extract__records=records)
        return site, rig.set(delta__tables=tables, **settings).run()

    return start
