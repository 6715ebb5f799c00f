import pytest

from crawlhouse.parsing.structured.stable import stable_hash, stable_values


def lamp(**more):
    return {"@type": "Product", "name": "Lamp", **more}


def page(*things, **opengraph):
    return {"json_ld": list(things), "opengraph": {f"og:{name}": value for name, value in opengraph.items()}}


def differs(make, one, other):
    return stable_hash(make(one)) != stable_hash(make(other))


def test_pairs_are_readable():
    offers = [{"sku": "B", "price": 7.0}, {"sku": "A", "price": "19.90", "availability": "http://schema.org/InStock"}]
    assert stable_values(page(lamp(offers=offers), title="Lamp")) == [
        ("Product.name", "Lamp"),
        ("Product.offers[A].availability", "InStock"),
        ("Product.offers[A].price", "19.9"),
        ("Product.offers[A].sku", "A"),
        ("Product.offers[B].price", "7"),
        ("Product.offers[B].sku", "B"),
        ("og:title", "Lamp"),
    ]


def test_nothing_that_counts_has_no_hash():
    assert stable_hash(page({"@type": "WebPage", "dateModified": "2024-03-05"}, updated_time="1")) is None


@pytest.mark.parametrize(
    "make",
    [
        lambda n: page(lamp(interactionStatistic={"userInteractionCount": n}, viewCount=n, page_views=n)),
        lambda n: page(lamp(additionalProperty={"@type": "PropertyValue", "name": "Views", "value": n})),
        lambda n: {"microdata": [lamp(interactionCount=f"UserPageVisits:{n}", text=f"{n} minutes ago")]},
        lambda n: page(lamp(), updated_time=str(n), view_count=str(n)),
        lambda n: page(lamp(dateModified=n, csrfToken=n, nonce=n, session_id=n, datePublished=f"{n} hours ago")),
        lambda n: page(lamp(offers={"price": 5, "priceValidUntil": n, "validFrom": n})),
        lambda n: page(lamp(offers=[{"@id": f"_:b{n + k}", "price": k} for k in (1, 2)], **{"@id": f"#{n}"})),
        lambda n: page(lamp(offers=[{"@id": f"#offer-{n}f3a9c{k}", "price": k} for k in (1, 2)])),
        lambda n: page(lamp(image=[f"https://a.test/a.png?w=9&v=x{n}", f"/b?{n}", f"http://a.test/c;jsessionid={n}"])),
        lambda n: page(lamp(url=f"https://a.test/a?X-Amz-Signature={n}&Expires={n}&access_token={n}&t={n}")),
        lambda n: page(lamp(isRelatedTo=lamp(name=f"Bulb {n}")), {"@type": "ItemList", "itemListElement": n}),
        lambda n: page(lamp(name=f"Bulb {n}"), lamp(), title="Lamp | Acme"),
    ],
)
def test_what_ticks_is_no_change(make):
    assert not differs(make, 1, 2)


def test_order_and_spelling_are_no_change():
    one = page(lamp(color=["a", "b"], offers=[{"price": 19.9}, {"price": 20}]), {"@type": "Brand", "name": "A  b"})
    other = page(
        {"name": "A b", "@type": "Brand"}, lamp(offers=[{"price": "20.00"}, {"price": "19.90"}], color=["b", "a"])
    )
    assert stable_values(one) == stable_values(other)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: page(lamp(offers={"price": n})),
        lambda n: page(lamp(offers={"availability": {"@id": f"https://schema.org/Stock{n}"}})),
        lambda n: page(lamp(aggregateRating={"reviewCount": n})),
        lambda n: page(lamp(threadCount=n)),
        lambda n: page(lamp(softwareVersion="1.1" + "0" * n)),
        lambda n: page(lamp(url=f"https://a.test/a?variant={n}")),
        lambda n: page(lamp(video=f"https://a.test/watch?v=dQw4w9WgXc{n}")),
        lambda n: page({"@type": "JobPosting", "validThrough": n}),
        lambda n: page({"@type": "ItemList", "itemListElement": [lamp(offers={"price": n})]}),
        lambda n: page(lamp(), lamp(name="Bulb", offers={"price": n}), title="Sale"),
        lambda n: page(lamp(), lamp(name="Lamp in blue", offers={"price": n}), title="Lamp"),
        lambda n: {"microdata": [lamp(offers={"price": str(n)})]},
        lambda n: {"opengraph": {"product:price:amount": str(n)}},
    ],
)
def test_what_a_user_watches_is_a_change(make):
    assert differs(make, 1, 2)


@pytest.mark.parametrize("key", ["sku", "name", "color", "url", "@id"])
def test_two_variants_that_swap_prices_are_a_change(key):
    def make(prices):
        return page(lamp(offers=[{key: name, "price": n} for name, n in zip(("#red", "#blue"), prices, strict=True)]))

    assert differs(make, (5, 7), (7, 5))


def test_long_paths_are_shortened_and_stay_apart():
    def make(key):
        value = 1
        for n in range(20):
            value = {key if n == 10 else "k" * 50: value}
        return page(lamp(more=value))

    assert max(len(path) for path, _ in stable_values(make("a"))) < 320
    assert differs(make, "a", "b")
