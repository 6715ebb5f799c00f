"""The command that crawls without Airflow."""

from __future__ import annotations

import shlex
import time
from pathlib import Path
from typing import Any, get_args

import click

from crawlhouse.cli.inspect import print_hosts
from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.output import printable
from crawlhouse.cli.runner import Runner
from crawlhouse.config.definition import Definition, StayOn
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import definition_for_urls, find_definition, override
from crawlhouse.config.render import RenderMode
from crawlhouse.errors import Busy, UserError
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.views import open_views


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="(CRAWL | URL...)")
@click.option("--batches", type=click.IntRange(1), help="Stop after this many batches.")
@click.option("--name", help="The crawl's name in the lake. With URLs, the default is the first URL's host.")
@click.option(
    "--depth", type=click.IntRange(0), metavar="N", help="The maximum link depth from a seed: `scope.max_depth`."
)
@click.option("--stay-on", type=click.Choice(get_args(StayOn)), help="The scope around each seed: `scope.stay_on`.")
@click.option("--span-hosts", is_flag=True, help="Follow links to any host, as `--stay-on any` does.")
@click.option(
    "--max-pages", type=click.IntRange(0), metavar="N", help="The maximum number of URLs to fetch: `scope.max_pages`."
)
@click.option(
    "--wait", metavar="TIME", help="The delay between requests to a host, such as 0.5 or 10s: `politeness.delay`."
)
@click.option("--types", metavar="LIST", help="The file types to keep, such as html,pdf: `extract.types`.")
@click.option(
    "--render",
    type=click.Choice(get_args(RenderMode)),
    help="Which pages a browser runs. `auto` is for those that are empty without their scripts: `render.when`.",
)
@click.option("--assets", is_flag=True, help="Keep each page's images, styles, scripts and fonts too: `fetch.assets`.")
@click.option("--adopt", is_flag=True, help="Take over an open batch even if its owner may still be running.")
@with_deployment
def run(deployment: Deployment, targets: tuple[str, ...], batches: int | None, adopt: bool, **flags: Any) -> None:
    """Crawl a site or a definition, without Airflow.

    CRAWL is a definition's path or name. The command ends when nothing can be fetched within the next minute, and
    running it again continues the crawl. Ctrl-C or SIGTERM stops fetching and publishes what was fetched. A second
    Ctrl-C exits at once, and the next run finishes the batch. A run that stores nothing says why.

    A flag overrides the definition's setting that it names, for this run only.
    """
    definition = override(_definition(targets, deployment, flags["render"]), _settings(**flags))
    lake = Lake(deployment.lake)
    runner, began = Runner(lake, definition, deployment), time.time()
    try:
        runner.run(batches, adopt=adopt)
    except Busy as error:
        raise Busy(f"{error} If its owner is gone, take the batch over with --adopt.") from None
    with open_views(lake, [lake.crawl(definition.name)]) as views:
        print_hosts(views)
        assets = views.records("query/asset_totals", since=began) if definition.fetch.assets else []
        reasons = [] if any(row["recent"] for row in assets) else runner.why_nothing_was_stored()
        lines = [*(reasons or runner.shells_stored(views)), *_asset_summary(assets)]
        has_pages = not reasons or views.count("(FROM documents LIMIT 1)")
    if lines:
        click.echo("\n".join(["", *map(printable, lines)]))
    if has_pages:
        _suggest_query(definition, deployment)


def _suggest_query(definition: Definition, deployment: Deployment) -> None:
    place = "" if deployment.lake == Deployment.from_environment().lake else f" --lake {shlex.quote(deployment.lake)}"
    query = f"SELECT url, title, word_count FROM pages WHERE crawl = '{definition.name}' LIMIT 10"
    click.echo(f'\nTry: crawlhouse sql{place} "{query}"')


def _asset_summary(totals: list[dict[str, Any]]) -> list[str]:
    counts = [
        f"{row['assets']:,} {row['state']}" + (f" (mostly: {row['reason']})" if row["reason"] else "") for row in totals
    ]
    return [f"Assets: {', '.join(counts)}. The view `assets` lists them."] if totals else []


def _settings(span_hosts: bool, stay_on: str | None, types: str | None, **others: Any) -> dict[str, object]:
    if span_hosts and stay_on not in (None, "any"):
        raise UserError(f"--span-hosts and --stay-on {stay_on} contradict each other.")
    settings = {
        "name": others["name"],
        "scope.max_depth": others["depth"],
        "scope.stay_on": "any" if span_hosts else stay_on,
        "scope.max_pages": others["max_pages"],
        "politeness.delay": others["wait"],
        "fetch.assets": others["assets"] or None,
        "render.when": others["render"],
        "extract.types": None if types is None else types.replace(",", " ").lower().split(),
    }
    return {key: value for key, value in settings.items() if value is not None}


def _definition(targets: tuple[str, ...], deployment: Deployment, render: RenderMode | None) -> Definition:
    first = targets[0]
    is_url = first.lower().startswith(("http://", "https://"))
    if len(targets) == 1 and not is_url and (Path(first).exists() or not _looks_like_a_host(first, deployment)):
        return find_definition(first, deployment.crawls)
    return definition_for_urls(targets, render or "never")  # which decides whether their routes are kept


def _looks_like_a_host(target: str, deployment: Deployment) -> bool:
    from crawlhouse.config.loading import list_definitions

    if "." not in target.partition("/")[0].strip(".") or target.endswith((".yaml", ".yml")):
        return False
    return target not in {definition.name for definition in list_definitions(deployment.crawls)}
