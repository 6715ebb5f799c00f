"""Compares the 20 batches around a crawl's 10th with the 20 around its 1,000th, in CPU time and S3 requests.

python benchmarks/batches.py 1000 [--folder DIR]

Every batch goes through the real stages, with their upkeep, and each hundredth is followed by maintenance. To save
time, the old crawl grows in a folder and without the quality gate, which only reads. It is then moved to an S3 server.
There its batches take turns with those of a new crawl, so that both meet the same machine.
"""

from __future__ import annotations

import argparse
import logging
import multiprocessing
import os
import random
import sys
import tempfile
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import mean
from typing import Any

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.head import Owner, Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.stages.check import check
from crawlhouse.stages.extract import extract
from crawlhouse.stages.fetch import fetch
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.merge import merge
from crawlhouse.stages.plan import plan
from crawlhouse.stages.publish import publish
from crawlhouse.system.sandbox import Sandbox

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from loopback import Request, Server

PAGES = 10
WINDOW = 20
MAINTAINED_EVERY = 100
HOSTS = ("127.43.0.1", "127.43.0.2")
PORT = 18043  # fixed, so that a crawl in --folder can go on
WORDS = [first + second for first in ("ba", "ko", "mi", "ru", "te") for second in ("lan", "dor", "vis", "mun", "pet")]
DEFINITION = Definition.model_validate(
    {
        "name": "bench",
        "seeds": [f"http://{HOSTS[0]}:{PORT}/page/{n}" for n in range(PAGES)],
        "scope": {"stay_on": "any"},
        "politeness": {"delay": 0, "delay_factor": 0},
        "batch": {"shards": 1},
    }
)


class FixedPortServer(Server):
    allow_reuse_address = True

    def server_bind(self) -> None:
        self.server_address = (self.server_address[0], PORT)
        super().server_bind()


def page(request: Request) -> str | None:
    """A page links only to the other host. A slice keeps to its own sites, so each batch gets the next ten pages."""
    if not request.path.startswith("/page/"):
        return None
    number = int(request.path.removeprefix("/page/"))
    step, text = number // PAGES + 1, " ".join(random.Random(number).choices(WORDS, k=200))
    links = (f'<a href="http://{HOSTS[step % 2]}:{PORT}/page/{step * PAGES + n}">next</a>' for n in range(PAGES))
    return f"<title>Page {number}</title><nav>{' '.join(links)}</nav><p>{text}.</p>"


def serve_sites(ready: Connection) -> None:
    for host in HOSTS:
        FixedPortServer({...: page}, address=host)
    ready.send(None)
    threading.Event().wait()


def serve_s3(ready: Connection, old_lake: Path, requests: Any) -> None:
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    buckets, app = s3_backends[DEFAULT_ACCOUNT_ID]["aws"], DomainDispatcherApplication(create_backend_app)
    for name in ("new", "old"):
        buckets.create_bucket(name, "us-east-1")
    for path in filter(Path.is_file, old_lake.rglob("*")):
        buckets.put_object("old", path.relative_to(old_lake).as_posix(), path.read_bytes())

    def counting(environ: Any, start_response: Any) -> Any:
        with requests.get_lock():
            requests.value += 1
        return app(environ, start_response)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, counting, threaded=True)
    ready.send(f"http://127.0.0.1:{server.port}")
    server.serve_forever()


def start(serve: Any, *arguments: object) -> Any:
    """In a process of its own, so that its CPU time is not taken for the crawler's."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve, args=(theirs, *arguments), daemon=True).start()
    theirs.close()
    return ours.recv()


def run_batch(lake: Lake, warm: Sandbox, *, gated: bool = True) -> int:
    deployment = Deployment(lake=lake.location, allow_networks="127.43.0.0/24")
    ticket = plan(lake, DEFINITION, Owner(id="benchmark"), deployment)
    assert isinstance(ticket, Ticket)
    fetch(lake, ticket, 0, deployment, warm=warm)
    extract(lake, ticket, 0, warm=warm)
    if (added := merge(lake, ticket)["added"]) != PAGES:
        raise SystemExit(f"Batch {ticket.batch} added {added} pages, not {PAGES}.")
    if gated:
        check(lake, ticket)
    else:
        batch = BatchContext(lake, ticket)
        batch.update("checked", lambda now: now.but(staged=now.staged and now.staged.but(findings=[])))
    return publish(lake, ticket).batch


def grow(lake: Lake, batches: int, warm: Sandbox) -> None:
    done = lake.crawl(DEFINITION.name).log.read().last_batch
    while done < batches:
        if (done := run_batch(lake, warm, gated=False)) % MAINTAINED_EVERY == 0:
            began = time.process_time()
            maintain(lake, DEFINITION.name)
            print(f"Maintenance after batch {done:,}: {time.process_time() - began:.1f} CPU s", flush=True)


def move_to_s3(old_lake: Path) -> Any:
    """Copies the lake to s3://old, and gives the server's count of requests."""
    requests = multiprocessing.get_context("spawn").Value("q")
    os.environ.update(
        AWS_ENDPOINT_URL=start(serve_s3, old_lake, requests),
        AWS_ACCESS_KEY_ID="benchmark",
        AWS_SECRET_ACCESS_KEY="benchmark",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    return requests


def compare(old_lake: Path, warm: Sandbox) -> None:
    requests = move_to_s3(old_lake)
    run_batch(Lake("s3://new/imports"), warm)
    costs: dict[Lake, list[tuple[int, float, int]]] = {Lake("s3://new/lake"): [], Lake("s3://old"): []}
    for _ in range(WINDOW):
        for lake, batches in costs.items():
            began, before = time.process_time(), requests.value
            number = run_batch(lake, warm)
            batches.append((number, time.process_time() - began, requests.value - before))
    for lake, batches in costs.items():
        numbers, seconds, counts = zip(*batches, strict=True)
        entry = len(lake.crawl(DEFINITION.name).log.read().model_dump_json())
        print(
            f"Batches {numbers[0]:,} to {numbers[-1]:,}: {mean(seconds):.2f} CPU s and {mean(counts):.1f} requests "
            f"each ({min(counts)} to {max(counts)}); then a log entry is {entry:,} B"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch", type=int, help="the middle of the old crawl's 20")
    parser.add_argument("--folder", type=Path, help="keeps the old crawl, for another run to go on from")
    parser.add_argument("--only-grow", action="store_true", help="compare nothing yet")
    options = parser.parse_args()
    start(serve_sites)
    with tempfile.TemporaryDirectory(prefix="crawlhouse-") as scratch, Sandbox(1, timeout=20) as warm:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        folder = options.folder or Path(scratch, "lake")
        grow(Lake(str(folder)), options.batch - WINDOW // 2, warm)
        if not options.only_grow:
            compare(folder, warm)


if __name__ == "__main__":
    main()
