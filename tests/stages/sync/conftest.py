from pathlib import Path

import pytest

from crawlhouse.stages.check import gate
from harness import Rig
from loopback import Server, article

TABLES = ["pages", "chunks", "links", "records", "records_Items"]
FIELDS = {"name": "h2", "price": {"css": ".price", "type": "number"}, "tags": {"css": "i", "all": True}}


def item(name, price=1, links=()):
    return article(name, links, footer=f'<h2>{name}</h2><b class="price">{price}.50</b><i>x</i><i>y</i>')


def shop_routes():
    routes = {f"/{name}": item(name, n, ["/"]) for n, name in enumerate(("kettle", "lamp", "zanzibar"))}
    return {"/": article("home", routes), **routes}


def shop_rig(location, site):
    records = {"Items": {"urls": r"/\w+$", "fields": FIELDS}}
    return Rig(location, [site.url()], extract__chunks={"size": 500}, extract__records=records)


@pytest.fixture(scope="session")
def _crawled_shop(tmp_path_factory):
    site, lake = Server(shop_routes()), tmp_path_factory.mktemp("shop")
    site.item = item
    shop_rig(lake, site).run()
    yield site, lake
    site.stop()


@pytest.fixture(autouse=True)
def _no_quality_gate(monkeypatch):
    """It is slow, and has no part in a sync."""
    monkeypatch.setattr(gate, "run_checks", lambda *_: [])


@pytest.fixture
def shop(_crawled_shop):
    """Gives a site of four pages, and a copy of its first crawl. By default it keeps every kind of Delta table."""
    site, lake = _crawled_shop
    site.routes = shop_routes()

    def start(location, tables=None, **settings):
        rig = shop_rig(location, site).set(delta__tables=TABLES if tables is None else tables, **settings)
        for file in filter(Path.is_file, lake.rglob("*")):
            rig.lake.store.put(file.relative_to(lake).as_posix(), file.read_bytes())
        return site, rig

    return start
