import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.config.definition import Definition, check_name
from crawlhouse.config.loading import (
    BrokenDefinition,
    definition_for_urls,
    find_definition,
    list_definitions,
    override,
    parse_definition,
)
from crawlhouse.config.locations import is_s3, read_bytes, s3_client, split_s3
from crawlhouse.config.seeds import read_seeds
from crawlhouse.config.values import parse_duration, parse_size
from crawlhouse.errors import UserError

LEAST = "name: docs\nseeds: [example.org]\n"


def put(location, text):
    if is_s3(location):
        bucket, key = split_s3(location)
        s3_client().put_object(Bucket=bucket, Key=key, Body=text.encode())
    else:
        Path(location).parent.mkdir(parents=True, exist_ok=True)
        Path(location).write_text(text)


def complaint(text):
    with pytest.raises(UserError) as caught:
        parse_definition(text, "docs.yaml")
    return str(caught.value)


@pytest.mark.parametrize(
    ("given", "seconds"), [(0, 0), ("1.5", 1.5), ("250ms", 0.25), ("1h 30m", 5400), ("7D", 604800)]
)
def test_durations(given, seconds):
    assert parse_duration(given) == seconds


@pytest.mark.parametrize("given", [True, -1, "nan", float("inf"), "", "soon", "-5s", "1h30", "1e400", 10**400, None])
def test_what_is_no_duration(given):
    with pytest.raises(ValueError, match="should be"):
        parse_duration(given)


def test_sizes():
    assert [parse_size(size) for size in (5, "10MB", "1.5 KiB")] == [5, 10_000_000, 1536]


def test_values_as_people_write_them():
    text = LEAST + "scope: {exclude: 2024, max_depth:\xa0010}\nfetch:\nextract: {text: no}\nschedule:\n"
    definition = parse_definition(text.encode("utf-16"), "docs.yaml")
    assert (definition.scope.exclude, definition.scope.max_depth) == (("2024",), 10)
    assert (definition.fetch.timeout, definition.extract.text, definition.schedule) == (30, False, None)


@given(st.floats(0, 1e6), st.lists(st.text(st.characters(codec="utf-8"))), st.sampled_from(["a.csv", ["a.org"]]))
def test_json_round_trip(delay, topic, seeds):
    definition = Definition(name="a", seeds=seeds, politeness={"delay": delay}, selection={"topic": topic})
    assert Definition.model_validate_json(definition.model_dump_json()) == definition


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("scope:\n  max_dept: 1", "line 4: scope.max_dept: is not a setting. Did you mean scope.max_depth?"),
        ("scope:\n  delay: 1", "Did you mean politeness.delay?"),
        ("maxpages: 1", "Did you mean scope.max_pages?"),
        ("name: again", "line 3: name: is already set on line 1"),
        ("scope:\n\tmax_depth: 1", "line 4: holds a tab"),
        ("schedule: @hourly", "line 3: a value that starts with @ needs quotes"),
        ("schedule: */5 * * * *", "starts with * needs quotes"),
        ("schedule: 61 * * * *", "should be a cron line"),
        ("schedule: 0 0 31 2 *", "never comes"),
        ("scope:\n  exclude:\n    - a\n    - (", "line 6: scope.exclude[2]: should be a regular expression"),
        ('scope: {exclude: "\\.pdf"}', "use single quotes"),
        ("scope: {max_pages: true}", "should be a number"),
        ("scope: {max_pages: 99999999999999999999}", "too large"),
        ('politeness: {user_agent: "a\\r\\nX: y"}', "one line"),
        ("selection: {order: topic}", "needs a `topic`"),
        ("a: &a [*a]", "alias inside its own anchor"),
        ("---\nname: other", "a second document"),
    ],
)
def test_a_fault_is_explained(text, expected):
    assert expected in complaint(LEAST + text)


def test_every_fault_is_listed_once():
    message = complaint("name: 1st\nfetch: {timeout: 0}\nscope: {stay_on: domain}")
    assert re.findall(r"([\w.]+): (?:should|is)", message) == ["seeds", "name", "fetch.timeout", "scope.stay_on"]


def test_alias_bombs_and_huge_files_are_refused():
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    assert "aliases expanded" in complaint(bomb)
    assert "more than 1,000,000 bytes" in complaint("#" * 1_000_001)


def test_a_password_in_a_seed_is_not_shown():
    message = complaint("name: a\nseeds: https://me:hunter2@example.org/")
    assert "password" in message
    assert "hunter2" not in message


@pytest.mark.parametrize("name", ["", "1a", "a/b", "a..b", "a\n", "a=b", "null", "a" * 101])
def test_unsafe_names(name):
    with pytest.raises(ValueError, match=r"should|cannot|missing value"):
        check_name(name)


def test_a_crawl_is_found_with_its_seed_table(location):
    put(f"{location}/crawls/first.yaml", "name: docs\nseeds: ../tables/a.csv")
    put(f"{location}/tables/a.csv", "url\nexample.org")
    for crawl in ("docs", "first", f"{location}/crawls/first.yaml"):
        definition = find_definition(crawl, f"{location}/crawls")
        assert definition.seeds == f"{location}/tables/a.csv"
    assert read_seeds(definition).seeds[0].url == "https://example.org/"
    with pytest.raises(UserError, match="Did you mean docs"):
        find_definition("dcos", f"{location}/crawls")


def test_a_broken_file_hides_no_other(location):
    assert list_definitions(location) == []
    twin = "name: twin\nseeds: a.csv"
    files = {"1.yaml": "{", "a.yaml": LEAST + "oops: 1", "b.yml": LEAST, "c.yaml": twin, "d.yaml": twin, "e.csv": ""}
    for name, text in files.items():
        put(f"{location}/{name}", text)
    listed = list_definitions(location)
    assert [entry.name for entry in listed] == ["crawl-1", "docs-2", "docs", "twin", "twin-2"]
    assert [isinstance(entry, BrokenDefinition) for entry in listed] == [True, True, False, True, True]
    with pytest.raises(UserError, match="share the name 'twin'"):
        find_definition("twin", location)


def test_missing_and_oversize_files(location):
    put(f"{location}/a", "12345")
    assert read_bytes(f"{location}/a", 5) == b"12345"
    with pytest.raises(UserError, match="the limit is 4"):
        read_bytes(f"{location}/a", 4)
    with pytest.raises(UserError, match=r"Cannot read .*/b"):
        read_bytes(f"{location}/b", 4)


@pytest.mark.parametrize(
    ("url", "name"),
    [("example.org/docs", "example.org"), ("http://127.0.0.1:80/", "host-127.0.0.1"), ("http://[::1]/", "host-1")],
)
def test_a_crawl_of_urls_is_named_after_the_host(url, name):
    assert definition_for_urls([url]).name == name


def test_a_word_among_urls_is_an_error():
    with pytest.raises(UserError, match="'oops' is not a URL"):
        definition_for_urls(["example.org", "oops"])


def test_override():
    definition = parse_definition(LEAST + "scope: {max_depth: 2}", "docs.yaml")
    changed = override(definition, {"scope.max_pages": "5", "batch.duration": "2m"})
    assert (changed.scope.max_depth, changed.scope.max_pages, changed.batch.duration) == (2, 5, 120)
    with pytest.raises(UserError, match=r"Did you mean scope\.max_pages"):
        override(definition, {"scop.max_pages": 1})
