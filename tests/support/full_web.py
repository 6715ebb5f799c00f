"""The web and the definition of the kept lake that has every feature on. Like `old_web`, it is behind a proxy."""

import json

from crawlhouse.config.deployment import Deployment
from harness import Rig
from loopback import NETWORK, Response, article, single_page_app, text_file
from sample_documents import pdf

SHOP, APP, CDN, OUTSIDE = (f"http://{name}.example" for name in ("shop", "app", "cdn", "outside"))
SETTINGS = {
    "batch__shards": 2,
    "scope__check_links": True,
    "fetch__assets": True,
    "render__when": "auto",
    "extract__types": ["html", "pdf"],
    "extract__markdown": True,
    "extract__chunks": {"size": 400},
    "extract__records": {
        "products": {
            "urls": "/p/",
            "fields": {"name": "h1", "price": {"data": "Product.offers.price", "type": "number"}},
        },
        "lengths": {"urls": "/p/", "function": "lengths"},
    },
    "alerts": [{"when": ["changed", "removed"], "to": "ops"}],
    "delta__tables": ["pages", "chunks", "links", "records", "records_products"],
}


def product(name, price):
    data = json.dumps({"@type": "Product", "name": name, "offers": {"@type": "Offer", "price": price}})
    head = f"""<script type="application/ld+json">{data}</script><meta name="author" content="Shop Staff">
        <link rel="stylesheet" href="{CDN}/shop.css">"""
    return article(name, ["/"], head=head).replace("<article>", f"<article><h1>{name}</h1><h2 id=about>About</h2>")


def routes():
    """As the last batch saw them."""
    paths = ["/p/lamp", "/p/desk", "/p/sold", "/p/secret", "/manual.pdf", f"{OUTSIDE}/lost"]
    return {
        f"{SHOP}/": Response(article("the shop", paths), headers={"ETag": '"1"'}),
        f"{SHOP}/p/lamp": product("lamp", "17.25"),
        f"{SHOP}/p/desk": product("desk", "240"),
        f"{SHOP}/p/sold": Response("", 410),
        f"{SHOP}/p/secret": product("secret", "1"),
        f"{SHOP}/manual.pdf": text_file(pdf(), "application/pdf"),
        f"{CDN}/shop.css": text_file("h1 { background: url(dot.svg) }", "text/css"),
        f"{CDN}/dot.svg": text_file('<svg xmlns="http://www.w3.org/2000/svg"/>', "image/svg+xml"),
        **{APP + path: answer for path, answer in single_page_app(["guide"], prefix="#/").items()},
    }


def rig_for(location, proxy, inbox):
    rig = Rig(location, [f"{SHOP}/", f"{APP}/"], "full", **SETTINGS)
    rig.deployment = Deployment(
        lake=str(location),
        allow_networks=NETWORK,
        proxy=proxy.origin,
        browser_sandbox="false",
        functions="lengths=full_parsers:lengths",
        channels=json.dumps({"ops": inbox.channel}),
    )
    rig.fetch_options = {"resolver": lambda _: [proxy.host]}
    return rig
