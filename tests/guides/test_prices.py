"""The recipe in docs/records.md."""

import json
import re
from pathlib import Path

import yaml

import crawlhouse
from crawlhouse.config.definition import Definition
from loopback import article

DOC = (Path(__file__).parents[2] / "docs/records.md").read_text()


def lamp(price):
    data = json.dumps({"@type": "Product", "name": "Brass lamp", "offers": {"price": price}})
    footer = "<h1>Brass lamp</h1><s class=old-price>$1,299.50</s>"
    return article("lamps", head=f'<script type="application/ld+json">{data}</script>', footer=footer)


def test_watching_prices(guide, serve):
    site = serve({"/": article("home", ["/p/lamp"]), "/p/lamp": lamp("19.90")})
    page = guide("records.md", {"example.com": site})
    (first,) = page.follow("Watch prices", lambda text: f"{text}politeness: {{delay: 0}}\nbatch: {{shards: 1}}\n")
    assert len(re.findall(r"Brass lamp\W+19\.9\W+1299\.5", first)) == 2  # in the preview, and from the lake

    site.routes["/p/lamp"] = lamp("24.50")
    (second,) = page.follow("Follow a price")
    assert re.search(r"products\[0\]\n.*\n-price: 19\.9\n\+price: 24\.5", second)
    assert re.search(r"/p/lamp.* 19\.9\W+http\S+/p/lamp.* 24\.5", second)
    with crawlhouse.connect("lake") as db:
        assert db.sql(page.sections["Fill rates"][0][2]).filter("field = 'price'").min("rate").fetchall() == [(1,)]


def test_the_other_examples_are_valid():
    for example in re.findall(r"```yaml\n(.*?)```", DOC, re.DOTALL):
        assert Definition(name="shop", seeds="http://a.test/", **yaml.safe_load(example)).extract.records
    exec(re.search(r"```python\n(.*?)```", DOC, re.DOTALL)[1], names := {})
    assert list(names["reviews"](crawlhouse.Page("http://a.test/", html='<p data-stars="4">'))) == [{"stars": 4}]
