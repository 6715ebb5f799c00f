"""Checking, mending, editing and deleting seeds, in the console and with the command."""

import csv
import html
import io
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from console_rig import VIEWER
from crawlhouse.cli.main import main
from crawlhouse.config.loading import find_definition
from crawlhouse.config.seeds import Seed, read_seeds
from harness import Rig
from loopback import article

A, B, C = "https://a.test/", "https://b.test/", "https://c.test/"
SEEDS = "/crawls/docs/seeds"


@pytest.fixture
def table(console):
    (console.folder / "docs.yaml").write_text("name: docs\nseeds: docs.seeds.csv\n")
    (path := console.folder / "docs.seeds.csv").write_text("owner,url,tags,delay\nann,a.test,old,2\nbob,b.test,,\n")
    return path


def read(console):
    return read_seeds(find_definition("docs", console.deployment.crawls))


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def command(console, *words):
    return CliRunner().invoke(main, ["seeds", "docs", *words], env=console.deployment.environment())


def words(page):
    return html.unescape(page.text)


def hidden(page, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', page.text)[1])


def rejected_key(console):
    return re.search(r"seeds/edit\?seed=([0-9a-f]{16})", console.get(SEEDS).text)[1]


@pytest.mark.parametrize("button", [{}, {"check": "yes"}], ids=["save", "check"])
@pytest.mark.parametrize(
    ("seeds", "content", "message"),
    [
        ("[not a url]", None, "item 1: 'not a url' is not a URL"),
        ("[a.test, ftp://b.test]", None, "item 2: 'ftp://b.test' is not an http"),
        ("docs.seeds.csv", None, "no such file"),
        ("docs.seeds.csv", b"%PDF-1.4", "is not a seed table"),
        ("docs.seeds.csv", b"", "has no URL to start from"),
        ("docs.seeds.csv", b"url,delay\na.test,soon\n", "delay 'soon' should be a duration"),
    ],
)
def test_check_and_save_read_the_seeds(console, button, seeds, content, message):
    (file := console.folder / "docs.yaml").write_text(before := "name: docs\nseeds: [a.test]\n")
    if content is not None:
        (console.folder / "docs.seeds.csv").write_bytes(content)
    version, text = hidden(console.get("/crawls/docs/definition"), "version"), f"name: docs\nseeds: {seeds}\n"
    page = console.post("/crawls/docs/definition", text=text, version=version, **button)
    assert (page.status_code, file.read_text()) == (400, before)
    assert message in words(page)
    assert text in words(page)


@pytest.mark.parametrize(
    ("content", "warning"), [("url\na.test\nftp://b\n", "1 rejected row"), ("url,enabled\na.test,no\n", "switched off")]
)
def test_check_warns_of_seeds_that_will_not_run(console, table, content, warning):
    table.write_text(content)
    page = console.post("/crawls/docs/definition", text="name: docs\nseeds: docs.seeds.csv\n", check="yes")
    assert (page.status_code, warning in page.text) == (200, True)


@pytest.mark.parametrize(
    ("seeds", "rejected"),
    [
        ("seeds: [not a url]\n", ["not a url"]),
        ("seeds: missing.csv\n", []),
        ("seeds: docs.seeds.csv\n", []),
        ("seeds: report.csv\n", []),
        ("seeds: []\n", []),
        ("seeds:\n", []),
        ("", []),
        ("seeds:\n  - url: b.test\n", ["{'url': 'b.test'}"]),
        ("seeds: ['http://me:secret@b.test/']\n", ["http://***@b.test/"]),
    ],
)
def test_the_seeds_tab_mends_seeds_that_cannot_be_used(console, seeds, rejected):
    (file := console.folder / "docs.yaml").write_text(f"name: docs\n{seeds}# Ours\nschedule: null\n")
    (report := console.folder / "report.csv").write_bytes(b"%PDF-1.4")
    page = console.get(SEEDS).text
    assert ("cannot start" in page, '<details class="card" open>' in page, "secret" in page) == (True, True, False)
    assert "1 seed added." in console.post(SEEDS, seeds="a.test").text
    assert (read(console).seeds, [row.value for row in read(console).rejected]) == ([Seed(A)], rejected)
    assert ("# Ours\nschedule: null\n" in file.read_text(), report.read_bytes()) == (True, b"%PDF-1.4")


def test_a_seed_that_is_added_again_takes_the_given_values_and_keeps_its_others(console, table):
    page = console.post(SEEDS, seeds="url,tags,max_depth,Owner\na.test,new,2,\nb.test,,,bob\nc.test,,,cy")
    assert "1 seed added. 1 updated. 1 already there." in page.text
    assert read(console).seeds == [Seed(A, ("new",), max_depth=2, delay=2), Seed(B), Seed(C)]
    assert [row["owner"] for row in rows(table)] == ["ann", "bob", "cy"]
    before = table.read_text()
    assert "1 already there." in console.post(SEEDS, seeds="a.test").text
    assert (table.read_text(), len(console.airflow.events)) == (before, 1)


def test_a_seed_is_edited_in_place(console, table):
    table.write_text('owner,url,tags,delay\n# Ours, "all"\n\nann,a.test,old,2\nbob,b.test,,\nx,c.test,,,more\n')
    form = {"seed": A, "version": hidden(console.get(f"{SEEDS}/edit", seed=A), "version"), "tags": "", "delay": "2s"}
    page = console.post(f"{SEEDS}/edit", **form, url="a.test/docs", max_pages="1,000", **{"own.owner": "=ann"})
    assert "keep the tags" in page.text
    assert table.read_text() == (
        f'owner,url,tags,delay,max_pages\n# Ours,"all"\n\n\'=ann,{A}docs,,2,1000\nbob,b.test,,\nx,c.test,,,,more\n'
    )


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("url", "not a url", "This is not a URL."),
        ("url", "b.test", "This is a seed already."),
        ("url", "c.test d.test", "This should be one URL."),
        ("url", "", "This is required."),
        ("max_depth", "-1", "This should be a whole number"),
        ("min_interval", "2d", "This is longer than the longest interval."),
    ],
)
def test_a_refused_edit_has_its_error_beside_the_field(console, table, field, value, message):
    before = table.read_text()
    page = console.post(f"{SEEDS}/edit", **{"seed": A, "url": A, "tags": "kept", "max_interval": "1d", field: value})
    assert (page.status_code, table.read_text()) == (400, before)
    assert f'id="{field}-error" role="alert">{message}' in page.text
    assert ('value="kept"' in page.text, f'value="{value}"' in page.text) == (True, True)


@pytest.mark.parametrize(("theirs", "status"), [("url,tags\na.test,theirs\n", 409), ("url\nb.test\n", 400)])
def test_an_edit_does_not_overwrite_somebody_elses(console, table, theirs, status):
    version = hidden(console.get(f"{SEEDS}/edit", seed=A), "version")
    table.write_text(theirs)
    page = console.post(f"{SEEDS}/edit", seed=A, version=version, url=A, tags="mine")
    assert (page.status_code, table.read_text(), 'value="mine"' in page.text) == (status, theirs, True)


def test_a_seed_of_several_rows_is_edited_and_deleted_as_one(console, table):
    table.write_text("url,tag,tags,note\na.test b.test,x,,one\na.test,,y,two\nc.test,p,q,\nc.test,,,\nd.test,p,q,\n")
    for seed in (A, "https://d.test/"):
        console.post(f"{SEEDS}/edit", seed=seed, tags="z")
    assert "neither fetched nor revisited" in console.post(f"{SEEDS}/delete", seed=C).text
    assert table.read_text() == f"url,tag,tags,note\n{A},z,,one; two\n{B},x,,one\nd.test,z,,\n"


def test_the_last_seed_is_not_deleted(console, table):
    console.post(f"{SEEDS}/delete", seed=A)
    assert "It is the only seed" in console.get(f"{SEEDS}/delete", seed=B).text
    assert console.post(f"{SEEDS}/delete", seed=B).status_code == 400
    assert read(console).seeds == [Seed(B)]


RECORDS = [
    {"Team": "=1+1", "Website": "c.test", "delay": "1m", "Note": 'a, "b"'},
    {"Team": "red", "Website": "d.test", "delay": "soon", "Note": ""},
]


def as_parquet():
    pq.write_table(pa.Table.from_pylist(RECORDS), out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize("address", [SEEDS, "/new"])
@pytest.mark.parametrize(
    "upload",
    [
        ("t.csv", b'Our sites\nTeam;Website;delay;Note\n=1+1;c.test;1m;"a, ""b"""\nred;d.test;soon;\n'),
        ("t.jsonl", "\n".join(map(json.dumps, RECORDS)).encode()),
        ("t.parquet", as_parquet()),
    ],
    ids=["csv", "json", "parquet"],
)
def test_an_upload_keeps_its_own_columns_and_its_rejected_rows(console, address, upload):
    if address == SEEDS:
        (console.folder / "docs.yaml").write_text("name: docs\nseeds: [a.test]\n")
    page = console.post(address, name="docs", files={"table": upload})
    assert [each.status_code for each in page.history] == [303]
    assert f"does not read them: Team, Note. {upload[0]}: 1 rejected row kept" in page.text
    console.post(SEEDS, files={"table": upload})
    stored = [(row["url"], row["delay"], row["Team"], row["Note"]) for row in rows(console.folder / "docs.seeds.csv")]
    assert stored[address == SEEDS :] == [(C, "1m", "'=1+1", 'a, "b"'), ("d.test", "soon", "red", "")]
    shown = words(console.log_in(VIEWER).get(SEEDS))
    assert ("delay 'soon' should be" in shown, 'a, "b"' in shown, "seeds/edit" in shown) == (True, True, False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("shifted.csv", "url,tags\nc.test,\nd.test,one,two\n"),
        ("broken.jsonl", '"c.test"\nhttps://d.test/\n'),
        ("disagreeing.csv", "url,delay,crawl delay\nc.test,,\nd.test,1,2\n"),
        ("password.csv", "url,tags\nc.test,\nhttps://me:secret@d.test/,x\n"),
        ("cut.csv", "url,tags\nc.test,\nhttps://me:secret,secret@d.test/\n"),
        ("blank.csv", "url,note\nc.test,\n,forgotten\n"),
    ],
)
def test_a_rejected_row_stays_rejected_through_later_changes(console, table, name, content):
    console.post(SEEDS, files={"table": (name, content.encode())})
    console.post(SEEDS, seeds="url,priority,more\na.test,3,x")
    assert ([seed.url for seed in read(console).seeds], len(read(console).rejected)) == ([A, B, C], 1)
    assert "secret" not in table.read_text()


def test_rejected_rows_are_mended_listed_and_deleted(console, table):
    console.post(SEEDS, seeds="url,delay,owner\nc.test,soon,cy\na.test,,\n" + "\n".join(f"bad{n},," for n in range(70)))
    key = rejected_key(console)
    assert 'value="soon"' in console.get(f"{SEEDS}/edit", seed=key).text
    console.post(f"{SEEDS}/edit", seed=key, delay="5")
    assert (read(console).seeds[-1], rows(table)[2]["owner"]) == (Seed(C, delay=5), "cy")
    assert "bad69" in console.get(f"{SEEDS}/rejected", page=2).text
    assert "1 rejected row deleted." in console.post(f"{SEEDS}/delete", seed=rejected_key(console)).text
    assert "69 rejected rows deleted." in console.post(f"{SEEDS}/delete", seed="rejected").text
    assert len(rows(table)) == 3


def test_an_upload_is_told_its_own_lines_that_gave_no_seed(console, table):
    upload = b"id,url\n\n1,c.test\n1,c.test\n2,nope\n# a remark\n#a3,d.test\n\n4,ftp://e\n"
    said = console.post(SEEDS, files={"table": ("t.csv", upload)}).text
    assert "t.csv: 2 rejected rows kept, to be mended or deleted (lines 5, 9)." in said
    assert "t.csv: 1 comment with a URL left out (line 7)." in said


@pytest.mark.parametrize(("seed", "theirs"), [("rejected", "url\nc.test\nnew"), (A, "url,owner\na.test,new")])
def test_a_stale_form_deletes_nothing_that_its_user_has_not_seen(console, table, seed, theirs):
    console.post(SEEDS, seeds="url\nc.test\nold")

    def version():
        return hidden(console.get(f"{SEEDS}/delete", seed=seed), "version")

    stale = version()
    console.post(SEEDS, seeds=theirs)
    assert console.post(f"{SEEDS}/delete", seed=seed, version=stale).status_code == 409
    assert "new" in table.read_text()
    console.post(f"{SEEDS}/delete", seed=seed, version=version())
    assert "new" not in table.read_text()


def test_a_password_in_an_own_column_is_kept_but_not_shown(console, table):
    table.write_text("url,feed\na.test,https://me:hunter2@a.test/\nb.test,\n,ftp://me:hunter2@c.test/\n")
    console.post(f"{SEEDS}/edit", seed=A, tags="x")
    assert table.read_text().count("hunter2") == 2
    console.post(f"{SEEDS}/delete", seed=rejected_key(console))
    shown = command(console).output + console.log_in(VIEWER).get(SEEDS).text + str(console.airflow.events)
    assert ("https://***@a.test/" in shown, "hunter2" in shown) == (True, False)


def test_a_column_that_an_edit_adds_is_not_said_to_be_ignored(console, table):
    console.post(f"{SEEDS}/edit", seed=A, min_interval="10m")
    assert (read(console).seeds[0].min_interval, read(console).notes) == (600, [])


def test_the_command_updates_edits_and_deletes(console, table):
    table.write_text(table.read_text() + "cy,ftp://c.test,,\n")
    added = command(console, "--add", "a.test", "--add", "c.test", "--set", "tags=x, y", "--set", "max_depth=1")
    assert added.output.startswith("1 seed added. 1 updated. It holds from the next batch.")
    command(console, "--edit", "a.test", "--set", "delay=", "--set", "owner=al", "--set", "url=a.test/new")
    assert "1 seed deleted." in command(console, "--delete", "b.test", "--delete-rejected").output
    assert (read(console).seeds, read(console).rejected) == (
        [Seed(url, ("x", "y"), max_depth=1) for url in (f"{A}new", C)],
        [],
    )
    assert re.search(r"(?s)owner.*a\.test/new .* al", command(console).output)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("--add c.test --delete d.test", "is not a seed of docs"),
        ("--edit a.test", "Give --set together"),
        ("--edit a.test --set depth=1", "the columns are url, tags"),
        ("--add c.test --set delay=soon", "delay should be a duration"),
        ("--delete a.test --delete b.test", "at least one seed"),
    ],
)
def test_a_mistaken_command_changes_nothing(console, table, given, message):
    before, result = table.read_text(), command(console, *given.split())
    assert (result.exit_code, message in result.output, table.read_text()) == (2, True, before)


def test_a_deleted_seed_is_not_revisited_and_its_pages_stay(console, table, serve):
    kept, deleted = (serve({"/": article(topic, ["/more"]), "/more": article(f"more {topic}")}) for topic in "ab")
    table.write_text(f"url\n{kept.url()}\n{deleted.url()}\n")
    rig = Rig(console.deployment.lake, str(table), "docs").run()
    console.post(f"{SEEDS}/delete", seed=deleted.url())
    rig.run().revisit_all()
    assert (len(kept.pages_asked()), len(deleted.pages_asked())) == (4, 2)
    assert len(rig.column("SELECT DISTINCT url FROM documents")) == 4
