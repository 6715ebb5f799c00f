import html
import re

import pytest
from click.testing import CliRunner

from console_rig import Console
from crawlhouse.cli.main import main
from crawlhouse.config.loading import find_definition
from crawlhouse.config.locations import Changed, read_bytes, write_bytes
from crawlhouse.config.seeds import read_seeds

DOCS = "# Ours\nname: docs\nseeds:\n  - http://a.test/\n# Gently\nsites: {a.test: {secrets: key}}\n"


@pytest.fixture
def file(console):
    (path := console.folder / "docs.yaml").write_text(DOCS)
    return path


def version(page):
    return re.search(r'name="version" value="(\w+)"', page.text)[1]


def save(console, text, **fields):
    fields.setdefault("version", version(console.get("/crawls/docs/definition")))
    return console.post("/crawls/docs/definition", text=text, **fields)


def seeds(console):
    return {seed.url: seed for seed in read_seeds(find_definition("docs", console.deployment.crawls)).seeds}


def test_a_crawl_is_created_started_and_given_seeds(location, tmp_path):
    console = Console(tmp_path / "data", location)
    fields = {"name": "docs", "seeds": "a.test\nhttp://bad host/", "scope.max_pages": "9", "start": "yes"}
    assert "bad host" in console.post("/new", **fields).text
    assert find_definition("docs", location).scope.max_pages == 9
    assert console.airflow.runs == [("docs", "ada")]
    assert "already" in console.post("/new", **fields | {"name": "Docs"}).text

    table = b"url;tags;delay\nb.test;=sum(1);2s\nc.test;;soon\na.test;;"
    assert "soon" in console.post("/crawls/docs/seeds", files={"table": ("more.csv", table)}).text
    console.post("/crawls/docs/seeds/switch", seed="https://a.test/", to="off")
    assert [(s.enabled, s.tags, s.delay) for s in seeds(console).values()] == [
        (False, (), None),
        (True, ("=sum(1)",), 2),
    ]
    assert b",=" not in read_bytes(f"{location}/docs.seeds.csv", 1000)
    assert [event.action for _, event in console.airflow.events] == [
        "create",
        "start",
        "add seeds",
        "seed switched off",
    ]


@pytest.mark.parametrize("mistake", [{"name": "../up"}, {"politeness.delay": "soon"}, {"seeds": "<kept>"}])
def test_a_refused_crawl_leaves_no_file_and_keeps_what_was_typed(console, tmp_path, mistake):
    page = console.post("/new", **{"name": "docs", "seeds": "http://kept.test/"} | mistake)
    assert (page.status_code, "kept" in page.text, "<kept>" in page.text) == (400, True, False)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_an_edit_is_checked_saved_and_recorded(console, file):
    assert "is valid" in save(console, DOCS + "schedule: null\n", check="yes").text
    assert file.read_text() == DOCS
    save(console, (DOCS + "schedule: null\n").replace("\n", "\r\n"))
    assert file.read_bytes() == f"{DOCS}schedule: null\n".encode()
    assert [(event.author, event.detail) for _, event in console.airflow.events] == [("ada", "+schedule: null")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sites", "scoop: 1\nsites", "Did you mean scope"),
        ("name: docs", "name: other", "name must stay"),
        *(
            ("\n  - http://a.test/", f" {path}", "upload it")
            for path in ("/srv/a.csv", "../docs.seeds.csv", "other.seeds.csv", "s3://bucket/a.csv", "~/a.csv")
        ),
        ("secrets: key", "secrets: [key, more]", "Only the operator"),
        ("{a.test", "{b.test", "Only the operator"),
    ],
)
def test_a_refused_edit_says_why_and_keeps_what_was_typed(console, file, old, new, message):
    page = save(console, text := DOCS.replace(old, new))
    assert (page.status_code, file.read_text()) == (400, DOCS)
    assert message in page.text
    assert text in html.unescape(page.text)


def test_a_broken_definition_is_mended_with_the_operators_table_and_secrets(console, file):
    mended = "name: docs\nseeds: /srv/a.csv\nsites: {a.test: {secrets: [key]}}\n"
    file.write_text(mended + "scoop: 1\n")
    assert "broken" in console.get("/").text
    assert (save(console, mended).status_code, file.read_text()) == (200, mended)


def test_a_concurrent_edit_is_shown_and_not_overwritten(console, file):
    opened = version(console.get("/crawls/docs/definition"))
    file.write_text(DOCS + "# theirs\n")
    page = save(console, DOCS + "# mine\n", version=opened)
    assert (page.status_code, file.read_text()) == (409, DOCS + "# theirs\n")
    assert "-# theirs\n+# mine" in page.text


def test_a_write_needs_the_file_as_it_was_last_seen(location):
    write_bytes(path := f"{location}/a", b"one", replacing=None)
    write_bytes(path, b"two", replacing=b"one")
    for seen in (None, b"one"):
        with pytest.raises(Changed):
            write_bytes(path, b"three", replacing=seen)
    assert read_bytes(path, 10) == b"two"


def test_read_only_definitions_say_so(file, tmp_path):
    console = Console(tmp_path / "lake", file.parent, read_only_crawls="1")
    for path in ("/", "/new", "/crawls/docs/definition", "/crawls/docs/seeds"):
        assert "read-only" in console.get(path).text
    writes = [
        save(console, DOCS + "#"),
        *(console.post(p, name="b", seeds="b.test") for p in ("/new", "/crawls/docs/seeds")),
    ]
    assert {each.status_code for each in writes} == {400}
    assert (list(file.parent.iterdir()), file.read_text()) == ([file], DOCS)


def test_listed_seeds_move_to_a_table_and_the_comments_stay(console, file):
    console.post("/crawls/docs/seeds", seeds="http://b.test/")
    assert file.read_text() == DOCS.replace("\n  - http://a.test/", ' "docs.seeds.csv"')
    assert list(seeds(console)) == ["http://a.test/", "http://b.test/"]


def test_a_table_that_two_crawls_read_is_not_written(console):
    (table := console.folder / "both.csv").write_text("url\na.test\n")
    for name in ("docs", "other"):
        (console.folder / f"{name}.yaml").write_text(f"name: {name}\nseeds: both.csv")
    assert "now reads its seeds from docs.seeds.csv" in console.post("/crawls/docs/seeds", seeds="b.test").text
    assert (table.read_text(), len(seeds(console))) == ("url\na.test\n", 2)


def test_a_named_encoding_applies_to_edits_and_uploads(console, file, tmp_path):
    file.write_text("name: docs\nseeds: ours.csv\nseeds_encoding: cp1257\n")
    (table := console.folder / "ours.csv").write_bytes(saved := "url,tags\na.test,Rīga\n".encode("cp1257"))
    upload = ("more.csv", "url,tags\nb.test,Cēsis\n".encode("cp1257"))
    console.post("/crawls/docs/seeds", seeds="url,tags\nc.test,東京", files={"table": upload})
    (more := tmp_path / "more.csv").write_bytes("url,tags\nd.test,Liepāja\n".encode("cp1257"))
    CliRunner().invoke(main, ["seeds", "docs", "--add-table", str(more)], env=console.deployment.environment())
    assert [seed.tags for seed in seeds(console).values()] == [("Rīga",), ("東京",), ("Cēsis",), ("Liepāja",)]
    assert table.read_bytes() == saved


def test_an_edit_reports_the_encoding_that_it_guessed(console, file):
    file.write_text("name: docs\nseeds: ours.csv\n")
    (console.folder / "ours.csv").write_bytes("url,tags\na.test,Łódź\n".encode("cp1250"))
    assert "guessed: windows-1250" in console.get("/crawls/docs/seeds").text
    assert "guessed to be windows-1250" in console.post("/crawls/docs/seeds", seeds="b.test").text
    assert seeds(console)["https://a.test/"].tags == ("Łódź",)


def test_the_command_edits_a_table_in_place_with_its_own_columns_and_bad_rows(console, file):
    def command(*words):
        return CliRunner().invoke(main, ["seeds", "docs", *words], env=console.deployment.environment())

    file.write_text("name: docs\nseeds: ours.csv\n")
    (table := console.folder / "ours.csv").write_text("owner,URL\nann,a.test\nbob,ftp://b.test\n")
    assert command("--add", "c.test", "--disable", "a.test").output == "1 seed added.\n1 seed switched off.\n"
    assert table.read_text() == "owner,URL,enabled\nann,a.test,no\nbob,ftp://b.test\n,https://c.test/\n"
    assert re.search(r"(?s)a\.test/ +no.*c\.test/ +yes.*line 3: 'ftp", command().output)
    assert command("--enable", "d.test").exit_code == 2
