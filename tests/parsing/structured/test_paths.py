import pytest

from crawlhouse.parsing.structured.paths import values_at

PRICE = "Product.offers.price"


def product(name, price=None, **more):
    offers = {"offers": {"@type": "Offer", "price": price}} if price is not None else {}
    return {"@type": "Product", **({"name": name} if name else {}), **offers, **more}


def page(*things, microdata=(), title=None):
    return {"json_ld": list(things), "microdata": list(microdata), "opengraph": {"og:title": title} if title else {}}


def listing(*things):
    return {"@type": "ItemList", "itemListElement": [{"@type": "ListItem", "item": thing} for thing in things]}


@pytest.mark.parametrize(
    "stated", ["Product", "schema:Product", "https://schema.org/Product", ["Thing", "product"], "ProductGroup", "Car"]
)
def test_spellings_of_a_type(stated):
    assert values_at(page(product("Lamp", 5) | {"@type": stated}), PRICE) == [5]


@pytest.mark.parametrize(
    ("more", "path", "values"),
    [
        ({"offers": [{"price": 0}, None, {"price": ""}, {"price": "7"}]}, "offers.price", [0, "7"]),
        ({"offers": [{"price": 5}, {"price": 7}]}, "offers.1.price", [7]),
        ({"offers": {"price": 5}}, "offers.0.price", [5]),
        ({"offers": {"price": 5}}, "offers.1.price", []),
        ({"schema:Offers": {"Price": {"@value": 5}}}, "offers.price", [5]),
        ({"offers": {"availability": {"@id": "schema:InStock"}}}, "offers.availability", ["schema:InStock"]),
        ({"offers": {"name": "Sale", "price": 5}}, "offers", [{"name": "Sale", "price": 5}]),
        ({"brand": {"@type": "Brand", "name": "Acme"}}, "brand", ["Acme"]),
        ({"brand": "Acme"}, "brand.name", ["Acme"]),
        ({"brand": "Acme"}, "brand.logo", []),
        ({"image": ["a.png", {"url": "b.png"}]}, "image", ["a.png", "b.png"]),
        ({"isFamilyFriendly": False}, "isFamilyFriendly", [False]),
        ({"hasVariant": [product("Red", 5), product("Blue", 7)]}, "offers.price", [5, 7]),
        ({"isRelatedTo": product("Bulb", 2)}, "isRelatedTo.offers.price", [2]),
        ({"offers": {"@type": "AggregateOffer", "lowPrice": 5, "offers": [{"price": 6}]}}, "offers.price", [6]),
        ({"offers": {"lowPrice": 5, "highPrice": "5.00"}}, "offers.price", [5]),
        ({"offers": {"lowPrice": 5, "highPrice": 50}}, "offers.price", []),
        (
            {"offers": {"priceSpecification": [{"price": 9, "priceType": "ListPrice"}, {"price": 5}]}},
            "offers.price",
            [5],
        ),
    ],
)
def test_steps(more, path, values):
    assert values_at(page(product("Lamp", **more)), f"Product.{path}") == values


@pytest.mark.parametrize("every", [False, True])
@pytest.mark.parametrize("path", [PRICE, "Offer.price"])
@pytest.mark.parametrize(
    "data",
    [
        page(product("Lamp", isRelatedTo=product("Bulb", 2))),
        page({"@type": "WebPage", "isSimilarTo": product("Bulb", 2)}),
        page(listing(product("Bulb", 2)), product("Lamp")),
        page(product("Bulb", 2), product("Lamp"), title="Lamp | Acme"),
        page(product("Lamp"), microdata=[product("Bulb", 2)]),
        page(product("Lamp"), microdata=[product(None, 2), product(None, 3)]),
        page(product("Bulb", 2, **{"@id": "#b"}), product("Lamp", isRelatedTo={"@id": "#b"})),
    ],
)
def test_another_products_price_is_not_taken(data, path, every):
    assert values_at(data, path, every=every) == []


def test_of_several_products_the_page_decides_and_else_the_first():
    assert values_at(page(product("Lamp"), product("Bulb", 2)), PRICE) == []
    assert values_at(page(product("Lamp", 5), product("Bulb", 2)), PRICE) == [5]
    assert values_at(page(product("Bulb", 2), product("Lamp", 5), title="Buy a Lamp online today"), PRICE) == [5]


@pytest.mark.parametrize("wrap", [lambda *things: page(listing(*things)), lambda *things: page(*things, title="Sale")])
def test_a_listing_has_no_price_of_its_own_but_gives_all(wrap):
    data = wrap(product("Lamp", 5), product("Bulb", 2), product("Shade", 5), product("Lamp", 5))
    assert values_at(data, PRICE) == []
    assert values_at(data, PRICE, every=True) == [5, 2, 5]


@pytest.mark.parametrize("other", [product("LAMP"), product(None), product("Desk light", sku="7")])
def test_blocks_about_one_product_combine(other):
    rated = other | {"aggregateRating": {"ratingValue": 4}}
    for data in (page(rated, product("Lamp", 5, sku="7")), page(product("Lamp", 5, sku="7"), microdata=[rated])):
        assert (values_at(data, PRICE), values_at(data, "Product.aggregateRating.ratingValue")) == ([5], [4])


def test_json_ld_comes_before_microdata():
    assert values_at(page(product("Lamp", 5), microdata=[product("Lamp", 6)]), PRICE, every=True) == [5]


def test_the_variant_that_the_page_shows_comes_first():
    group = product(
        "Lamp", hasVariant=[product("Red", 5, url="http://a.test/r"), product("Blue", 7, url="http://a.test/b")]
    )
    assert values_at({"json_ld": [group], "opengraph": {"og:url": "https://a.test/b/"}}, PRICE) == [7, 5]


def test_types_are_found_at_any_depth_and_by_their_parents_name():
    story = {"@type": "NewsArticle", "headline": "Ferry", "author": [{"@id": "#ann"}, "Tom"]}
    data = page({"@type": "WebPage", "mainEntity": story}, {"@type": "Person", "@id": "#ann", "name": "Ann"})
    assert values_at(data, "Article.author") == ["Ann", "Tom"]
    assert values_at(data, "BlogPosting.author") == []
    reviewed = page(product("Lamp", review=[{"@type": "Review", "author": name} for name in ("Ann", "Tom")]))
    assert values_at(reviewed, "Review.author", every=True) == ["Ann", "Tom"]


def test_references_in_a_circle_do_not_multiply():
    data = page(product("Lamp", next=[{"@id": "#a"}] * 50, **{"@id": "#a"}))
    assert values_at(data, "Product" + ".next" * 10 + ".name") == ["Lamp"]


def test_a_path_that_takes_too_many_steps_gives_nothing():
    offer = {"@id": "#o", "price": list(range(1000))}
    data = page(offer, *(product(f"Lamp {n}", offers={"@id": "#o"}) for n in range(1000)))
    assert values_at(data, PRICE, every=True) == []


def test_opengraph():
    data = {"opengraph": {"og:title": "Lamp", "article:tag": ["a", "b"]}}
    assert [values_at(data, path) for path in ("OG:title", "article:tag", "og:url", PRICE)] == [
        ["Lamp"],
        ["a", "b"],
        [],
        [],
    ]
