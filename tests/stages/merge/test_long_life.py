"""Redirects, corrections and bad days, over several revisits."""

from urllib.parse import quote

from crawlhouse.system.sandbox import ParseFailure
from crawlhouse.web.parser_tasks import extract_record
from harness import WARM, Rig
from loopback import Response, article, branching, moved

NOTICE = "<html><title>Wait</title><p>Your browser is being checked before you may go on.</p></html>"


def test_a_diverted_site_is_flagged_and_pages_that_moved_are_removed(serve, tmp_path):
    login, members, closed, retired, migrated = sites = [serve(branching(name, 9)) for name in "abcde"]
    rig = Rig(tmp_path, [site.url() for site in sites], scope__sitemaps=False).run()
    before, good = rig.texts(), dict(login.routes)
    sso = serve({})
    login.routes = {path: moved(sso.url(f"/login?next={quote(path)}")) for path in good}
    members.routes |= {path: moved(f"/account?returnUrl={path}", 302) for path in ("/p1", "/p2", "/p3")}
    closed.routes = dict.fromkeys(good, moved("/back-soon", 307))
    retired.routes |= dict.fromkeys(("/p1", "/p2", "/p3"), moved("/")) | {"/p4": moved("/oops", 302)}
    migrated.routes |= {path: moved(f"/new.php?id={n}") for n, path in enumerate(list(good)[1:])}
    removed = {retired.url(f"/p{n}") for n in (1, 2, 3)} | {migrated.url(path) for path in list(good)[1:]}
    for _ in range(2):
        assert rig.revisit_all().texts().keys() == before.keys() - removed
    assert rig.revisit_all().last_changes() == {retired.url("/p4"): ("removed", "moved")}
    assert dict(rig.sql("SELECT host, sick FROM hosts WHERE sick IS NOT NULL")) == {
        login.host: "its pages redirect to a login",
        members.host: "its pages redirect to a login",
        closed.host: "its pages redirect to one place",
    }
    login.routes = good
    assert rig.revisit_all().last_changes() == {}
    assert rig.column("SELECT sick IS NULL FROM hosts WHERE host = ?", login.host) == [True]


def test_corrected_metadata_is_a_change(serve, tmp_path):
    def page(topic, title="T", description="D", date="2020-01-01", canonical="/c", footer="Small print"):
        head = f'<meta name=description content="{description}"><meta name=date content={date}>'
        html = article(topic, head=f"{head}<link rel=canonical href={canonical}>", footer=footer)
        return html.replace(f"On {topic}", title)

    edits = {"title": "U", "description": "E", "date": "2021-01-01", "canonical": "/d", "footer": "Other"}
    site = serve({f"/{name}": page(name) for name in edits})
    rig = Rig(tmp_path, [site.url(path) for path in site.routes]).run()
    site.routes = {f"/{name}": page(name, **{name: value}) for name, value in edits.items()}
    changed = {site.url(f"/{name}"): ("changed", "metadata") for name in edits if name != "footer"}
    rig.revisit_all()
    assert {row[0]: row[1:] for row in rig.sql("SELECT url, change, reason FROM changes WHERE batch > 1")} == changed
    assert rig.column("SELECT title FROM pages WHERE url = ?", site.url("/title")) == ["U"]
    assert rig.revisit_all().last_changes() == {}


def test_without_text_other_figures_are_a_change_and_a_clock_in_the_footer_is_not(serve, tmp_path):
    before = {"/ferry": "Leaves at 9:30", "/due": "Due on 5 May 2031", "/cold": "It is 5 degrees", "/clock": "Same"}
    after = {"/ferry": "Leaves at 9:45", "/due": "Due on 6 May 2031", "/cold": "It is -5 degrees", "/clock": "Same"}
    site = serve({path: article(path, text=[text], footer="It is 10:00") for path, text in before.items()})
    rig = Rig(tmp_path, [site.url(path) for path in before], extract__text=False).run()
    site.routes = {path: article(path, text=[text], footer="It is 11:00") for path, text in after.items()}
    assert rig.revisit_all().last_changes() == {site.url(p): ("changed", "text") for p in ("/ferry", "/due", "/cold")}


def test_a_page_whose_parser_timed_out_is_read_again(serve, tmp_path, monkeypatch):
    def busy(function, *arguments, call=WARM.call):
        if function is extract_record:
            raise ParseFailure("timed out after 20 s", is_transient=True)
        return call(function, *arguments)

    def page(request):
        return (
            Response("", 304) if "if-none-match" in request.headers else Response(article("a"), headers={"ETag": "1"})
        )

    site = serve({"/": page})
    with monkeypatch.context() as patch:
        patch.setattr(WARM, "call", busy)
        rig = Rig(tmp_path, [site.url()]).run()
    assert rig.texts() == {site.url(): None}
    assert rig.revisit_all().last_changes() == {site.url(): ("changed", "reextracted")}
    assert "all about a" in rig.texts()[site.url()]
    assert rig.revisit_all().column("SELECT count(*) FROM fetches WHERE status = 304") == [1]


def test_extracting_again_puts_no_notice_in_a_good_pages_place(serve, tmp_path):
    site = serve(branching("a", 4))
    rig, good = Rig(tmp_path, [site.url()]).run(), dict(site.routes)
    for site.routes in (dict.fromkeys(good, NOTICE), good):
        assert rig.revisit_all().reextract().column("SELECT count(sick) FROM hosts") == [int(site.routes != good)]
    assert rig.reextract(site.host).column("SELECT url FROM changes WHERE change <> 'added'") == []


def test_nor_one_that_differs_on_each_page_of_a_host_that_has_since_recovered(serve, tmp_path):
    site = serve(branching("a", 4))
    rig, good = Rig(tmp_path, [site.url()]).run(), dict(site.routes)
    site.routes = {path: f"<p>Access denied, reference {n}</p>" for n, path in enumerate(good)}
    rig.revisit_all()
    site.routes = {"/": good["/"], ...: Response("", 400)}
    assert rig.revisit_all().column("SELECT count(sick) FROM hosts") == [0]
    assert rig.reextract().column("SELECT url FROM changes WHERE change <> 'added'") == []


def test_one_page_that_redirects_to_a_login_is_not_removed_at_once(serve, tmp_path, wait):
    site = serve(branching("a", 9))
    rig = Rig(tmp_path, [site.url()]).run()
    site.routes |= dict.fromkeys(["/p1", "/p2"], moved("/login"))
    assert rig.revisit_all().last_changes() == {}
    site.routes["/p3"] = moved("/login")
    assert rig.revisit_all().column("SELECT count(sick) FROM hosts") == [1]
    wait(31 * 86400)  # the rest of the site is well, so those pages have been closed
    assert rig.revisit_all().last_changes() == {site.url(path): ("removed", "moved") for path in ("/p1", "/p2")}
    assert rig.column("SELECT count(sick) FROM hosts") == [0]
