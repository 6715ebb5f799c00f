"""What the comparisons with other crawlers share: each gets its own environment, and reaches only loopback."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import psutil

BIN = Path(sys.executable).parent
PEER_SCRIPTS = Path(__file__).resolve().with_name("peers")


def install_peer(venv: Path, *requirements: str) -> bool:
    """Returns whether they could be installed."""
    subprocess.run([BIN / "uv", "venv", "-q", "--clear", "--python", sys.executable, venv], check=True)
    pip = [BIN / "uv", "pip", "install", "-q", "--compile-bytecode", "--python", venv / "bin/python"]
    if subprocess.run([*pip, *requirements]).returncode:
        shutil.rmtree(venv)
    return venv.exists()


def isolate() -> None:
    """Starts again in a network namespace, as real pages and apps point at servers that are not ours."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return
    if os.environ.get("BENCHMARK_UNSHARED") or not shutil.which("unshare"):
        raise click.ClickException("This runs only where loopback is the one network interface, as under `unshare -n`.")
    unshare = ["unshare", "-rn" if os.geteuid() else "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], os.environ | {"BENCHMARK_UNSHARED": "1"})


@contextmanager
def running(command: list[str | Path], folder: Path) -> Iterator[psutil.Popen]:
    """Runs a crawler in `folder`, where `output.log` gets what it prints."""
    environment = {
        "PATH": os.environ["PATH"],  # and nothing else of the user's, such as a proxy or a crawlhouse setting
        "HOME": str(folder),  # so no cache outlives a run
        "LANG": "C.UTF-8",
        "DO_NOT_TRACK": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or Crawl4AI's dependency downloads a price list
    }
    with (folder / "output.log").open("a") as log:
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
