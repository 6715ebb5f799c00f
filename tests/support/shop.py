"""A small shop whose prices, texts and pages change from visit to visit."""

from html import escape

from loopback import Response, paragraphs

FORMULA = '=HYPERLINK("http://a.test/")<b id=crawled>Café</b>'
SETTINGS = {
    "scope__sitemaps": False,
    "extract__records": {
        "products": {
            "urls": "/p/",
            "fields": {
                "name": "h1",
                "price": {"css": ".price", "type": "number", "optional": True},
                "sizes": {"css": ".size", "type": "integer", "all": True, "optional": True},
            },
        },
        "скидки": {"urls": "/offers", "each": "li", "fields": {"item": "b", "off": {"css": "i", "type": "integer"}}},
    },
}


def product(topic, price, name=None, sizes=(), remark="It ships in a week."):
    facts = f"<p class=price>{price}</p>" * bool(price) + "".join(f"<p class=size>{size}</p>" for size in sizes)
    text = "".join(f"<p>{each}</p>" for each in [*paragraphs(topic), f"A word on delivery and on returns. {remark}"])
    return f"<title>{topic}</title><main><h1>{escape(name or topic)}</h1>{facts}{text}</main>"


def offers(**percents):
    items = "".join(f"<li><b>{item}</b> <i>{off}</i></li>" for item, off in percents.items())
    return f"<title>Offers</title><main><h1>Offers</h1><ul>{items}</ul></main>"


def opening_day():
    routes = {
        "/p/lamp": product("lamp", "19.50", sizes=(30, 45)),
        "/p/sofa": product("sofa", "1,200"),
        "/p/vase": product("vase", "8", name=FORMULA),
        "/p/desk": product("desk", "ask us"),
        "/offers": offers(lamp=10, sofa=20),
    }
    return routes | {"/": "<title>Shop</title>" + "".join(f'<a href="{path}">{path}</a>' for path in routes)}


def trade(rig, site):
    """Crawls the shop, and revisits it twice. Gives the last batch of each of the three visits."""
    visits = [
        {"/p/lamp": product("lamp", "24", sizes=(30, 45)), "/offers": offers(rug=5, lamp=15, sofa=20)},
        {
            "/p/lamp": product("lamp", "17.25", sizes=(30,), remark="It ships in a day."),
            "/p/sofa": Response(status=410),
        },
    ]
    batches = [rig.run().crawl.log.read().last_batch]
    for routes in visits:
        site.routes.update(routes)
        batches.append(rig.revisit_all().crawl.log.read().last_batch)
    return batches
