"""Times two commands against the import of DuckDB and Arrow: `python benchmarks/startup.py [--runs 9]`.

The lake is a real crawl of five pages on loopback. The three take turns, and each figure is a median.
"""

from __future__ import annotations

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from loopback import Server

COMMAND = str(Path(sys.executable).with_name("crawlhouse"))
HOST = "127.43.0.1"
TIMED = {
    "importing DuckDB and Arrow": [sys.executable, "-c", "import duckdb, pyarrow"],
    "crawlhouse --help": [COMMAND, "--help"],
    "crawlhouse sql, of pages": [COMMAND, "sql", "SELECT count(*) FROM pages"],
    "crawlhouse sql, of hosts": [COMMAND, "sql", "SELECT host, status FROM hosts"],
}


def crawl() -> None:
    links = " ".join(f'<a href="/{n}">Page {n}</a>' for n in range(1, 5))
    site = Server(
        {f"/{n or ''}": f"<title>Page {n}</title><p>This is page {n}. {links}" for n in range(5)}, address=HOST
    )
    subprocess.run([COMMAND, "run", site.url(), "--wait", "0"], check=True, capture_output=True)


def timed(words: list[str]) -> tuple[float, float]:
    began, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as folder:
        os.environ.update(CRAWLHOUSE_LAKE=f"{folder}/lake", CRAWLHOUSE_ALLOW_NETWORKS=HOST)
        # An installed package has its bytecode, which a checkout may be kept from writing.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        crawl()
        rounds = [[timed(words) for words in TIMED.values()] for _ in range(runs)]
    medians = [[median(each) for each in zip(*times, strict=True)] for times in zip(*rounds, strict=True)]
    base, base_cpu = medians[0]
    for name, (seconds, cpu) in zip(TIMED, medians, strict=True):
        print(f"{name}: {seconds:.2f} s ({seconds / base:.2f} times), {cpu:.2f} CPU s ({cpu / base_cpu:.2f} times)")


if __name__ == "__main__":
    main()
