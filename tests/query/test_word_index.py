"""The batches are made up, and go through the real commit."""

import random
from datetime import UTC, datetime
from hashlib import md5

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.lake.batch import commit, finish_copying
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import Files, OpenBatch, Owner, Purge, Staged, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.word_index import pattern, stored_keys, word_hashes
from crawlhouse.query import search as searching
from crawlhouse.query.search import Query, search, snippet
from crawlhouse.stages.amend.erasure import erase_leftovers
from crawlhouse.stages.amend.purge import delete_crawl
from crawlhouse.stages.maintain import indexing, maintain
from crawlhouse.stages.maintain.indexing import index_words
from crawlhouse.tables import PUBLISHED

OWNER = Owner(id="test")
AWKWARD = "aAbkK\u212asSſßẞσςΣιΙ\u0345iIİıµμéÉ\u0301ⓐⒶ7東京タワーก한-_’.。+\0😀"


def publish(crawl, *texts):
    number, now = crawl.log.read().last_batch + 1, datetime.now(UTC)
    folder, tables = crawl.new_folder("staging", number), {}
    ids = [md5(f"{number} {n}".encode()).hexdigest() for n in range(len(texts))]
    page = {"url": "http://example.org/", "fetched_at": now}
    rows = {
        "documents": [page | {"id": id, "text": text} for id, text in zip(ids, texts, strict=True)],
        "batches": [{"documents": len(texts), "committed_at": now}],
    }
    for name, table in PUBLISHED.items():
        pq.write_table(pa.Table.from_pylist(rows.get(name, []), table.schema), sink := pa.BufferOutputStream())
        crawl.store.put(f"{folder}/{name}", sink.getvalue().to_pybytes())
        tables[name] = Files(keys=[f"{folder}/{name}"], rows=len(rows.get(name, [])))
    staged = Staged(tables=tables, state={}, warcs=[], counts={}, usage=[])
    batch = OpenBatch(number=number, opened_at=0, owner=OWNER, folder=folder, shards=0, staged=staged)
    crawl.log.update("open", lambda head: head.but(open=batch, last_batch=number))
    commit(crawl, Ticket(crawl=crawl.name, batch=number, owner=OWNER, shards=0), tables["batches"])
    finish_copying(crawl)
    return crawl


def found(crawl, words):
    hits = search(crawl, Query.typed(words), most=1000, seconds=600).hits
    return ["".join(piece.text for piece in hit.snippet) for hit in hits]


@pytest.fixture
def crawl(tmp_path):
    return Lake(str(tmp_path)).crawl("test")


@pytest.fixture(scope="module")
def engine():
    with Engine() as engine:
        yield engine


@pytest.mark.parametrize(
    ("term", "text", "matches"),
    [
        ("cat", "A CAT's life", True),
        ("cat", "concatenate cats, bobcat", False),
        ("caf", "café", False),
        ("c++", "C++20", True),
        ("東京", "私は東京タワーへ行く", True),
        ("京東", "私は東京タワーへ行く", False),
        ("python", "これはPythonです", True),
        ("서울", "서울에서", True),
    ],
)
def test_a_term_matches_and_is_marked_only_as_whole_words(engine, term, text, matches):
    assert engine.db.execute("SELECT regexp_matches(?, ?)", [text, pattern(term)]).fetchone() == (matches,)
    assert any(piece.is_match for piece in snippet(text, [term])) == matches


@given(st.text(AWKWARD, max_size=3), st.text(AWKWARD, min_size=1, max_size=4), st.text(AWKWARD, max_size=3))
def test_a_text_that_matches_has_the_hashes_of_the_term(engine, before, term, after):
    texts = [before + cased + after for cased in (term, term.upper(), term.lower(), term.casefold())]
    matching = engine.db.execute("FROM unnest(?) t(text) WHERE regexp_matches(text, ?)", [texts, pattern(term)])
    assert all(set(word_hashes(term)) <= set(word_hashes(text)) for (text,) in matching.fetchall())


def test_results_are_the_same_with_the_index_as_without(crawl, monkeypatch):
    for name, value in {"_RUN": 300, "_CHUNK_BYTES": 1, "_ROW_GROUP": 50}.items():
        monkeypatch.setattr(indexing, name, value)
    monkeypatch.setattr(searching, "_MAX_CANDIDATES", 30)
    chance = random.Random(1)
    terms = ["".join(chance.choices(AWKWARD, k=chance.randint(1, 3))) for _ in range(40)]

    def texts(count):
        return ["".join(chance.choices([*terms, *" " * 30], k=12)).swapcase() for _ in range(count)]

    for count in (120, 0, 130, 250):
        publish(crawl, *texts(count))
    assert index_words(crawl) == 500
    publish(crawl, None, *texts(20))
    queries = [*terms[:6], *(" ".join(chance.sample(terms, 2)) for _ in range(2))]
    indexed = [found(crawl, words) for words in queries]
    crawl.store.delete(stored_keys(crawl))
    assert [found(crawl, words) for words in queries] == indexed
    assert sum(map(bool, indexed)) > 4


def test_no_text_is_read_where_the_index_has_no_page_with_all_the_words(location):
    crawl = publish(Lake(str(location)).crawl("test"), "red fox", "grey heron")
    assert index_words(crawl) == 2
    assert found(crawl, "HERON example") == ["grey heron"]
    crawl.store.delete(file.key for file in crawl.store.files("documents"))
    assert found(crawl, "red heron") == []


def test_maintenance_builds_only_what_is_missing_and_sweeps_none_of_it(crawl, monkeypatch):
    monkeypatch.setattr(indexing, "_RUN", 3)
    publish(publish(crawl, "a", "b", "c"), "d")
    assert maintain(crawl.lake, "test", grace=0)["documents_indexed"] == 4
    assert maintain(crawl.lake, "test", grace=0)["documents_indexed"] == 0
    assert (index_words(publish(crawl, "d e")), len(stored_keys(crawl))) == (2, 2)
    assert found(crawl, "d") == ["d e", "d"]


def test_a_damaged_file_or_one_of_a_deleted_crawl_hides_nothing(crawl):
    index_words(publish(crawl, "fox"))
    (key,) = stored_keys(crawl)
    content = crawl.store.get(key)
    crawl.store.put(key, content[:-20])
    assert found(crawl, "fox") == ["fox"]
    delete_crawl(crawl)
    assert stored_keys(crawl) == []
    crawl.store.put(key, content)
    assert found(publish(crawl.afresh(), "heron"), "heron") == ["heron"]


def purge_meanwhile(crawl):
    rule = Purge(level="url", digest="0", after_batch=1, step="done")
    crawl.log.update("purge", lambda head: head.but(purges=[rule]))
    erase_leftovers(crawl)


@pytest.mark.parametrize("erase", [purge_meanwhile, delete_crawl])
def test_an_erasure_leaves_no_index_even_if_it_overtakes_the_build(crawl, monkeypatch, erase):
    index_words(publish(crawl, "fox"))
    write = indexing._write

    def overtaken(*arguments):
        read = write(*arguments)
        erase(crawl.afresh())
        return read

    monkeypatch.setattr(indexing, "_write", overtaken)
    index_words(publish(crawl, "heron"))
    assert stored_keys(crawl) == []


@pytest.mark.parametrize("seconds", [0, 600])
def test_going_on_through_a_partly_indexed_crawl_gives_every_match_once(crawl, monkeypatch, seconds):
    monkeypatch.setattr(indexing, "_RUN", 1)
    for texts in (["fox"] * 3, ["fox"], ["fox", "owl"], ["owl"], ["fox"], ["owl"]):
        publish(crawl, *texts)
    index_words(crawl)
    crawl.store.delete(stored_keys(crawl)[1:2])
    places, after = [], None
    while not places or after:
        results = search(crawl, Query(("fox",)), after, most=2, seconds=seconds)
        places, after = places + [hit.place for hit in results.hits], results.next
    assert ([place.batch for place in places], len(set(places))) == ([5, 3, 2, 1, 1, 1], 6)
