"""Runs a purge in a process of its own, since it can take minutes and must outlive the request and the server.

The job keeps a status file in the lake, so that any server can report on it. Like the log, that file does not name
what is being purged.
"""

from __future__ import annotations

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from logging.handlers import BufferingHandler
from typing import Literal

from crawlhouse.errors import Busy, CrawlhouseError, StoreError
from crawlhouse.lake.head import Head, Record
from crawlhouse.lake.lake import Crawl, Lake
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.amend.purge import finish_purge
from crawlhouse.stages.sync import erase_from_tables

_HEARTBEAT_SECONDS = 10
_DEAD_AFTER = 90
_DIED = "Its process ended before it was done."


class PurgeJob(Record):
    author: str
    started_at: float
    seen_at: float
    state: Literal["running", "done", "failed"] = "running"
    error: str = ""
    targets: int = 1
    targets_done: int = 0
    warnings: list[str] = []  # such as that a Delta table had to be deleted


def last_job(crawl: Crawl) -> PurgeJob | None:
    if (note := crawl.store.get(_key(crawl))) is None:
        return None
    job = PurgeJob.model_validate_json(note)
    if job.state == "running" and job.seen_at < time.time() - _DEAD_AFTER:
        return job.but(state="failed", error=_DIED)
    return job


def obstacle(head: Head, job: PurgeJob | None) -> str | None:
    """Returns why no purge can start now, or None if one can."""
    if job and job.state == "running":
        return f"A purge by {job.author} is under way. Wait until it is done."
    if head.deleting:
        return "The crawl is being deleted. Finish that with `crawlhouse purge --everything`."
    if head.definition is None:
        return "The crawl has stored nothing yet."
    if head.open and head.open.quarantine and head.open.kind != "purge":
        return f"Batch {head.open.number} is quarantined. Retry, accept or discard it under Batches, and then purge."
    if head.open and head.open.kind != "purge":
        return (
            f"Batch {head.open.number} is open, and owned by {head.open.owner}. "
            "Pause or stop the crawl, and purge once that batch has been published. "
            "If it fails at every try, discard it under Batches, or with `crawlhouse batch discard`."
        )
    return None


def start(crawl: Crawl, targets: Sequence[Target], author: str) -> None:
    """With no targets, finish the purge that was interrupted."""
    if reason := obstacle(crawl.log.read(), last_job(crawl)):
        raise Busy(reason)
    job = PurgeJob(author=author, started_at=time.time(), seen_at=time.time(), targets=len(targets))
    order = {"lake": crawl.lake.location, "crawl": crawl.name, "targets": list(map(asdict, targets)), "job": dict(job)}
    _save(crawl, job)
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},  # Airflow adds folders to it
        start_new_session=True,
    )
    assert process.stdin is not None
    with suppress(BrokenPipeError), process.stdin:
        process.stdin.write(json.dumps(order).encode())
    threading.Thread(target=_watch, args=(crawl, job, process), daemon=True).start()


def _watch(crawl: Crawl, job: PurgeJob, process: subprocess.Popen[bytes]) -> None:
    """Reports a process that was killed, or could not start, without waiting for its heartbeat to be missed."""
    if process.wait() and (now := last_job(crawl)) and (now.started_at, now.state) == (job.started_at, "running"):
        _save(crawl, now.but(state="failed", error=_DIED))


def run(crawl: Crawl, targets: Sequence[Target], job: PurgeJob) -> None:
    ending = {"state": "failed", "error": "It met an unexpected error, which is in the API server's log."}
    warnings, logger = BufferingHandler(sys.maxsize), logging.getLogger(erase_from_tables.__module__)
    warnings.setLevel(logging.WARNING)
    logger.addHandler(warnings)
    try:
        for target in targets:
            with _heartbeat(crawl, job):
                purge(crawl, target, author=job.author)
            _save(crawl, job := job.but(targets_done=job.targets_done + 1))
        if not targets:
            with _heartbeat(crawl, job):
                finish_purge(crawl)
        ending = {"state": "done"}
    except CrawlhouseError as error:
        ending["error"] = str(error)
    finally:
        logger.removeHandler(warnings)
        _save(crawl, job.but(**ending, warnings=[record.getMessage() for record in warnings.buffer]))


@contextmanager
def _heartbeat(crawl: Crawl, job: PurgeJob) -> Iterator[None]:
    def beat() -> None:
        while not over.wait(_HEARTBEAT_SECONDS):
            with suppress(StoreError):
                _save(crawl, job)

    over, thread = threading.Event(), threading.Thread(target=beat)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _save(crawl: Crawl, job: PurgeJob) -> None:
    crawl.store.put(_key(crawl), job.but(seen_at=time.time()).model_dump_json().encode())


def _key(crawl: Crawl) -> str:
    return f"{crawl.folder}/purge-job.json"


if __name__ == "__main__":
    given = json.load(sys.stdin)
    run(
        Lake(given["lake"]).crawl(given["crawl"]),
        [Target(**target) for target in given["targets"]],
        PurgeJob(**given["job"]),
    )
