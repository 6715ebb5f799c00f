import threading

from crawlhouse.errors import StoreError
from crawlhouse.lake.batch import Progress, progress_key
from crawlhouse.lake.head import Owner
from crawlhouse.query.empty_run import explain_empty_run
from crawlhouse.query.progress import ProgressWatcher
from crawlhouse.stages.revisit import revisit
from harness import Rig
from loopback import Response, article, moved, text_file

RUN = Owner.airflow("dag", "run")


def summary(rig):
    ticket = rig.plan(RUN)
    first = rig.crawl.log.read().open
    if first:
        rig.finish(ticket)
    return "\n".join(explain_empty_run(rig.crawl, first))


def test_each_reason_is_given_in_words_with_an_example(serve, tmp_path):
    site = serve(
        {
            "/robots.txt": text_file("User-agent: *\nDisallow: /closed"),
            "/quiet": article("quiet", head='<meta name="robots" content="noindex">'),
        }
    )
    down = serve({"/robots.txt": Response("Down", 503)})
    rig = Rig(tmp_path, [*map(site.url, ("/gone", "/lost", "/closed", "/quiet")), down.url()])
    said = summary(rig)
    assert said.splitlines()[1] == f"  2 URLs, such as {site.url('/gone')}: the server answered 404 Not Found."
    assert f"{site.url('/closed')}: the site's robots.txt disallows it" in said
    assert f"{site.url('/quiet')}: the page asks not to be indexed" in said
    assert f"{down.url()}: its host could not be asked" in said
    assert "404" in "".join(explain_empty_run(rig.crawl, None))


def test_a_refused_address_names_the_setting(serve, tmp_path):
    rig = Rig(tmp_path, [serve({"/": article("home")}).url()])
    rig.deployment = rig.deployment.model_copy(update={"allow_networks": ""})
    assert "its address is not public, and not in CRAWLHOUSE_ALLOW_NETWORKS" in summary(rig)


def test_a_finished_crawl_has_nothing_due_and_a_revisit_finds_no_change(serve, tmp_path):
    site = serve({"/": article("home", ["/old"]), "/old": moved("/")})
    rig = Rig(tmp_path, [site.url()]).run()
    assert summary(rig).startswith("Nothing was stored, as nothing was due. `crawlhouse revisit test`")
    revisit(rig.lake, rig.definition, everything=True)
    assert f"1 URL, such as {site.url()}: it has not changed." in summary(rig)


def test_progress_outlasts_a_store_that_fails_and_does_not_wait_for_one_that_hangs(tmp_path, monkeypatch):
    rig = Rig(tmp_path, ["http://a.test/"])
    rig.plan(RUN)
    crawl, get, hangs, over = rig.crawl, rig.lake.store.get, threading.Event(), threading.Event()
    batch = crawl.log.read().open
    crawl.store.put(progress_key(batch.folder, 0), Progress(pages=7).model_dump_json().encode())

    def fail(_):
        raise StoreError("The store is down.")

    answers = iter([fail, get, lambda _: hangs.set() or (over.wait() and None)])
    monkeypatch.setattr(crawl.store, "get", lambda key: next(answers)(key))
    with ProgressWatcher(crawl, batch) as watcher:
        assert hangs.wait(60)
    assert watcher.latest.pages == 7
    over.set()
