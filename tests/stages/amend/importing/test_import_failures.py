import pytest

from crawlhouse.errors import Busy
from crawlhouse.lake.head import Owner
from crawlhouse.lake.owners import local_owner
from crawlhouse.operations.discard import discard, what_follows
from crawlhouse.stages.amend import importing
from crawlhouse.stages.amend.importing.summary import KNOWN
from crawlhouse.stages.fetch import recorder
from crawlhouse.stages.plan.admission import admit
from foreign_archives import SITE, captured, imported, response, saved, topics
from harness import Rig
from loopback import article, branching


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path / "lake", [SITE + "/"])


def test_an_import_that_dies_within_a_batch_can_be_run_again(rig, tmp_path, monkeypatch):
    path = saved(tmp_path, *captured(branching("page", 9)), response("/", article("news"), 2016))
    monkeypatch.setattr(importing, "CAPTURES_IN_A_BATCH", 5)
    monkeypatch.setattr(recorder, "SEGMENT_VALUES", 0)
    seen = []

    def dying(visit):
        seen.append(visit)
        return "pages" if len(seen) != 8 else 1 / 0

    monkeypatch.setattr(importing, "result_of", dying)
    with pytest.raises(ZeroDivisionError):
        imported(rig, path)
    assert rig.crawl.log.read().open.number == 2
    assert imported(rig, path).left_out == {KNOWN: 8}
    assert len(rig.sql("FROM documents")) == len(rig.sql("FROM fetches")) == 10
    assert len(topics(rig)) == 9
    assert topics(rig)["/"] == "news"


def test_a_run_finishes_the_batch_of_a_dead_import_and_asks_for_nothing(serve, tmp_path):
    site = serve({"/": article("today")})
    rig, path = Rig(tmp_path / "lake", [site.url()]), saved(tmp_path, response(site.url(), article("then")))
    importer = importing.Importer(rig.crawl, rig.definition, rig.deployment, admit)
    next(importer.open_each([str(path)], Owner(id="dead", machine="another")))
    with pytest.raises(Busy, match="--adopt"):
        imported(rig, path)
    with local_owner() as owner:
        rig.finish(rig.plan(owner, is_gone=lambda _: True))
    assert topics(rig, site.origin) == {"/": "then"}
    assert not site.log


def test_an_import_waits_for_no_batch_and_passes_the_gate(rig, tmp_path):
    path = saved(tmp_path, response("/", article("home")))
    with local_owner() as owner:
        rig.plan(owner)
        with pytest.raises(Busy, match="run the import again"):
            imported(rig, path)
    discard(rig.crawl, author="tester")
    rule = {"table": "documents", "type": "expect_column_values_to_not_be_null", "arguments": {"column": "author"}}
    done = rig.command("import", rig.set(quality__expectations=[rule]).save(tmp_path), path, status=1)
    assert "is quarantined" in done.stderr
    assert "run it again" in done.stderr
    assert "import again" in what_follows(discard(rig.crawl, author="tester"))
    assert imported(rig.set(quality__expectations=[]), path).versions == 1


def test_the_command_names_damage_and_takes_the_rest(rig, tmp_path):
    first = response("/", article("home"))
    records = [
        first,
        response("/cut", article("cut"))[:-200],
        response("/garbled", b"\x1f\x8b\x08\0" + bytes(range(99)), headers={"Content-Encoding": "gzip"}),
        response("/undated", article("undated"), Date="yesterday"),
        response("/early", article("early"), 2999),
        response("/last", article("last")),
        response("http://far.test/", article("far")),
    ]
    done = rig.command_in_new_process("import", rig.save(tmp_path), path := saved(tmp_path, *records), status=1)
    assert topics(rig) == {"/": "home", "/last": "last"}
    assert "Imported 2 captures in 1 batch, with 2 new versions" in done.stdout
    assert "1  outside the scope of the seeds (scope.stay_on), such as http://far.test/" in done.stdout
    assert "4 damaged records" in done.stderr
    assert f"{path}, offset {len(first)}, {SITE}/cut: " in done.stderr
    assert all(cause in done.stderr for cause in ("not valid gzip", "no valid WARC-Date", "in the future"))


def test_the_command_refuses_a_wrong_file_first_and_says_when_nothing_fits(rig, tmp_path):
    definition, far = rig.save(tmp_path), saved(tmp_path, response("http://far.test/", article("far")))
    assert "There is no file" in rig.command("import", definition, far, tmp_path / "none.warc", status=2).stderr
    assert "not a WARC" in rig.command("import", definition, far, definition, status=2).stderr
    assert not (tmp_path / "lake").exists()
    done = rig.command("import", definition, far, status=1)
    assert "No capture in these files could go into test" in done.stderr
    assert "scope.stay_on" in done.stdout
