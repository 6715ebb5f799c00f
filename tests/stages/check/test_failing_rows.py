"""Where the rows that fail a check are shown and kept, and what a user's rule may not hold up."""

import pytest
from click.testing import CliRunner

from crawlhouse.cli.main import main
from crawlhouse.errors import Quarantined
from crawlhouse.lake.head import Finding
from crawlhouse.operations import quarantine
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.check import gate
from crawlhouse.stages.check.findings import CheckResult
from harness import Rig
from loopback import article


def never(table, column, value):
    arguments = {"column": column, "value_set": [value]}
    return {"table": table, "type": "expect_column_values_to_not_be_in_set", "arguments": arguments}


def test_rows_are_shown_and_then_kept_nowhere(serve, tmp_path):
    site = serve({"/": article("home", ["/secret"]), "/secret": article("other")})
    rig = Rig(tmp_path, [site.url()], quality__expectations=[never("documents", "depth", 1)])
    with pytest.raises(Quarantined, match=f"{site.url('/secret')} has 1"):
        rig.batch()
    shown = CliRunner().invoke(main, ["batch", "show", "test"], env=rig.deployment.environment()).output
    assert f"{site.url('/secret')} has 1" in shown
    assert not [path for path in tmp_path.glob("_crawls/test/log/*") if b"/secret" in path.read_bytes()]

    old = Finding(table="links", check="old", severity="error", passed=False, detail="1 row fails, such as /secret")
    rig.crawl.log.update("old", lambda h: h.but(open=h.open.but(staged=h.open.staged.but(findings=[old]))))
    quarantine.accept(rig.crawl, author="ann")
    rig.batch()
    assert rig.column("SELECT checks[1].detail FROM batches") == ["1 row fails"]
    assert rig.lake.store.files("_crawls/test/staging") == []


def test_no_rule_of_a_users_holds_up_a_purge(serve, tmp_path, monkeypatch):
    site = serve({"/": article("home")})
    rig = Rig(tmp_path, [site.url()], quality__expectations=[never("changes", "change", "removed")]).run()
    with monkeypatch.context() as older_release:
        failed = CheckResult.of("changes", "expect_column_values_to_not_be_in_set()", False, "1 of 1 rows fail")
        older_release.setattr(gate, "run_checks", lambda *_: [failed])
        with pytest.raises(Quarantined):
            purge(rig.crawl, Target.typed("url", site.url(), rig.crawl), author="ann")
    purge(rig.crawl, Target.typed("url", site.url(), rig.crawl), author="ann")
    assert rig.crawl.log.read().is_purge_done
    assert rig.sql("SELECT url FROM documents") == []
