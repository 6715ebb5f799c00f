"""Measures the time and the memory of `crawlhouse import`, on made-up archives of these numbers of pages.

python benchmarks/importing.py 5000 50000 --no-text

Each archive is a WARC file that warcio wrote, with a request and a response for each page of about 1 kB and 12 links.
Memory is the highest total of the command's processes (their proportional set size on Linux), sampled twice a
second. With --folder the archives are kept there for the next run, and with --build that is all that is done.
"""

from __future__ import annotations

import argparse
import io
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from crawlhouse.lake.lake import Lake
from crawlhouse.lake.views import open_views

SITE = "http://archived.test"
WORDS = ["".join(random.Random(n).choices("etaoinshrdlucmfw", k=3 + n % 7)) for n in range(20_000)]


def page(number: int, pages: int) -> bytes:
    pick = random.Random(number)
    targets = [*(number * 10 + n for n in range(1, 11)), *(pick.randrange(pages) for _ in range(2))]
    links = "".join(f'<a href="/{target % pages}">{pick.choice(WORDS)}</a> ' for target in targets)
    text = "".join(f"<p>The {' '.join(pick.choices(WORDS, k=50))}.</p>" for _ in range(2))
    return f"<!DOCTYPE html><title>Page {number}</title><nav>{links}</nav><article>{text}</article>".encode()


def build(path: Path, pages: int) -> None:
    with path.open("wb") as file:
        writer = WARCWriter(file)
        for number in range(pages):
            url, body = f"{SITE}/{number}", page(number, pages)
            asked = StatusAndHeaders(f"GET /{number} HTTP/1.1", [], is_http_request=True)
            head = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
            writer.write_request_response_pair(
                writer.create_warc_record(url, "request", http_headers=asked),
                writer.create_warc_record(url, "response", io.BytesIO(body), len(body), http_headers=head),
            )


def memory_of(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += each.memory_full_info().pss if psutil.LINUX else each.memory_info().rss
    return total


def measure(archive: Path, pages: int, *, text: bool) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        definition, lake = Path(scratch, "bench.yaml"), Lake(f"{scratch}/lake")
        definition.write_text(f"name: bench\nseeds: [{SITE}/0]\nscope: {{stay_on: host}}\nextract: {{text: {text}}}\n")
        command = [Path(sys.executable).with_name("crawlhouse"), "import", definition, archive, "--lake", lake.location]
        began, peak = time.monotonic(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, memory_of(process))
            time.sleep(0.5)
        seconds = time.monotonic() - began
        with open_views(lake) as views:
            if process.returncode or views.count("pages") != pages:
                sys.exit("The import did not take every page.")
    megabytes = archive.stat().st_size / 1e6
    return f"| {pages:,} | {megabytes:,.0f} MB | {seconds:.0f} s | {pages / seconds:.0f} | {peak / 1e6:,.0f} MB |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", type=int, nargs="+")
    parser.add_argument("--no-text", action="store_true", help="Set extract.text to false.")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--build", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        print("| Pages | Archive | Time | Pages a second | Peak memory |\n|---|---|---|---|---|")
        for size in arguments.pages:
            if not (warc := Path(arguments.folder or temporary, f"{size}.warc.gz")).exists():
                build(warc, size)
            if not arguments.build:
                print(measure(warc, size, text=not arguments.no_text), flush=True)
