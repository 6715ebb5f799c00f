"""A crawl with more hosts than a batch takes: the plan reads few queues, and chooses as if it had read them all."""

import time

import pytest

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.state import HOSTS, URLS
from crawlhouse.lake.state_files import attach_state, write_deltas
from crawlhouse.lake.upkeep.compaction import compact
from crawlhouse.stages.plan import planner
from crawlhouse.stages.plan.admission import admit
from crawlhouse.stages.revisit import revisit
from harness import Rig
from loopback import article

NOW = 1000


@pytest.fixture(autouse=True)
def _two_hosts_a_batch(monkeypatch):
    monkeypatch.setattr(planner, "HOSTS_IN_A_SHARD", 2)


def numbered_hosts(folder, urls, next_allowed="n"):
    """Hosts 10 to 49, each with one URL. The arguments are SQL in terms of the host's number, `n`."""
    rig = Rig(folder, [f"https://{n}.example/" for n in range(10, 50)], scope__sitemaps=False)
    head = admit(rig.crawl, rig.crawl.log.read(), rig.definition, rig.deployment)
    with Engine() as engine:
        attach_state(engine, {rig.crawl: head})
        for name, number, changes in (
            ("urls", "url[9:10]", urls),
            ("hosts", "host[:2]", f"{next_allowed} AS next_allowed"),
        ):
            numbered = f"SELECT * EXCLUDE (version), {number}::INT AS n FROM state_{name}"
            engine.db.execute(f"CREATE VIEW new_{name} AS SELECT * REPLACE ({changes}) FROM ({numbered})")
        deltas = write_deltas(engine, rig.crawl, head, (URLS, HOSTS))
    rig.crawl.log.update("made up", lambda now: now.with_deltas(deltas))
    return rig


def planned(rig, now=NOW):
    """The chosen sites, how many hosts' queues were read last, and when the first URL is due if none is chosen."""
    with Engine() as engine:
        plan = planner.BatchPlanner(engine, rig.crawl, rig.crawl.log.read(), rig.definition, now, max_idle=60)
        return [host.site for host in plan.hosts], engine.count("next_hosts"), None if plan.hosts else plan.next_at()


def test_finished_hosts_are_passed_over(tmp_path):
    rig = numbered_hosts(tmp_path, "if(n < 15, 'fetched', state) AS state")
    assert planned(rig) == (["15.example", "16.example"], 8, None)
    compact(rig.crawl)
    assert planned(rig) == (["15.example", "16.example"], 2, None)


def test_of_hosts_that_have_waited_as_long_the_best_go_first(tmp_path):
    rig = numbered_hosts(tmp_path, "n AS cash", next_allowed="n // 10")
    assert planned(rig) == (["19.example", "18.example"], 10, None)


def test_with_nothing_due_every_queue_says_when_to_come_back(tmp_path):
    rig = numbered_hosts(tmp_path, "2000 - n AS not_before")
    assert planned(rig) == ([], 40, 2000 - 49)


def test_a_finished_host_is_planned_for_a_revisit(serve, tmp_path):
    rig = Rig(tmp_path, [serve({"/": article(name)}).url() for name in "abc"], scope__sitemaps=False).run()
    compact(rig.crawl)
    assert planned(rig, time.time()) == ([], 0, None)
    revisit(rig.lake, rig.definition, everything=True)
    assert len(planned(rig, time.time())[0]) == 2
