"""Records through whole batches: the views, changes, fill rates, collapses and the user's functions."""

import json
import uuid
from datetime import date

import duckdb
import pytest

import crawlhouse
from crawlhouse.errors import Quarantined, UserError
from crawlhouse.query.view_script import view_script
from harness import Rig
from loopback import Response, Server

FIELDS = {"name": "h1", "price": {"css": "[data-price]", "attribute": "data-price", "type": "number"}}
PRODUCTS = {"products": {"urls": "/p/", "fields": FIELDS}}


def product(n, price="19.90", attribute="data-price", views=1, extra=""):
    data = {"@type": "Product", "sku": n, "interactionStatistic": {"userInteractionCount": views}}
    script = f'<script type="application/ld+json">{json.dumps(data)}</script>'
    words = " ".join(f"lamp{n}word{k}" for k in range(60))
    return f'<html lang=en>{script}<main {attribute}="{price}"><h1>Lamp {n}</h1><p>{words}</p></main>{extra}'


def shop(count):
    links = "".join(f'<a href="/p/{n}">Lamp {n}</a> ' for n in range(count))
    return {"/": f"<html><main><p>{links}</p></main>", **{f"/p/{n}": product(n) for n in range(count)}}


def prices(rig):
    return [price for (price,) in rig.sql("SELECT price FROM records_products ORDER BY url")]


def sick(rig, site):
    return rig.sql("SELECT sick FROM hosts WHERE host = ?", site.host)[0][0]


@pytest.mark.parametrize("with_text", [True, False])
def test_a_new_price_is_a_change_with_a_history_and_a_view_counter_is_none(tmp_path, serve, with_text):
    site = serve(shop(3))
    rig = Rig(tmp_path, [site.url()], extract__records=PRODUCTS, extract__text=with_text).run()
    first = rig.crawl.log.read().last_batch
    site.routes |= {
        "/p/0": product(0, "24.50"),
        "/p/1": product(1, views=99),
        "/p/2": product(2).replace(": 2,", ": 7,"),
    }
    rig.revisit_all()
    assert rig.last_changes() == {site.url(path): ("changed", "data") for path in ("/p/0", "/p/2")}
    assert prices(rig) == [24.5, 19.9, 19.9]
    history = "SELECT (fields->>'price')::DOUBLE FROM record_history WHERE url = ? ORDER BY batch"
    assert rig.sql(history, site.url("/p/0")) == [(19.9,), (24.5,)]
    plain = duckdb.connect().execute(view_script(rig.lake))
    assert plain.sql("SELECT max(price) FROM records_products").fetchall() == [(24.5,)]
    (batch,) = crawlhouse.read_changes(tmp_path, "test", after=first)
    assert next(batch.changes()).document.records == {"products": [{"name": "Lamp 0", "price": 24.5}]}


def test_a_new_rule_is_no_change_of_the_site_whichever_visit_finds_it(tmp_path, serve):
    site = serve(shop(3))
    rig = Rig(tmp_path, [site.url()], extract__records={"products": {"urls": "/p/", "fields": {"name": "h1"}}}).run()
    first = rig.crawl.log.read().last_batch
    site.routes |= {"/p/0": product(0, "24.50"), "/p/1": product(1, views=99)}
    rig.set(extract__records=PRODUCTS).revisit_all()
    assert rig.last_changes() == {site.url("/p/0"): ("changed", "data"), site.url("/p/1"): ("changed", "reextracted")}
    asked = len(site.log)
    assert rig.reextract().last_changes() == {site.url("/p/2"): ("changed", "reextracted")}
    assert (prices(rig), len(site.log)) == ([24.5, 19.9, 19.9], asked)
    with crawlhouse.connect(tmp_path, as_of=first) as db:
        assert db.sql("FROM records_products").columns == ["url", "name", "page_id", "position", "crawl"]
    assert rig.set(extract__chunks={"size": 100}).reextract().sql("SELECT count(DISTINCT url) FROM chunks") == [(4,)]


def as_json(value, **headers):
    return Response(json.dumps(value), headers={"Content-Type": "application/json", **headers})


def paged_api(request):
    n = int(request.path.partition("=")[2])
    link = f'<?page={n + 1}>; rel="next"' if n < 39 else None
    return as_json({"page": n, "items": [{"id": 2 * n}, {"id": 2 * n + 1}]}, Link=link)


def rooms(priced):
    return "".join(f"<li><b>Room {n}</b>{'<i>5</i>' * (n < priced)}" for n in range(30))


def offer(name, price, views):
    return as_json({"name": name, "price": price, "meta": {"view_count": views}})


@pytest.fixture(scope="module")
def revisited(tmp_path_factory):
    """One crawl with a host for each of the next tests, and those hosts by name. A list gives each visit's answer."""
    typed = '<html lang=de><p id=a>5. März 2024</p><i>1</i><i>2</i><a href="x">yes</a><b>Chef</b>'
    footers = [f"<footer><u>x</u>{'<s>30</s>' * (n > 6)}</footer>" for n in range(10)]
    routes = {
        "typed": {"/order/a/": typed, "/order/b/": typed},
        "api": {
            **{f"/api?page={n}": paged_api for n in range(40)},
            "/all.csv": Response("id\n80\n81\n", headers={"Content-Type": "text/plain"}),
        },
        "listing": {"/rooms": [rooms(30), rooms(1)]},
        "json": {"/a": [offer("a", 1, 1), offer("a", 2, 1)], "/b": [offer("b", 1, 1), offer("b", 1, 2)]},
        "shop": {f"/p/{n}": [product(n, extra=footers[n]), product(n, "" if n < 3 else "21")] for n in range(10)},
    }
    number = {"number": {"json": "$.id", "type": "integer"}}
    typed_fields = {
        "select": {"css": "#a", "type": "date"},
        "größen": {"css": "i", "type": "integer", "all": True},
        "fields": {"css": "a", "type": "boolean"},
        "link": {"css": "a", "type": "url"},
        "position": "b",
    }
    records = {
        "Order": {"urls": "/order/", "fields": typed_fields},
        "jobs": {"urls": "api", "each": "$.items[*]", "fields": number},
        "rows": {"urls": "csv", "fields": number},
        "rooms": {"urls": "/rooms", "each": "li", "fields": {"a": "b", "price": "i"}},
        "products": {"urls": "/p/", "fields": {**FIELDS, "was": "s", "badge": {"css": "u", "optional": True}}},
    }
    sites = {name: Server(each) for name, each in routes.items()}
    seeds = [sites["api"].url("/api?page=0")]
    seeds += [site.url(path) for site in sites.values() for path in site.routes if "page=" not in path]
    settings = {"extract__types": ["html", "json", "csv"], "extract__records": records, "scope__sitemaps": False}
    yield Rig(tmp_path_factory.mktemp("lake"), seeds, **settings).run().revisit_all(), sites
    for site in sites.values():
        site.stop()


def test_typed_columns_keep_their_names_and_identical_pages_get_their_own_links(revisited):
    rig, sites = revisited
    assert rig.sql('SELECT "select", größen, fields, link, position FROM records_order ORDER BY url') == [
        (date(2024, 3, 5), [1, 2], True, sites["typed"].url(f"/order/{name}/x"), "Chef") for name in "ab"
    ]


def test_a_long_paged_api_and_a_file_hosts_csv_are_read_whole(revisited):
    rig, _ = revisited
    assert rig.column("SELECT number FROM records_jobs UNION ALL SELECT number FROM records_rows") == list(range(82))


def test_one_listing_that_loses_a_field_is_enough(revisited):
    rig, sites = revisited
    assert sick(rig, sites["listing"]) == "its field rooms.price has collapsed"


def test_in_json_a_new_price_is_data_and_a_counter_is_no_change(revisited):
    rig, sites = revisited
    changes = rig.last_changes()
    assert [changes.get(sites["json"].url(path)) for path in ("/a", "/b")] == [("changed", "data"), None]


def test_a_field_that_is_rare_or_optional_or_leaves_a_few_pages_is_no_collapse(revisited):
    rig, sites = revisited
    assert (sick(rig, sites["shop"]), prices(rig)) == (None, [None] * 3 + [21] * 7)


def test_a_redesign_that_empties_a_field_flags_the_host_until_the_rule_is_mended(tmp_path, serve):
    site = serve(shop(4))
    rig = Rig(tmp_path, [site.url()], extract__records=PRODUCTS).run()
    site.routes |= {f"/p/{n}": product(n, "25", "data-amount") for n in range(4)}
    rig.revisit_all()
    assert sick(rig, site) == "its field products.price has collapsed"
    assert (prices(rig), rig.last_changes()) == ([19.9] * 4, {})
    ((rates, checks),) = rig.sql("SELECT fill_rates, checks FROM batches ORDER BY batch DESC LIMIT 1")
    assert [(rate["field"], rate["rate"], rate["emptied"]) for rate in rates] == [("name", 1, 0), ("price", 0, 4)]
    assert [check["detail"] for check in checks if not check["passed"]] == ["in 0 of 4 records; gone from 4 of 4 pages"]

    mended = {**FIELDS, "price": {"css": "main", "attribute": "data-amount", "type": "number"}}
    rig.set(extract__records={"products": {"urls": "/p/", "fields": mended}}).reextract()
    assert prices(rig) == [19.9] * 4
    rig.reextract(site.host)
    assert (sick(rig, site), prices(rig)) == (None, [25] * 4)


def test_a_collapse_is_seen_across_small_batches_and_ends_when_the_site_goes_back(tmp_path, serve):
    site = serve(shop(8))
    rig = Rig(tmp_path, [site.url()], extract__records=PRODUCTS).run()
    site.routes |= {f"/p/{n}": product(n, "25", "data-amount") for n in range(8)}
    flags = []
    for path in ("/p/0", "/p/1", "/p/2", "/"):
        rig.set(scope__include=[f"{path}$"]).run().revisit_all()
        flags.append(bool(sick(rig, site)))
    assert flags == [False, False, True, True]
    site.routes |= shop(8)
    rig.set(scope__include=[]).run().revisit_all()
    assert (sick(rig, site), prices(rig)) == (None, [19.9] * 8)


def test_an_expectation_on_a_field_quarantines_the_batch(tmp_path, serve):
    site = serve(shop(2) | {"/p/1": product(1, "0")})
    arguments = {"column": "price", "value_set": ["19.90", "5"]}  # as a file gives its numbers
    check = {"table": "records_products", "type": "expect_column_values_to_be_in_set", "arguments": arguments}
    with pytest.raises(Quarantined, match=r"(?s)records_products fails.*1 of 2 rows.*/p/1 has 0"):
        Rig(tmp_path, [site.url()], extract__records=PRODUCTS, quality__expectations=[check]).run()


def test_a_purge_takes_a_pages_records_and_its_url_out_of_the_others(tmp_path, serve):
    site = serve(shop(2))
    listed = json.dumps({"@type": "ItemList", "itemListElement": [{"url": site.url(f"/p/{n}")} for n in range(2)]})
    site.routes["/"] += f'<script type="application/ld+json">{listed}</script>'
    records = {**PRODUCTS, "cards": {"each": "a", "fields": {"link": {"type": "url"}, "words": ":scope"}}}
    rig = Rig(tmp_path, [site.url()], extract__records=records, extract__chunks={}).run()
    rig.command("purge", "test", "--url", site.url("/p/1"), "--yes")
    site.routes["/"] += "<a href=/p/0>Again</a>"
    rig.revisit_all()
    assert rig.sql("SELECT link FROM records_cards ORDER BY position") == [
        (site.url("/p/0"),),
        (None,),
        (site.url("/p/0"),),
    ]
    assert rig.sql("SELECT count(*) FROM documents WHERE documents::VARCHAR SIMILAR TO '(?s).*(/p/1|lamp1word).*'") == [
        (0,)
    ]


FUNCTIONS = """
import datetime, itertools, time

def reviews(page):
    match page.url[-1]:
        case "0": raise ValueError("no such size")
        case "1": time.sleep(600)
        case "2": yield from ({} for _ in itertools.count())
        case "3": yield ["a list"]
        case "4": raise SystemExit(3)
        case "5":
            yield {"url": page.url, "stars": 4, "day": datetime.date(2024, 3, 5), 'a "b"/c': ["x"]}
            yield {"stars": 4.5, "Stars": page.structured_data["json_ld"][0]["sku"], "seen": "<h1>" in page.html}
            yield {"stars": float("nan")}
"""


@pytest.fixture
def with_function(tmp_path, monkeypatch):
    """Gives a rig a module of its own, whose function `reviews` reads its products."""

    def add(rig, source):
        module = f"mine_{uuid.uuid4().hex}"
        (tmp_path / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        rig.deployment = rig.deployment.model_copy(update={"functions": f"reviews={module}:reviews"})
        return rig.set(extract__records={**PRODUCTS, "reviews": {"urls": "/p/", "function": "reviews"}})

    return add


def test_a_function_that_fails_costs_only_its_own_records_of_that_page(tmp_path, serve, with_function):
    site = serve(shop(6))
    rig = with_function(Rig(tmp_path / "lake", [site.url()], extract__timeout=3), FUNCTIONS).run()
    assert rig.sql("SELECT records_error FROM pages WHERE url LIKE '%/p/%' AND text LIKE '%lamp%' ORDER BY url") == [
        ("reviews: ValueError: no such size",),
        ("reviews: timed out after 3 s",),
        ("reviews: over the limit of 100,000 records",),
        ("reviews: TypeError: the function should yield dicts, and not list",),
        ("reviews: crashed (exit status 3)",),
        (None,),
    ]
    assert prices(rig) == [19.9] * 6
    assert rig.sql('SELECT url_, stars, day, "a ""b""/c", Stars_, seen FROM records_reviews ORDER BY position') == [
        (site.url("/p/5"), 4, date(2024, 3, 5), ["x"], None, None),
        (None, 4.5, None, None, 5, True),
    ]


def test_an_edit_of_a_function_is_no_change_of_the_site(tmp_path, serve, with_function):
    site = serve(shop(1))
    rig = with_function(Rig(tmp_path / "lake", [site.url()]), "def reviews(page): return {'n': 'x'}").run()
    site.routes["/p/0"] = product(0, views=2)
    with_function(rig, "def reviews(page): return [{'n': 2}]").revisit_all()
    assert rig.last_changes() == {site.url("/p/0"): ("changed", "reextracted")}
    assert rig.column("SELECT n FROM records_reviews") == [2]


def test_a_functions_crash_is_no_change_of_the_site(tmp_path, serve, with_function):
    site, broken = serve(shop(1)), tmp_path / "broken"
    source = f"import os\ndef reviews(page): return os._exit(1) if os.path.exists({str(broken)!r}) else {{'n': 1}}"
    rig = with_function(Rig(tmp_path / "lake", [site.url()]), source).run()
    for views, step in enumerate((broken.touch, broken.unlink), start=2):
        step()
        site.routes["/p/0"] = product(0, views=views)
        rig.revisit_all()
    assert rig.column("SELECT DISTINCT reason FROM changes") == ["new", "reextracted"]
    assert rig.column("SELECT n FROM records_reviews") == [1]


def test_a_function_that_is_not_listed_or_cannot_be_imported_is_refused_before_any_request(
    tmp_path, serve, with_function
):
    site = serve(shop(1))
    rig = Rig(tmp_path / "lake", [site.url()], extract__records={"reviews": {"function": "reviews"}})
    with pytest.raises(UserError, match="not in the deployment's CRAWLHOUSE_FUNCTIONS"):
        rig.run()
    with pytest.raises(UserError, match="cannot be imported: ModuleNotFoundError: No module named 'nowhere'"):
        with_function(rig, "import nowhere").run()
    assert not site.log


def test_preview_shows_the_records_and_what_was_not_found(tmp_path, serve):
    site = serve(shop(1))
    fields = {**FIELDS, "size": {"css": "p", "type": "number"}, "colour": ".colour"}
    rig = Rig(tmp_path / "lake", [site.url()], extract__records={"products": {"fields": fields}})
    shown = " ".join(rig.command("preview", rig.save(tmp_path), site.url("/p/0")).stdout.split())
    assert "products: 1 record" in shown
    assert "Lamp 0 19.9 null null size: not clearly of the type number in 1 colour: not found" in shown
