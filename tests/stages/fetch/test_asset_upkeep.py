"""Stored assets through revisits, purges and retention."""

from asset_sites import css, image, keeping, sheet, showing, states, stored
from crawlhouse.operations.purge import Target, preview_purge, purge
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.revisit import revisit
from harness import Rig
from loopback import Response, article, moved
from traces import traces

DAY = 86400


def test_turning_it_on_fetches_the_stored_pages_once_more(serve, tmp_path):
    def home(request):
        is_known = "if-none-match" in request.headers
        return Response("", 304) if is_known else Response(showing("home", "/a.png"), headers={"ETag": '"1"'})

    site = serve({"/": home, "/a.png": image("a")})
    rig = Rig(tmp_path, [site.url()]).run()
    assert site.pages_asked() == ["/"]
    said = rig.command("run", rig.save(tmp_path), "--assets").stdout
    assert "Assets: 1 stored." in said
    assert "Nothing" not in said
    rig.set(fetch__assets=True, scope__exclude=["/other"]).run()
    assert site.pages_asked() == ["/", "/", "/a.png"]
    assert rig.column("SELECT change FROM changes") == ["added"]


def test_a_revisit_renews_assets_that_are_old_or_whose_page_changed(serve, tmp_path, wait):
    def tagged(request):
        return Response("", 304) if "if-none-match" in request.headers else image("tagged", ETag='"1"')

    def revisited():
        site.log.clear()
        revisit(rig.lake, rig.definition)
        rig.run()
        return sorted(site.pages_asked())

    routes = {"/tagged.png": tagged, "/s.css": css("p { background: url(deep.png) }"), "/deep.png": image("first")}
    site = serve({"/": showing("home", "/tagged.png", head=sheet("/s.css")), **routes})
    rig, everything = (
        keeping(tmp_path, site, revisit__max_interval="10d", revisit__budget=1000).run(),
        sorted(site.routes),
    )
    site.routes["/deep.png"] = image("second")
    wait(2 * DAY)
    assert revisited() == ["/"]
    wait(9 * DAY)
    assert revisited() == everything
    assert stored(rig)[site.url("/deep.png")] == image("second").body
    assert rig.column("SELECT count(warc_filename) FROM fetches WHERE kind = 'asset'") == [len(routes) + 1]
    site.routes["/"] = showing("rewritten", "/tagged.png")
    wait(2 * DAY)
    assert revisited() == ["/", "/tagged.png"]
    site.log.clear()
    rig.revisit_all()
    assert site.pages_asked() == ["/", "/tagged.png"]


def test_a_shared_asset_is_still_renewed_when_its_first_seed_has_left(serve, tmp_path):
    cdn = serve({"/logo.png": [image("old"), image("new")]})
    first, second = (serve({"/": showing(n, cdn.url("/logo.png"))}) for n in range(2))
    rig = keeping(tmp_path, first).run().set(seeds=[second.url()]).run()
    assert stored(rig.revisit_all()) == {cdn.url("/logo.png"): image("new").body}


def test_a_purge_erases_a_pages_own_assets_and_keeps_the_shared_ones(serve, tmp_path):
    routes = {"/s.css": css("p { background: url(paper.png) }"), "/paper.png": image("paper")}
    routes |= {"/own.css": css("p { background: url(face.png) }"), "/face.png": image("Zanzibar")}
    first = article("first", ["/second"], head=sheet("/s.css") + sheet("/own.css"))
    site = serve({"/first": first, "/second": article("second", head=sheet("/s.css")), **routes})
    rig = Rig(tmp_path, [site.url("/first")], fetch__assets=True, scope__stay_on="host").run()
    rig.definition = rig.definition.model_copy(update={"seeds": (site.url("/second"),)})
    target = Target("url", site.url("/first"))
    assert preview_purge(rig.crawl, target).counts["raw_bodies"] == 3
    purge(rig.crawl, target, author="tester")
    assert stored(rig).keys() == states(rig).keys() == {site.url("/s.css"), site.url("/paper.png")}
    owners = "SELECT page_url FROM fetches WHERE kind = 'asset' UNION SELECT page_url FROM assets"
    assert rig.column(owners) == [site.url("/second")]
    assert traces(rig, "Zanzibar") == traces(rig, "face.png") == []

    purge(rig.crawl, Target("url", site.url("/paper.png")), author="tester")
    site.log.clear()
    site.routes["/second"] = showing("edited", "/paper.png", head=sheet("/s.css"))
    assert stored(rig.revisit_all()).keys() == {site.url("/s.css")}
    assert site.pages_asked() == ["/second", "/s.css"]
    assert [key for key in traces(rig, site.url("/paper.png")) if not key.startswith("changes/")] == []


def test_retention_keeps_what_live_pages_need_and_an_expired_asset_comes_back(serve, tmp_path, wait):
    def tagged(request):
        return Response("", 304) if "if-none-match" in request.headers else image(request.path, ETag='"1"')

    routes = {"/s.css": css("p { background: url(deep.png) }"), "/hop.png": moved("/end.png"), ...: tagged}
    site = serve({"/": showing("home", "/hop.png", "/v1.png", links=["/other"], head=sheet("/s.css")), **routes})
    site.routes |= {"/other": showing("other", "/other.png"), "/sitemap.xml": None}
    rig = keeping(tmp_path, site, retention__raw_bodies="7d").run()
    site.routes["/"] = site.routes["/"].replace("v1", "v2")  # which gives no new version
    site.routes["/other"] = Response("", 410)
    rig.revisit_all()
    wait(8 * DAY)
    maintain(rig.lake, "test")
    assert stored(rig).keys() == set(map(site.url, ["/s.css", "/deep.png", "/end.png", "/v1.png", "/v2.png"]))
    site.routes["/other"] = showing("other", "/other.png")
    assert site.url("/other.png") in stored(rig.revisit_all())
