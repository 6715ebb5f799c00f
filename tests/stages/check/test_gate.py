"""The gate on a real batch, whose staged files are spoiled in one way after another."""

import shutil
from dataclasses import replace

import duckdb
import pytest

from crawlhouse.config.loading import override
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.head import Owner
from crawlhouse.stages.check import gate, suites, user_expectations
from crawlhouse.stages.check.findings import COLUMNS, KEY, ROW_COUNT
from crawlhouse.stages.check.gate import run_checks
from crawlhouse.stages.merge import merge
from crawlhouse.system.columns import Column
from crawlhouse.tables import DOCUMENTS, PUBLISHED
from harness import Rig
from loopback import Server, article


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    site = Server({"/": article("home", ["/a", "/b", "/none"]), "/a": article("a"), "/b": article("b")})
    rig = Rig(tmp_path_factory.mktemp("lake"), [site.url()])
    ticket = rig.plan(Owner.airflow("dag", "run"))
    rig.fetch_and_extract(ticket)
    site.stop()
    merge(rig.lake, ticket)
    return rig.lake, ticket


@pytest.fixture
def failures(merged, tmp_path):
    """Gives the failed checks, once each named table is replaced by a query of its rows, `t`."""
    batch, originals = BatchContext(*merged), {}

    def examined(quality=None, **spoiled):
        for table, select in spoiled.items():
            path = batch.store.local(batch.open.staged.tables[table].keys[0], tmp_path)
            originals[path] = shutil.copy(path, tmp_path / f"{table}.parquet")
            duckdb.sql(f"COPY (WITH t AS (FROM '{originals[path]}') {select}) TO '{path}'")
        batch.definition = override(batch.definition, {"quality": quality or {}})
        results = run_checks(batch, batch.open.staged)
        assert not [each for each in results if "127." in each.finding.detail]
        examined.rows = {
            each.finding.check: [(row.url.split("/", 3)[-1], row.value) for row in each.rows]
            for each in results
            if each.rows
        }
        return {(each.table, each.check): each for each in (result.finding for result in results) if not each.passed}

    yield examined
    for path, original in originals.items():
        shutil.copy(original, path)


def test_a_sound_batch_passes(failures):
    assert failures() == {}


def test_each_fault_in_a_column_is_named(failures):
    found = failures(
        fetches="SELECT * REPLACE ('odd' AS outcome, 1000::BIGINT AS status, -1::BIGINT AS bytes) FROM t",
        documents="SELECT * REPLACE (NULL::TEXT AS host, url AS duplicate_of, 2e0 AS language_confidence) FROM t",
        links="SELECT * REPLACE ('same' AS target) FROM t",
    )
    assert set(found) == {
        ("fetches", "outcome is known"),
        ("fetches", "status is from 100 to 999"),
        ("fetches", "bytes is at least 0"),
        ("documents", "host is never null"),
        ("documents", "language_confidence is from 0 to 1"),
        ("documents", "no page is a duplicate of itself"),
        ("documents", "a copy has both an original and a kind"),
        ("links", KEY),
    }
    assert found["fetches", "outcome is known"].detail == "expect_column_values_to_be_in_set: 7 of 7 rows fail"
    assert found["links", KEY].detail == "expect_compound_columns_to_be_unique: 3 of 3 rows fail"
    assert [value for _, value in failures.rows["outcome is known"]] == ["'odd'"] * 7
    assert sorted(failures.rows["host is never null"]) == [("", "null"), ("a", "null"), ("b", "null")]
    assert failures.rows.keys() == {check for _, check in found}


def test_the_row_that_fails_is_the_one_shown(failures):
    spoiled = """SELECT * REPLACE (if(url LIKE '%/b', 2e0, NULL) AS relevance,
        if(url LIKE '%/a', 'nan'::DOUBLE, 0) AS top_word_share) FROM t"""
    rule = expect("values_to_not_match_regex", column="url", regex="/a$")
    failures({"expectations": [rule]}, documents=spoiled)
    *built_in, ((path, value),) = failures.rows.values()
    assert built_in == [[("b", "2.0")], [("a", "-inf")]]
    assert (path, value[-3:]) == ("a", "/a'")


def test_a_doubled_key_is_found_in_whichever_chunk(failures, monkeypatch):
    monkeypatch.setattr(suites, "CHUNK_ROWS", 20)
    links = "SELECT t.* REPLACE ((n % 50)::TEXT AS source) FROM (FROM t LIMIT 1) t, range(60) r(n)"
    assert failures(links=links)["links", KEY].detail.endswith(": 20 of 60 rows fail")


def test_files_may_lack_only_the_columns_that_a_later_release_added(failures, monkeypatch):
    later = replace(DOCUMENTS, columns=(*DOCUMENTS.columns, Column("later", int, "", required=True)))
    monkeypatch.setattr(gate, "PUBLISHED", PUBLISHED | {"documents": later})
    assert failures() == {}
    assert set(failures(changes="SELECT * EXCLUDE (document_id) FROM t")) == {("changes", COLUMNS)}


@pytest.mark.parametrize("spoiled", ["'' AS markdown", "text AS markdown, NULL::TEXT AS text"])
def test_markdown_that_does_not_go_with_the_text_is_named(failures, spoiled):
    ((_, check),) = failures(documents=f"SELECT * REPLACE ({spoiled}) FROM t")
    assert check.startswith("markdown comes with a text")


def test_each_broken_reference_is_named(failures):
    found = failures(
        fetches="SELECT * REPLACE (warc_filename || 'x' AS warc_filename) FROM t",
        links="SELECT * REPLACE (source || 'x' AS source) FROM t",
        changes="""SELECT * REPLACE (if(url LIKE '%/a', 'x', document_id) AS document_id,
            if(url LIKE '%/b', 'removed', change) AS change) FROM t""",
    )
    assert {check for _, check in found} == {
        "each body lies within one of the batch's WARC files",
        "each newly fetched document has its fetch, with the same body",
        "each source has its fetch",
        "each added or changed page has its document",
        "each document has its change",
        "a removal names no document",
    }
    assert failures.rows["each added or changed page has its document"] == [("a", "'x'")]


def test_files_are_held_to_the_schema_and_the_merged_count(failures):
    found = failures(fetches="SELECT * REPLACE (status::TEXT AS status) FROM t", links="FROM t LIMIT 1")
    assert set(found) == {("fetches", COLUMNS), ("links", ROW_COUNT)}
    assert "lacks status int64, has status string" in found["fetches", COLUMNS].detail


def expect(kind, table="documents", **arguments):
    return {"table": table, "type": f"expect_column_{kind}", "arguments": arguments}


def test_every_allowed_expectation_can_pass_and_fail(failures):
    passing = [
        expect("values_to_not_be_null", column="tags"),
        expect("values_to_be_null", column="published_at"),
        expect("values_to_be_unique", column="text"),
        expect("values_to_be_in_set", "fetches", column="status", value_set=[200], mostly=0.3),
        expect("values_to_not_be_in_set", "links", column="nofollow", value_set=[True]),
        expect("values_to_be_between", column="word_count", min_value=1),
        expect("value_lengths_to_be_between", column="text", min_value=10),
        expect("values_to_match_regex", column="url", regex="^http"),
        expect("values_to_not_match_regex", column="text", regex=r"^(.*.*)*\x00$"),  # endless, if it backtracked
        expect("mean_to_be_between", column="word_count", min_value=1),
        expect("values_to_match_regex", column="extract_error", regex="no values"),
    ]
    failing = [
        expect("values_to_not_be_null", column="published_at"),
        expect("values_to_be_null", column="tags"),
        expect("values_to_be_unique", column="host"),
        expect("values_to_be_in_set", "fetches", column="status", value_set=[200], mostly=0.9),
        expect("values_to_not_be_in_set", "links", column="nofollow", value_set=[False]),
        expect("values_to_be_between", column="word_count", max_value=1.5),
        expect("value_lengths_to_be_between", column="text", max_value=10),
        expect("values_to_match_regex", column="url", regex="/a$"),
        expect("values_to_not_match_regex", column="url", regex="/a$"),
        *(
            expect(f"{each}_to_be_between", column="word_count", max_value=1)
            for each in ("min", "max", "mean", "median")
        ),
    ]
    assert failures({"expectations": passing}) == {}
    found = failures({"expectations": failing})
    assert len(found) == len(failing)
    assert not [each for each in found.values() if "could not" in each.detail]


def test_mostly_is_a_share_of_all_chunks(failures, monkeypatch):
    monkeypatch.setattr(user_expectations, "CHUNK_ROWS", 2048)
    links = "SELECT t.* REPLACE (n::TEXT AS target) FROM (FROM t LIMIT 1) t, range(5000) r(n) ORDER BY n"
    long = [expect("value_lengths_to_be_between", "links", column="target", min_value=4, mostly=m) for m in (0.8, 0.81)]
    found = failures({"expectations": long}, links=links)
    assert [(check.count("0.81"), each.detail) for (_, check), each in found.items() if check != ROW_COUNT] == [
        (1, "1,000 of 5,000 rows fail")
    ]


def test_an_expectation_that_raises_is_no_pass(failures, monkeypatch):
    real = user_expectations.validate
    monkeypatch.setattr(
        user_expectations, "validate", lambda name, frame, suite: real(name, frame.add_prefix("x"), suite)
    )
    (finding,) = failures({"expectations": [expect("values_to_not_be_null", column="url")]}).values()
    assert finding.detail.startswith("could not be checked")


def test_a_rate_only_warns_unless_the_definition_says_otherwise(failures):
    for stop_on, severity in (([], "warning"), ("error_rate", "error")):
        (finding,) = failures({"min_rows": 1, "max_error_rate": 0.01, "stop_on": stop_on}).values()
        assert (finding.check, finding.severity) == ("the error rate is within its limit", severity)
        assert [value for _, value in failures.rows[finding.check]] == ["'client_error 404'"]
