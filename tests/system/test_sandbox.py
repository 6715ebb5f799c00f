import os
import subprocess
import sys
import time

import psutil
import pytest

from crawlhouse.system.sandbox import ParseFailure, Sandbox, SandboxError


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ((time.sleep, 60), "timed out after 1 s"),
        ((os.abort,), r"crashed \(SIGABRT\)"),
        ((bytearray, 2**33), "out of memory"),
        ((int, "x"), "ValueError: invalid literal"),
    ],
)
def test_a_failure_costs_one_call(call, reason):
    with Sandbox(1, timeout=1) as sandbox:
        with pytest.raises(ParseFailure, match=reason):
            sandbox.call(*call)
        assert sandbox.call(len, "abc") == 3


def test_an_idle_child_is_used_again_and_may_print():
    with Sandbox(3, timeout=10) as sandbox:
        child = sandbox.call(os.getpid)
        sandbox.call(os.write, 1, b"noise")
        assert sandbox.call(os.getpid) == child
    assert not psutil.pid_exists(child)


def test_a_child_that_cannot_start_is_not_blamed_on_the_page(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    with Sandbox(1, timeout=10) as sandbox, pytest.raises(SandboxError, match="could not start"):
        sandbox.call(len, "")


def test_a_busy_child_dies_with_its_parent():
    script = (
        "import os, threading, time; from crawlhouse.system.sandbox import Sandbox; box = Sandbox(1, timeout=60);"
        "print(box.call(os.getpid), flush=True); threading.Timer(0.5, os._exit, [0]).start(); box.call(time.sleep, 30)"
    )
    child = int(subprocess.check_output([sys.executable, "-c", script]))
    deadline = time.monotonic() + 10
    while any(p.pid == child and p.info["status"] != "zombie" for p in psutil.process_iter(["status"])):
        assert time.monotonic() < deadline
