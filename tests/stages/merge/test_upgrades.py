"""What differs only because crawlhouse or the definition changed is `reextracted`, and no evidence of change."""

from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pytest

import sample_documents as samples
from crawlhouse.errors import StoreError
from crawlhouse.lake.owners import local_owner
from crawlhouse.parsing.links import Links
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.merge import merge
from crawlhouse.stages.revisit import revisit
from crawlhouse.web.parser_tasks import extract_record, reread_record, scan_response
from harness import WARM, Rig
from histories import METADATA, REEXTRACTED, TEXT, events, history, rebuild, rig_of
from loopback import article, branching, paragraphs, text_file

DAY = 86400


@contextmanager
def older_release():
    """A row has another text and description, no recipe and none of the later columns."""

    def older(row):
        text, text_hash = row.text and f"Once: {row.text}", row.text_hash and row.text_hash[::-1]
        row = replace(row, text=text, text_hash=text_hash, description="Guessed", extractor="trafilatura-2.0.0/2")
        return replace(row, recipe=None, headline=None, author=None, modified_at=None)

    def call(function, *arguments, real):
        result = real(function, *arguments)
        if function is scan_response and (found := result[0]).document:
            found.document, found.content_digest = older(found.document), None
        return older(result) if function is extract_record else result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WARM, "call", partial(call, real=WARM.call))
        yield


@pytest.fixture
def rereads(monkeypatch):
    made, call = [], WARM.call

    def counting(function, *arguments):
        result = call(function, *arguments)
        made.extend([result[0].url] if function is reread_record else [])
        return result

    monkeypatch.setattr(WARM, "call", counting)
    return made


def test_after_an_upgrade_only_the_sites_edits_are_changes_and_evidence(serve, location, wait, rereads):
    site = serve({path: article(path) for path in ("/same", "/token", "/edited", "/retitled")})
    with older_release():
        rig = rig_of(location, site).run()
    site.routes |= {
        "/token": article("/token", head="<meta name=csrf content=2>") + "<!-- again -->",
        "/edited": article("/edited", text=paragraphs("other")),
        "/retitled": article("/retitled").replace("<title>On", "<title>About"),
    }
    wait(2 * DAY)
    assert events(rig, site) == {"/token": REEXTRACTED, "/edited": TEXT, "/retitled": METADATA}
    assert sorted(rereads) == [site.url(path) for path in ("/edited", "/retitled", "/token")]
    rates = {path: rate for path, (rate,) in history(rig, site, "change_rate").items()}
    assert rates["/token"] == pytest.approx(rates["/same"], rel=0.01)
    assert min(rates["/edited"], rates["/retitled"]) > 2 * rates["/same"]

    rereads.clear()
    rebuild(site)
    assert events(rig, site) == {"/same": REEXTRACTED}
    assert rereads == [site.url("/same")]


def test_a_reextraction_spares_the_revisits_their_second_reading(serve, tmp_path, rereads):
    site = serve(branching("a", 2))
    with older_release():
        rig = rig_of(tmp_path, site).run()
    assert events(rig, site, Rig.reextract) == dict.fromkeys(site.routes, REEXTRACTED)
    rebuild(site)
    site.routes["/p1"] = article("new")
    assert (events(rig, site), rereads) == ({"/p1": TEXT}, [])


@pytest.mark.parametrize(
    "change",
    [
        lambda host: {"sites": {host: {"keep": "article p:last-child"}}},
        lambda host: {"sites": {host: {"drop": "article p:first-child"}}},
        lambda host: {"extract__markdown": True},
        lambda host: {"extract__text": False},
        lambda host: {"scope__drop_parameters": ["view"]},
    ],
    ids=["keep", "drop", "markdown", "text", "parameters"],
)
def test_nor_is_a_new_definition_or_the_way_back(serve, tmp_path, change):
    def page(topic):
        return article(topic, head='<link rel=canonical href="/?view=all">')

    site = serve({path: page(path) for path in ("/a", "/b", "/c", "/edited")})
    rig = rig_of(tmp_path, site).run()
    first = rig.definition
    for n, definition in enumerate([rig.set(**change(site.host)).definition, first]):
        rig.definition = definition
        rebuild(site)
        site.routes["/edited"] = page(f"edit {n}")
        assert events(rig, site) == {"/a": REEXTRACTED, "/b": REEXTRACTED, "/c": REEXTRACTED, "/edited": TEXT}


def test_a_page_that_comes_out_the_same_by_another_method_costs_nothing(serve, tmp_path, rereads):
    site = serve({"/": article("a")})
    rig = rig_of(tmp_path, site, sites={site.host: {"keep": "article"}}).run()
    before = history(rig, site, "recipe")
    rebuild(site)
    assert (events(rig.set(extract__method="trafilatura"), site), rereads) == ({}, [])
    assert history(rig, site, "recipe") != before


def test_a_narrower_selector_and_a_day_of_edits_are_no_collapse(serve, tmp_path):
    site = serve(branching("a", 4))
    rig = rig_of(tmp_path, site).run().set(sites={site.host: {"keep": "article p:last-child"}})
    site.routes = branching("b", 4)
    assert events(rig, site) == dict.fromkeys(site.routes, TEXT)


@pytest.mark.parametrize("is_reextracted", [False, True])
def test_without_text_an_edited_figure_is_found_on_the_first_visit(serve, tmp_path, is_reextracted):
    site = serve({path: article(path, text=["Leaves at 9:30"]) for path in ("/same", "/ferry")})
    with older_release():
        rig = rig_of(tmp_path, site, extract__text=False).run()
    if is_reextracted:
        rig.reextract()
    rebuild(site)
    site.routes["/ferry"] = article("/ferry", text=["Leaves at 9:45"])
    assert events(rig, site) == {"/ferry": TEXT} | ({} if is_reextracted else {"/same": REEXTRACTED})


def test_a_file_whose_bytes_differ_is_read_again_too(serve, tmp_path):
    site = serve({"/report": text_file(samples.pdf(), "application/pdf")})
    with older_release():
        rig = rig_of(tmp_path, site).run()
    site.routes["/report"] = text_file(samples.pdf() + b"\n% built again\n", "application/pdf")
    assert events(rig, site) == {"/report": REEXTRACTED}


def test_the_last_body_is_compared_and_retention_keeps_it(serve, tmp_path, wait):
    site = serve({"/": article("a", footer="Monday's teaser")})
    rig = rig_of(tmp_path, site, retention__raw_bodies="1d", sites={site.host: {"keep": "article"}}).run()
    site.routes["/"] = article("a", footer="Another teaser")
    assert events(rig, site) == {}
    wait(3 * DAY)
    maintain(rig.lake, "test", grace=0)
    rebuild(site)
    assert events(rig.set(sites={site.host: {"keep": "article, footer"}}), site) == {"/": REEXTRACTED}


def test_a_body_that_was_never_accepted_hides_no_edit(serve, tmp_path, monkeypatch):
    def failing(function, *arguments, call=WARM.call):
        return (
            call(function, "no such file", *arguments[1:]) if function is extract_record else call(function, *arguments)
        )

    site = serve({"/": article("a")})
    rig = rig_of(tmp_path, site).run()
    site.routes["/"] = article("b")
    with monkeypatch.context() as patch:
        patch.setattr(WARM, "call", failing)
        assert events(rig, site) == {}
    assert events(rig.set(extract__markdown=True), site) == {"/": TEXT}


def test_with_the_body_lost_the_fingerprint_decides_and_nothing_is_learned(serve, location):
    sites = [serve({path: article(f"{name} {path}") for path in ("/same", "/edited")}) for name in ("a", "b")]
    seeds = [site.url(path) for site in sites for path in site.routes]
    with older_release():
        rig = Rig(location, seeds, scope__sitemaps=False, batch__shards=2).run()
    deleted, damaged = rig.lake.store.files("warc")  # one for each site
    rig.lake.store.delete([deleted.key])
    rig.lake.store.put(damaged.key, b"cut")
    for site in sites:
        rebuild(site)
        site.routes["/edited"] = article(f"other {site.host}")
    assert rig.revisit_all().last_changes() == dict(zip(seeds, [REEXTRACTED, TEXT] * 2, strict=True))
    assert list(history(rig, sites[0], "evidence").values()) == [[None]] * 4


def test_a_batch_that_an_older_release_extracted_is_judged_by_its_way(serve, tmp_path, rereads):
    site = serve({path: article(path) for path in ("/same", "/edited")})
    with local_owner() as owner:
        with older_release():
            rig = rig_of(tmp_path, site).run()
            rebuild(site)
            site.routes["/edited"] = article("other")
            revisit(rig.lake, rig.definition, everything=True)
            rig.fetch_and_extract(ticket := rig.plan(owner))
        rig.finish(ticket)
    assert (rig.last_changes(), rereads) == ({site.url("/edited"): TEXT}, [])
    rebuild(site)
    assert events(rig, site) == dict.fromkeys(site.routes, REEXTRACTED)


def test_a_merge_that_fails_while_it_reads_earlier_bodies_is_tried_again(serve, tmp_path, monkeypatch):
    def unreachable(*_):
        raise StoreError("The store is down.")

    site = serve({"/": article("a")})
    with older_release():
        rig = rig_of(tmp_path, site).run()
    rebuild(site)
    revisit(rig.lake, rig.definition, everything=True)
    with local_owner() as owner:
        rig.fetch_and_extract(ticket := rig.plan(owner))
        with monkeypatch.context() as patch:
            patch.setattr(type(rig.lake.store), "get_range", unreachable)
            with pytest.raises(StoreError):
                merge(rig.lake, ticket)
        merge(rig.lake, ticket)  # with parser processes of its own
        rig.finish(ticket)
    assert rig.last_changes() == {site.url(): REEXTRACTED}


def test_a_link_that_only_the_new_release_finds_makes_no_hub(serve, tmp_path, monkeypatch):
    def blind(function, *arguments, call):
        result = call(function, *arguments)
        if function is scan_response:
            result[0].links, result[0].links_hash = Links(), "none"
        return result

    site = serve({"/": article("a", ["/overlooked"]), "/overlooked": article("b")})
    with older_release(), monkeypatch.context() as patch:
        patch.setattr(WARM, "call", partial(blind, call=WARM.call))
        rig = Rig(tmp_path, [site.url()]).run()
    rebuild(site)
    assert events(rig, site) == {"/": REEXTRACTED, "/overlooked": ("added", "new")}
    assert history(rig, site, "led_at, evidence")["/"] == [None, None]


def test_a_frameset_changes_for_the_reason_that_its_frames_do(serve, tmp_path):
    frames = '<frameset><frame src="/left"><frame src="/right"></frameset>'
    site = serve({"/": frames, "/left": article("port"), "/right": article("starboard")})
    rig = Rig(tmp_path, [site.url()]).run()
    for n, is_frameset_rebuilt in enumerate([False, True], 1):
        rig.set(sites={site.host: {"drop": f"article p:nth-child({n})"}})
        rebuild(site)
        site.routes["/"] = site.routes["/"] if is_frameset_rebuilt else frames
        assert events(rig, site) == dict.fromkeys(site.routes, REEXTRACTED)
    for n, is_frameset_rebuilt in enumerate([True, False], 3):
        rig.set(sites={site.host: {"drop": f"article p:nth-child({n})"}})
        site.routes |= {"/left": article(f"edit {n}")} | ({"/": frames} if is_frameset_rebuilt else {})
        assert events(rig, site) == {"/": TEXT, "/left": TEXT}
    site.routes["/"] = frames.replace('<frame src="/left">', "")
    assert events(rig, site) == {"/": TEXT}


def test_a_duplicate_that_a_new_reading_parts_from_its_original_is_reextracted(serve, tmp_path):
    def original(path, text):
        return article(path, text=text, footer=" ".join(paragraphs(f"notes on {path}", 12)))

    stories = {path: paragraphs(path, 12) for path in ("/same", "/corrected", "/rewritten")}
    site = serve({path: original(path, story) for path, story in stories.items()})
    rig = rig_of(tmp_path, site, sites={site.host: {"keep": "article"}}).run()
    site.routes |= {f"{path}-copy": article("copy", text=story) for path, story in stories.items()}
    rig.set(seeds=[site.url(path) for path in site.routes]).run()
    assert rig.column("SELECT duplicate_kind FROM pages WHERE duplicate_of IS NOT NULL") == ["near"] * 3
    stories |= {"/corrected": [*stories["/corrected"], "Corrected."], "/rewritten": paragraphs("another", 12)}
    site.routes |= {path: original(path, story) + "<!-- again -->" for path, story in stories.items()}
    assert events(rig.set(sites={site.host: {"keep": "article, footer"}}), site) == {
        "/same": REEXTRACTED,
        "/same-copy": REEXTRACTED,
        "/corrected": TEXT,
        "/corrected-copy": REEXTRACTED,
        "/rewritten": TEXT,
        "/rewritten-copy": ("changed", "promoted"),
    }
    assert rig.column("SELECT count(*) FROM corpus") == [6]
