"""What `admit` reads and judges again. The known URLs are made up, so that nothing has to be fetched."""

import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawlhouse.config.locations import write_bytes
from crawlhouse.config.seeds import read_seeds
from crawlhouse.frontier.following import decide
from crawlhouse.frontier.scope import Scope, stored_roots, stored_scope
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Purge
from crawlhouse.lake.purges import digest_of
from crawlhouse.lake.state import ASSETS, SCOPE_ROOTS, URLS
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.query.outlook import Outlook
from crawlhouse.stages.amend.erasure import erase_state
from crawlhouse.stages.plan import admission
from crawlhouse.stages.plan.rule_changes import _any_of
from crawlhouse.urls import host_of, key_of
from harness import Rig

A, B, C = "https://a.org/", "https://b.org/", "https://c.org/"
HOSTS = ("a.org", "www.a.org", "docs.a.org", "b.org:8080", "cdn.b.org", "c.co.uk", "d.co.uk", "gov.uk", "www.gov.uk")
PATHS = ("", "docs/", "docs/one", "blog/two.html", "x.pdf", "X.DOCX", "list?page=2", "list?ref=1", "app#/route")
PATTERNS = ("/docs/", r"\.html$", "(?i)/x", r"^https://[a-c]\.org", "/(?!blog)[a-z]{4}", r"page=\d++", "o{,1}ne")
SEED_VALUES = {
    "stay_on": ("", "prefix", "host", "site", "any"),
    "max_depth": ("", "", "0", "1", "2"),
    "enabled": ("", "yes", "no"),
    "tags": ("", "x"),
}
SETTINGS = {
    "scope__stay_on": ("prefix", "host", "site", "any"),
    "scope__max_depth": (None, 0, 1, 2),
    "scope__drop_parameters": ((), ("ref",), ("page",)),
    "sites": ({}, {"a.org": {"drop_parameters": ["page"]}}, {"b.org": {"render": "auto"}}),
    "scope__sitemaps": (True, False),
    "scope__check_links": (True, False),
    "scope__trap_after": (25, 5),
    "extract__types": (("html",), ("html", "pdf"), ("html", "word")),
    "fetch__assets": (True, False),
    "politeness__user_agent": ("one", "two"),
}


class MadeUpCrawl(Rig):
    def __init__(self, folder, seeds, **settings):
        self.table, self.seeds = folder / "seeds.csv", {url: {} for url in seeds}
        super().__init__(folder / "lake", str(self.table), **settings)

    @property
    def head(self):
        return self.crawl.log.read()

    def admit(self):
        lines = (",".join([url, *(row.get(name, "") for name in SEED_VALUES)]) for url, row in self.seeds.items())
        self.table.write_text("\n".join([",".join(["url", *SEED_VALUES]), *lines]))
        return admit(self)

    def rows(self):
        with Engine() as engine:
            attach_state(engine, {self.crawl: self.head})
            tables = (
                engine.db.sql(f"SELECT * EXCLUDE (crawl, version) FROM state_{name}") for name in ("urls", "assets")
            )
            return [{row["url"]: row for row in table.to_arrow_table().to_pylist()} for table in tables]

    def store(self, **rows):
        """As a batch would."""
        tables = [table for table in (URLS, ASSETS, SCOPE_ROOTS) if rows.get(table.name)]
        with Engine() as engine:
            for table in tables:
                keys = (
                    {"host_key": key_of(host_of(r["url"])), "url_key": key_of(r["url"]), **r} for r in rows[table.name]
                )
                engine.load(f"new_{table.name}", pa.Table.from_pylist(list(keys), table.schema).drop_columns("version"))
            deltas = write_deltas(engine, self.crawl, self.head, tables)
        self.crawl.log.update("made up", lambda head: head.with_deltas(deltas))

    def purge(self, level, name, *, finish=True):
        if self.head.is_purge_done:
            rule = Purge(level=level, digest=digest_of(name), after_batch=0)
            self.crawl.log.update("purge", lambda head: head.but(purges=[*head.purges, rule]))
        if finish:
            erase_state(self.crawl, self.head)
            self.crawl.log.update("purge done", lambda head: head.purging("done"))


def admit(rig):
    return admission.admit(rig.crawl, rig.crawl.log.read(), rig.definition, rig.deployment)


def found(scope, url, seed, kind="page", depth=1, hops=0, state="queued", nofollow=False):
    kind, held = decide(scope, url, kind, depth, hops, seed, nofollow)
    row = {"url": url, "seed": seed, "kind": kind, "depth": depth, "hops": hops, "held": held}
    return row | {"state": "queued" if held else state, "asked": not held and state == "fetched"}


def any_url(rng):
    return f"https://{rng.choice(HOSTS)}/{rng.choice(PATHS)}"


def discover(rig, rng, known):
    """New URLs and assets, and then a seed's redirect, which comes too late for them."""
    scope, urls, assets = stored_scope(rig.crawl, rig.head), {}, {}
    if not (seeds := list(scope.seeds)):
        return
    for _ in range(120):
        url, seed = any_url(rng).replace("list", f"list{rng.randrange(99)}"), rng.choice(seeds)
        url = url.replace("one", f"{rng.randrange(99)}one").replace("two", f"two{rng.randrange(99)}")
        facts = rng.randrange(4), rng.choice([0, 0, 0, 11]), rng.choice(["queued", "fetched", "blocked"])
        if url not in known and url not in scope.purged:
            kind = rng.choice(["page", "page", "page", "sitemap", "feed"])
            urls[url] = found(scope, url, seed, kind, *facts, nofollow=rng.random() < 0.05)
        if rig.definition.fetch.assets and url not in scope.purged and rng.random() < 0.3:
            assets[url] = found(scope, url, seed, "asset", *facts) | {"page_url": any_url(rng)}
    roots = [{"url": f"https://{rng.choice(HOSTS)}/docs/{rig.head.version}.html", "seed": rng.choice(seeds)}]
    rig.store(urls=list(urls.values()), assets=list(assets.values()), anchors=roots)


def edit(rig, rng):
    seed, dice = rng.choice(list(rig.seeds)), rng.random()
    if dice < 0.2:
        rig.seeds[any_url(rng)] = {name: rng.choice(values) for name, values in SEED_VALUES.items()}
    elif dice < 0.3 and len(rig.seeds) > 2:
        del rig.seeds[seed]
    elif dice < 0.5:
        name = rng.choice(["stay_on", *SEED_VALUES])
        rig.seeds[seed][name] = rng.choice(SEED_VALUES[name])
    elif dice < 0.7:
        name = rng.choice(["include", "exclude"])
        patterns = set(getattr(rig.definition.scope, name)) ^ {rng.choice(PATTERNS)}
        rig.set(**{f"scope__{name}": sorted(patterns) if rng.random() < 0.7 else []})
    elif dice < 0.75:
        host = rng.choice(HOSTS).partition(":")[0]
        names = [("url", any_url(rng)), ("host", host), ("url", f"https://{host}/docs/{rig.head.version - 2}.html")]
        rig.purge(*rng.choice(names), finish=rng.random() < 0.7)
    else:
        name = rng.choice(list(SETTINGS))
        rig.set(**{name: rng.choice(SETTINGS[name])})


def judged_afresh(scope, row, unblocks):
    """A known URL's row after `admit`, worked out with no regard for what has changed."""
    url, is_seed = row["url"], row["url"] in scope.seeds and row["url"] not in scope.purged
    if row["held"] == "nofollow" and not is_seed:
        return row
    seed, depth, hops = (url, 0, 0) if is_seed else (scope.seed_for(url, row["seed"]), row["depth"], row["hops"])
    kind = row["kind"] if row["asked"] and row["kind"] != "link" else scope.kind_for(url, row["kind"], seed)
    new = row | {"seed": seed, "depth": depth, "kind": kind, "held": scope.skip_reason(url, kind, depth, hops, seed)}
    if new == row and not (unblocks and row["state"] == "blocked"):
        return row
    if row["state"] == "blocked" or kind != row["kind"]:
        new |= {"state": "queued", "asked": row["asked"] and kind == row["kind"]}
    return new | ({"hops": 0, "cash": 1, "promise": 1, "detours": 0} if is_seed else {})


def asset_judged_afresh(scope, row, unblocks):
    seed = scope.seed_for(row["page_url"] or row["url"], row["seed"])
    new = row | {"seed": seed, "held": scope.skip_reason(row["url"], "asset", row["depth"], row["hops"], seed)}
    return new | {"state": "queued"} if row["state"] == "blocked" and (unblocks or new != row) else new


@pytest.mark.parametrize("number", [10, 12])  # between them, these meet the most kinds of change
def test_after_any_edits_the_state_is_as_if_everything_had_been_judged(tmp_path, monkeypatch, number):
    monkeypatch.setattr(admission, "require_browser", lambda deployment: None)
    rng = random.Random(number)
    rig = MadeUpCrawl(
        tmp_path, [any_url(rng) for _ in range(4)], fetch__assets=True, scope__check_links=number % 2 == 0
    )
    rig.admit()
    (urls, assets), changed, earlier = rig.rows(), 0, rig.definition
    for step in range(15):
        if step % 4 == 0:
            discover(rig, rng, urls)
        version = rig.head.version
        for _ in range(rng.choice([1, 2, 3])):
            edit(rig, rng)
        if step % 4 == 0 or rig.head.purges:
            urls, assets = rig.rows()
        rig.seeds[A + "kept"] = {"tags": f"step{step}", "stay_on": "prefix"}  # so that something has changed
        head, now = rig.admit(), rig.definition
        assert head.version == version + 1
        scope = Scope(now, read_seeds(now).seeds, stored_roots(rig.crawl, head), head.purges)
        unblocks = len({(each.politeness.user_agent, each.scope.trap_after) for each in (earlier, now)}) > 1
        new_urls, new_assets = rig.rows()
        for url, row in urls.items():
            assert new_urls[url] == judged_afresh(scope, row, unblocks), step
            if url not in scope.purged:
                outlook = Outlook(**dict.fromkeys(Outlook.__annotations__) | {"url": url, "scope": scope})
                assert outlook.skip_reason(row | {"fetched_at": row["asked"]}) == new_urls[url]["held"]
            changed += new_urls[url] != row
        assert new_urls.keys() - urls.keys() == {url for url in scope.seeds if url not in scope.purged} - urls.keys()
        for url in new_urls.keys() - urls.keys():
            assert new_urls[url]["held"] == scope.skip_reason(url, "page", 0, 0, url)
        for url, row in assets.items() if now.fetch.assets else ():
            assert new_assets[url] == asset_judged_afresh(scope, row, unblocks or not earlier.fetch.assets), step
        urls, assets, earlier = new_urls, new_assets, now
    assert changed > 100


def test_a_change_has_only_the_urls_judged_that_it_can_affect(tmp_path, monkeypatch):
    rig, judged, skip_reason = MadeUpCrawl(tmp_path, [A, B]), set(), Scope.skip_reason
    scope = stored_scope(rig.crawl, rig.admit())
    a, b, c = ({f"{home}{n}" for n in range(50)} for home in (A, B, C))
    deep, query, file, feed, blocked = (A + name for name in ("deep", "?ref=1", "x.pdf", "feed", "private"))
    rows = [found(scope, url, B if url in b else A) for url in (*a, *b, *c, query, file)]
    rows += [found(scope, deep, A, depth=5), found(scope, feed, A, "feed"), found(scope, blocked, A, state="blocked")]
    rig.store(urls=rows)

    def spy(self, url, kind, depth, hops, seed_url):
        judged.add(url)
        return skip_reason(self, url, kind, depth, hops, seed_url)

    def judged_after(seeds=(), **settings):
        judged.clear()
        rig.seeds.update(seeds)
        version = rig.head.version
        assert rig.set(**settings).admit().version > version
        return judged

    monkeypatch.setattr(Scope, "skip_reason", spy)
    assert judged_after({"https://new.org/": {}, B: {"tags": "x"}}, scope__max_pages=1000) == set()
    assert judged_after(scope__check_links=True) == c
    assert judged_after({C: {}}) == c
    assert judged_after({A + "7": {}}) == {A + "7"}
    assert judged_after({B: {"enabled": "no"}}) == {B, *b}
    assert judged_after(scope__exclude=[r"/49$"]) == {A + "49", B + "49", C + "49"}
    assert judged_after(scope__exclude=[]) == {A + "49", C + "49"}
    assert judged_after(scope__max_depth=4) == {deep}
    assert judged_after({A: {"max_depth": "5"}}) == {deep}
    assert judged_after(scope__drop_parameters=["ref"]) == {query}
    assert judged_after(extract__types=set(rig.definition.extract.types) ^ {"pdf"}) == {file}
    assert judged_after(scope__sitemaps=False) == {feed}
    assert judged_after(politeness__user_agent="other") == {blocked}
    rig.purge("host", "b.org")
    assert judged_after() == c  # as a redirect of their seed's might have kept them in scope
    assert judged_after(scope__include=["/1"]) > a | c


def test_the_purge_of_a_seeds_redirect_takes_its_host_out_of_scope(tmp_path):
    rig = MadeUpCrawl(tmp_path, [A])
    rig.admit()
    rig.store(anchors=[{"url": B, "seed": A}])
    rig.store(urls=[found(stored_scope(rig.crawl, rig.head), B + "page", A)])
    assert rig.rows()[0][B + "page"]["held"] is None
    rig.purge("url", B)
    rig.admit()
    assert rig.rows()[0][B + "page"]["held"] == "scope.stay_on"


@pytest.mark.parametrize("later_types", [("html",), ("html", "word")])
def test_what_a_batch_found_under_settings_that_were_never_admitted_is_judged_again(tmp_path, later_types):
    rig = MadeUpCrawl(tmp_path, [A], extract__types=("html",))
    rig.admit()
    passing = rig.set(extract__types=("html", "pdf")).definition.frozen()
    rig.crawl.log.update("retry", lambda head: head.but(definition=passing))  # as `quarantine retry` and `reextract` do
    rig.store(urls=[found(stored_scope(rig.crawl, rig.head), A + "x.pdf", A)])
    assert rig.rows()[0][A + "x.pdf"]["held"] is None
    head = rig.set(extract__types=later_types).admit()
    assert rig.rows()[0][A + "x.pdf"]["held"] == "extract.types"
    assert rig.admit() == head


@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_duckdb_finds_every_url_that_a_pattern_matches_in_python():
    rng, narrowed = random.Random(0), 0
    pieces = r"a A / . \. \d \w \b \Z \A ^ $ * + ? | ( ) (?: (?! (?i) [a-c] [^/] [[:alpha:]] {2} {,2} {1,} {01} - 1"
    urls = ["".join(rng.choices("aAb/.1-_{,2}:]", k=rng.randrange(1, 7))) for _ in range(300)]
    with Engine() as engine:
        engine.load("urls", pa.table({"url": urls}))
        for _ in range(400):
            pattern = "".join(rng.choices(pieces.split(), k=rng.randrange(1, 5)))
            try:
                matches = set(filter(re.compile(pattern).search, urls))
            except re.error:
                continue
            if stand_in := _any_of(engine, [pattern]):
                rows = engine.db.execute("FROM urls WHERE regexp_matches(url, ?)", [stand_in]).fetchall()
                assert {url for (url,) in rows} == matches, pattern
                narrowed += 1
    assert narrowed > 50


@pytest.fixture
def readings(monkeypatch):
    """The definitions whose seeds `admit` has parsed."""
    read = []
    monkeypatch.setattr(admission, "read_seeds", lambda *given: read.append(given[0]) or read_seeds(*given))
    return read


@pytest.mark.parametrize("place", ["folder", "s3", "definition"])
def test_seeds_are_parsed_only_when_they_change_and_bad_rows_are_always_reported(
    place, tmp_path, readings, caplog, request
):
    rig = Rig(tmp_path / "lake", [A])
    location = f"{request.getfixturevalue('bucket')}/seeds.txt" if place == "s3" else str(tmp_path / "seeds.txt")
    content = None
    for seed, parsed in ((A, 1), (A, 1), (B, 2), (B, 2), (A, 3)):
        if place != "definition":
            earlier, content = content, f"{seed}\nme@a.org\n".encode()
            write_bytes(location, content, replacing=earlier)
        caplog.clear()
        head = admit(rig.set(seeds=[seed, "me@a.org"] if content is None else location))
        assert (list(stored_scope(rig.crawl, head).seeds), len(readings), head.version) == ([seed], parsed, parsed)
        assert "line 2: 'me@a.org': is an e-mail address" in caplog.text


def test_the_same_bytes_are_parsed_again_if_they_would_read_differently(tmp_path, readings, monkeypatch):
    (table := tmp_path / "seeds.csv").write_bytes(b"url,tags\nhttps://a.org/?ref=1,\xb3\n")
    rig = Rig(tmp_path / "lake", str(table), seeds_encoding="windows-1252")

    def seeds(**settings):
        return [(seed.url, *seed.tags) for seed in stored_scope(rig.crawl, admit(rig.set(**settings))).seeds.values()]

    assert seeds() == seeds(batch__duration=5) == [(A + "?ref=1", "³")]
    assert seeds(seeds_encoding="windows-1250") == [(A + "?ref=1", "ł")]
    assert seeds(scope__drop_parameters=["ref"]) == [(A, "ł")]
    assert seeds(selection={"topic": [B]}) == [(A, "ł"), (B,)]
    assert len(readings) == 4
    monkeypatch.setattr(admission, "_code", lambda: "a later release")
    assert seeds() == seeds()
    assert len(readings) == 5


@pytest.mark.parametrize("has_receipt", [False, True])
def test_an_upgrade_changes_no_verdict_and_the_next_edit_judges_all(tmp_path, monkeypatch, has_receipt):
    rig = MadeUpCrawl(tmp_path, [A])
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(admission, "_code", lambda: "an earlier release")
        scope = stored_scope(rig.crawl, head := rig.admit())
    if not has_receipt:
        path = rig.lake.store.address(head.seeds.keys[0])
        pq.write_table(pq.ParquetFile(path).read(["url", "tags", "priority"]).replace_schema_metadata(), path)
        assert list(stored_scope(rig.crawl, head).seeds) == [A]
    stale = found(scope, A + "old", A) | {"held": "extract.types"}
    rig.store(urls=[stale, found(scope, A + "private", A, state="blocked")])
    state = rig.head.state
    assert rig.admit().state == state
    assert rig.head == rig.admit()
    rig.seeds[B] = {}
    rig.admit()
    assert rig.rows()[0][A + "old"]["held"] is None
