import json

from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.amend import erasure
from crawlhouse.stages.maintain import maintain
from crawlhouse.web import warc
from harness import Rig
from loopback import Response, article, moved
from traces import traces


def stored_redirects(rig):
    """Each redirect that has a record which is not blank: its URL, status and Location."""
    found = []
    places = "SELECT warc_filename, warc_record_offset, warc_record_length FROM fetches WHERE status // 100 = 3"
    for key, *place in rig.sql(f"{places} AND warc_filename IS NOT NULL ORDER BY url, fetched_at"):
        member = rig.lake.store.get_range(key, *place)
        if member and (record := warc.load_record(member)).rec_type == "response":
            response = warc.response_of(record)
            found.append((response.url, response.status, response.headers["Location"]))
    return found


def test_each_hop_is_stored_with_the_url_that_its_target_is_stored_under(serve, tmp_path):
    routes = {"/": article("home", ["/a", "/loop"]), "/a": moved("b?utm_source=x"), "/b?utm_source=x": moved("/c", 307)}
    site = serve({**routes, "/c": article("goal"), "/loop": moved("/loop")})
    rig = Rig(tmp_path, [site.url()]).run()
    assert stored_redirects(rig) == [(site.url("/a"), 301, site.url("/b")), (site.url("/b"), 307, site.url("/c"))]
    assert rig.texts().keys() == {site.url(), site.url("/c")}


def test_no_secret_or_session_is_stored_with_a_redirect(serve, tmp_path):
    session, token = "0123456789abcdef0123456789abcdef", "s3cr3t-t0ken-value"
    there = f"/there?PHPSESSID={session}"
    headers = {"Location": there, "Refresh": f"0; url={there}", "Content-Location": there, "X-Echo": token}
    routes = {"/": Response(f"Go to {there} with {token}", 302, headers), "/there": article("there")}
    site = serve({**routes, there: moved(f"/last;jsessionid={session}"), ...: article("last")})
    rig = Rig(tmp_path, [site.url()], sites={site.host: {"secrets": ["key"]}})
    secrets = json.dumps({"key": {"origin": site.origin, "headers": {"X-Key": token}}})
    rig.deployment = type(rig.deployment)(lake=str(tmp_path), allow_networks="127.42.0.0/16", secrets=secrets)
    rig.run()
    assert site.log[-1].headers["x-key"] == token
    assert [target for *_, target in stored_redirects(rig)] == [site.url("/there"), site.url("/last")]
    assert traces(rig, session) == traces(rig, token) == []


def test_a_purge_of_either_end_erases_a_redirect(serve, tmp_path):
    routes = {"/source": moved("/target"), "/target": article("target"), "/other": moved("/")}
    sites = {end: serve({"/": article(end[1:], ["source", "other"]), **routes}) for end in ("/source", "/target")}
    rig = Rig(tmp_path, [site.url() for site in sites.values()]).run()
    purged = [site.url(end) for end, site in sites.items()]
    for url in purged:
        purge(rig.crawl, Target("url", url), author="tester")
    for next_step in (lambda: None, rig.revisit_all):
        next_step()
        assert {url for url, *_ in stored_redirects(rig)} == {site.url("/other") for site in sites.values()}
        assert [key for url in purged for key in traces(rig, url) if not key.startswith("changes/")] == []


def test_a_repeated_purge_finds_a_redirect_by_its_location(serve, tmp_path, monkeypatch):
    site = serve({"/": article("home", ["source"]), "/source": moved("/target")})
    rig, target = Rig(tmp_path, [site.url()]).run(), Target("url", site.url("/target"))
    with monkeypatch.context() as patched:
        patched.setattr(erasure, "blank_records", lambda *_: None)
        purge(rig.crawl, target, author="tester")
    assert traces(rig, target.name)
    purge(rig.crawl, target, author="tester")
    assert traces(rig, target.name) == []


def test_retention_keeps_a_redirect_while_it_is_current(serve, tmp_path, wait):
    routes = {"/stays": moved("/"), "/turns": [moved("/"), article("turned")]}
    site = serve({"/": article("home", routes), **routes})
    rig = Rig(tmp_path, [site.url()], retention__raw_bodies="1d").run().revisit_all()
    assert len(stored_redirects(rig)) == 3
    wait(2 * 86400)
    maintain(rig.lake, "test")
    assert stored_redirects(rig) == [(site.url("/stays"), 301, site.url())]
