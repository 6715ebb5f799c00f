"""The demo's crawl, from an empty folder to a lake."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import definition_for_urls
from crawlhouse.lake.lake import Lake
from crawlhouse.orchestration.demo.web import demo_web
from crawlhouse.orchestration.local.home import claimed
from crawlhouse.orchestration.local.launcher import airflow_versions, local_airflow
from crawlhouse.orchestration.local.runs import crawl_to_the_end

_CRAWL = "demo"
_OWN_WEB = {"politeness": {"delay": 0.2}, "batch": {"duration": "30s", "shards": 2}}
# Someone else's site gets the default politeness, and one short visit.
_SMALL_BUDGET = {"scope": {"max_pages": 25}, "batch": {"duration": "45s", "shards": 1, "one_per_tick": True}}


def crawl_demo(deployment: Deployment, folder: Path, url: str | None, say: Callable[[str], None]) -> Lake:
    """Has an Airflow of its own crawl `url`, or else the demo web. Replaces what an earlier demo left in `folder`."""
    airflow_versions()
    seeds = definition_for_urls([url]).seeds if url else None
    changes = {"lake": str(folder / "lake"), "crawls": str(folder / "crawls")}
    with claimed(folder), ExitStack() as stack:
        for part in ("airflow", "crawls", "lake"):
            shutil.rmtree(folder / part, ignore_errors=True)
        if seeds is None:
            origins = stack.enter_context(demo_web()).values()
            seeds = tuple(f"{origin}/" for origin in origins)
            changes["allow_networks"] = ",".join(str(urlsplit(origin).hostname) for origin in origins)
        _define(folder / "crawls", seeds, _SMALL_BUDGET if url else _OWN_WEB)

        say("Starting Airflow...")
        airflow = stack.enter_context(local_airflow(deployment.model_copy(update=changes), folder / "airflow"))
        say(f"Watch at {airflow.address}, as {airflow.username} with the password {airflow.password}")
        say(f"Crawling {', '.join(seeds)}")
        for run in crawl_to_the_end(airflow, _CRAWL):
            say(f"The run {run.run_id} succeeded.")
        say("Stopping Airflow...")
    return Lake(changes["lake"])


def _define(crawls: Path, seeds: Sequence[str], settings: dict[str, Any]) -> None:
    definition = {"name": _CRAWL, "seeds": list(seeds), "schedule": None, "airflow": {"retries": 1}, **settings}
    crawls.mkdir(exist_ok=True)
    (crawls / f"{_CRAWL}.yaml").write_text(yaml.safe_dump(definition, sort_keys=False), encoding="utf-8")
