import os

import pytest

from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import UserError
from crawlhouse.lake import engine
from crawlhouse.system.hardware import cores, memory_bytes
from crawlhouse.system.sandbox import Sandbox

V1 = "4:memory:/pod/box\n3:cpu,cpuacct:/pod/box\n0::/"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000", "memory.max": "5000"}, (3, 5000)),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000", "a/memory.max": "7"}, (1, 7)),
        ("0::/a", {"a/cpu.max": "9900000 100000", "a/memory.max": "max"}, (64, None)),
        (
            V1,
            {"cpu/cpu.cfs_quota_us": "4", "cpu/cpu.cfs_period_us": "1", "memory/pod/memory.limit_in_bytes": "9"},
            (4, 9),
        ),
        (
            V1,
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1", "memory/memory.limit_in_bytes": 2**63},
            (64, None),
        ),
    ],
)
def test_the_tightest_cgroup_limit_holds(tmp_path, monkeypatch, groups, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    unlimited = memory_bytes(tmp_path)
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    assert (cores(tmp_path), memory_bytes(tmp_path)) == (expected[0], expected[1] or unlimited)


@pytest.mark.parametrize(
    ("setting", "limit", "expected"),
    [("", 2**40, (6, "1.8 GiB")), ("", 2**29, (3, "358.3 MiB")), ("4GiB", 2**29, (6, "4.0 GiB"))],
)
def test_duckdb_is_sized_by_the_limits_unless_the_deployment_says(monkeypatch, setting, limit, expected):
    monkeypatch.setattr(engine, "cores", lambda: 6)
    monkeypatch.setattr(engine, "memory_bytes", lambda: limit)
    monkeypatch.setenv("CRAWLHOUSE_DUCKDB_MEMORY", setting)
    with engine.Engine() as sized:
        assert (
            sized.db.execute("SELECT current_setting('threads'), current_setting('memory_limit')").fetchone()
            == expected
        )


@pytest.mark.parametrize("given", ["8", "lots", "80%"])
def test_a_memory_that_is_no_size_is_refused(given):
    with pytest.raises(UserError, match="CRAWLHOUSE_DUCKDB_MEMORY"):
        Deployment.from_environment({}, duckdb_memory=given)


def test_a_resized_sandbox_ends_its_spare_children():
    with Sandbox(2) as sandbox:
        children = [sandbox._take(), sandbox._take()]
        for child in children:
            sandbox._give_back(child)
        sandbox.resize(1)
        assert [child.is_alive() for child in children] == [False, True]
        assert sandbox.call(abs, -1) == 1
