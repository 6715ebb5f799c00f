"""A scope reads only the seeds that bear on what it is asked."""

import pyarrow.parquet as pq

from crawlhouse.config.definition import Definition
from crawlhouse.config.seeds import Seed
from crawlhouse.frontier.scope import Scope
from crawlhouse.frontier.scope_index import SeedIndex, index_seeds

DEFINITION = Definition(name="x", seeds=["https://unused.example/"])


def test_a_long_list_on_one_host_is_not_loaded_and_keeps_its_longest_delay(monkeypatch):
    seeds = [
        Seed(f"https://{host}/{n}", delay=9 if n == 700 else None) for host in ("a.org", "b.org") for n in range(1000)
    ]
    scope = Scope(DEFINITION, [Seed("https://www.a.org/", delay=99, enabled=False), *seeds])
    loaded, load = set(), SeedIndex._seed
    monkeypatch.setattr(SeedIndex, "_seed", lambda self, row: loaded.add(row) or load(self, row))

    assert scope.skip_reason("https://www.a.org/x", "page", 1, 0, "https://a.org/5") is None
    assert scope.skip_reason("https://c.org/x", "page", 1, 0, "https://a.org/5") == "scope.stay_on"
    assert scope.seed_for("https://a.org/x", "https://www.a.org/") == "https://a.org/0"
    assert scope.delay("www.a.org") == 9
    assert len(loaded) == 3


def test_seeds_that_were_stored_under_another_stay_on_are_indexed_again(tmp_path):
    seeds = [Seed("https://a.org/docs/"), Seed("https://a.org/blog/", tags=("x",))]
    pq.write_table(index_seeds(seeds, "host"), tmp_path / "seeds")
    assert len(SeedIndex.read(tmp_path / "seeds", "host").on_host("a.org")) == 1
    assert len((index := SeedIndex.read(tmp_path / "seeds", "prefix")).on_host("a.org")) == 2
    assert list(index.values()) == seeds
