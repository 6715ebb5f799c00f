"""The demo, from an empty folder to a query's result."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from crawlhouse.definitions import definition_for_urls
from crawlhouse.deployment import Deployment
from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.views import connect
from crawlhouse.orchestration.demo.web import demo_web
from crawlhouse.orchestration.local.home import claimed
from crawlhouse.orchestration.local.launcher import airflow_versions, local_airflow
from crawlhouse.orchestration.local.runs import crawl_to_the_end

_CRAWL = "demo"
_PAGES = "SELECT url, title, language, word_count, duplicate_kind FROM pages ORDER BY url"
_REQUESTS = "SELECT url, outcome, status, error FROM fetches ORDER BY fetched_at LIMIT 10"
_OWN_WEB = {"politeness": {"delay": 0.2}, "batch": {"duration": "30s", "shards": 2}}
# Someone else's site gets the default politeness, and one short visit.
_SMALL_BUDGET = {"scope": {"max_pages": 25}, "batch": {"duration": "45s", "shards": 1, "one_per_tick": True}}


def run_demo(deployment: Deployment, folder: Path, url: str | None) -> None:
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
        deployment = deployment.model_copy(update=changes)
        _define(folder / "crawls", seeds, _SMALL_BUDGET if url else _OWN_WEB)
        _crawl(deployment, folder / "airflow", seeds)
        _show(deployment)


def _define(crawls: Path, seeds: Sequence[str], settings: dict[str, Any]) -> None:
    definition = {"name": _CRAWL, "seeds": list(seeds), "schedule": None, "airflow": {"retries": 1}, **settings}
    crawls.mkdir(exist_ok=True)
    (crawls / f"{_CRAWL}.yaml").write_text(yaml.safe_dump(definition, sort_keys=False), encoding="utf-8")


def _crawl(deployment: Deployment, home: Path, seeds: Sequence[str]) -> None:
    say = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True).print
    say("Starting Airflow...")
    with local_airflow(deployment, home) as airflow:
        say(f"Watch at {airflow.address}, as {airflow.username} with the password {airflow.password}")
        say(f"Crawling {', '.join(seeds)}")
        for run in crawl_to_the_end(airflow, _CRAWL):
            say(f"The run {run.run_id} succeeded.")
        say("Stopping Airflow...")


def _show(deployment: Deployment) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    lake = shlex.quote(deployment.lake)
    with connect(Lake(deployment.lake)) as database:
        pages = _table(database.execute(_PAGES))
        if not pages.row_count:
            console.print(_table(database.execute(_REQUESTS)))
            raise CrawlhouseError(f"The crawl found no pages. For the reason: crawlhouse why --lake {lake} URL")
    console.print(f"\n{_PAGES}", soft_wrap=True)
    console.print(pages)
    query = "SELECT url, outcome, status FROM fetches"
    console.print(f'Try another query:\n  {_command()} sql --lake {lake} "{query}"', soft_wrap=True)


def _command() -> str:
    """`make demo` leaves .venv off the PATH."""
    return "crawlhouse" if shutil.which("crawlhouse") else shlex.quote(sys.argv[0])


def _table(result: Any) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for name, *_ in result.description:
        table.add_column(name, overflow="fold")
    for row in result.fetchall():
        table.add_row(*(Text(_printable(value)) for value in row))
    return table


def _printable(value: object) -> str:
    """A crawled title must not steer the terminal."""
    return "" if value is None else "".join(c if c.isprintable() else " " for c in str(value))
