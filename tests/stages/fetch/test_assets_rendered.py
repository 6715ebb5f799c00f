"""The assets of pages that a browser runs."""

from collections import Counter

from asset_sites import image, keeping, showing, states, stored
from crawlhouse.stages.maintain import maintain
from harness import Rig
from loopback import SHELL, single_page_app, text_file
from traces import traces


def test_a_rendered_pages_requests_and_images_are_kept_unless_it_is_left_out(serve, tmp_path):
    routes = single_page_app(["tides", "hidden"], script='import("/chunk.js")')
    routes["/api/tides"] = showing("tides", "/tides.png")
    routes["/api/hidden"] = showing("Zanzibar", "/hidden.png", head='<meta name="robots" content="noindex">')
    site = serve({**routes, "/chunk.js": text_file("1", "text/javascript"), "/tides.png": image("tides")})
    rig = keeping(tmp_path, site, render="auto").run()
    kept = ["/app.js", "/chunk.js", "/api/home", "/api/tides", "/tides.png"]
    assert stored(rig).keys() == set(map(site.url, kept))
    assert max(Counter(site.pages_asked()).values()) == 1
    assert traces(rig, "Zanzibar") == []
    records = "SELECT count(warc_filename) FROM fetches WHERE kind = 'asset'"
    assert rig.revisit_all().column(records) == [len(kept)]
    rig.set(retention__raw_bodies=0.001).revisit_all()
    maintain(rig.lake, "test")
    assert stored(rig).keys() == set(map(site.url, kept))


def test_what_a_rendered_page_asks_for_is_not_stored_if_it_is_excluded_or_opts_out(serve, tmp_path):
    asked = {"/track": text_file("1"), "/noai": image("noai", **{"X-Robots-Tag": "noai", "Content-Type": "text/plain"})}
    routes = single_page_app(script='fetch("/track"); fetch("/noai")')
    routes["/.well-known/tdmrep.json"] = text_file('[{"location": "/app.js", "tdm-reservation": 1}]')
    site = serve(routes | asked)
    rig = keeping(tmp_path, site, render="auto", scope__exclude=["/track"], extract__skip_opted_out=True).run()
    assert asked.keys() < set(site.pages_asked())
    assert stored(rig).keys() == {site.url("/api/home")}


def test_a_cdn_can_lend_scripts_to_two_shards_and_have_assets_too(serve, tmp_path):
    cdn = serve({"/app.js": single_page_app()["/app.js"], "/logo.png": image("logo")})
    shell = SHELL.replace("/app.js", cdn.url("/app.js"))
    sites = [serve({"/": shell, "/api/home": showing(n, cdn.url("/logo.png"))}) for n in range(2)]
    rig = keeping(tmp_path, *sites, render="auto", batch__shards=2).run()
    assert states(rig) == dict.fromkeys([cdn.url("/app.js"), cdn.url("/logo.png")], ("stored", None))
    assert cdn.pages_asked().count("/logo.png") == 1
    sites[1].routes["/api/home"] = showing("rewritten", cdn.url("/logo.png"))
    assert "rewritten" in rig.revisit_all().texts()[sites[1].url()]


def test_rendering_and_assets_can_be_turned_on_together(serve, tmp_path):
    site = serve({**single_page_app(), "/api/home": showing("tides", "/a.png"), "/a.png": image("a")})
    rig = Rig(tmp_path, [site.url()]).run().set(render="auto", fetch__assets=True).run()
    assert "tides" in rig.texts()[site.url()]
    assert site.pages_asked() == ["/", "/", "/app.js", "/api/home", "/a.png"]
