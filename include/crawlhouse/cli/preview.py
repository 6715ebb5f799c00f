"""The command that shows what a crawl would store and follow for one URL."""

from __future__ import annotations

from pathlib import Path

import click

from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.output import print_table, printable
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import find_definition
from crawlhouse.errors import CrawlhouseError
from crawlhouse.lake.lake import Lake
from crawlhouse.query import preview as previews
from crawlhouse.query.preview import wording
from crawlhouse.query.preview.turns import HostInBatch
from crawlhouse.query.why import in_words
from crawlhouse.system.scratch import scratch_folder
from crawlhouse.tables import DocumentRow


@click.command()
@click.argument("crawl")
@click.argument("url")
@click.option("--stored", is_flag=True, help="Read the page's stored body, and ask the site for nothing.")
@with_deployment
def preview(deployment: Deployment, crawl: str, url: str, stored: bool) -> None:
    """Fetch one URL, and show its text, records and links.

    This shows what CRAWL would store and which links it would follow. With `extract.markdown`, it shows the
    markdown in place of the text. It obeys robots.txt, the host's delay, paused hosts and purges. Nothing is written
    to the lake.
    """
    definition = find_definition(crawl, deployment.crawls)
    if stored:
        found = previews.preview(definition, deployment, url, "lake")
    else:
        with scratch_folder() as empty:
            found = _fetch(definition, _with_readable_lake(deployment, definition.name, empty), url)
    if found.stored:
        click.echo(wording.origin_of_body(found))
    else:
        steps = ([visit.queued.url, visit.status, wording.outcome_of(visit)] for visit in found.visits)
        print_table(["request", "status", "outcome"], steps)
    if refused := found.page.refused_requests:
        click.echo()
        print_table(["refused request", "reason"], ([each.url, in_words(each.reason)] for each in refused))
    if found.skip_reason:
        click.echo(f"\nThe crawl itself would not fetch this URL: {in_words(found.skip_reason)}.")
    if found.document is None:
        click.echo(f"\nNo document would be stored: {printable(wording.why_no_document(found.page))}.")
    else:
        _show_document(found, found.document, definition)
    if found.links:
        click.echo()
        print_table(["link", "followed"], ([url, wording.following(decision)] for url, decision in found.links))


def _fetch(definition: Definition, deployment: Deployment, url: str) -> previews.Preview:
    try:
        return previews.preview(definition, deployment, url)
    except HostInBatch:
        warning = "A batch is fetching from this host, so these requests come on top of its own. --stored sends none."
        click.echo(warning, err=True)
        return previews.preview(definition, deployment, url, beside_batch=True)


def _with_readable_lake(deployment: Deployment, crawl: str, empty: Path) -> Deployment:
    """Definitions are often written on a machine that cannot reach the lake, and a fetch does not need it."""
    try:
        Lake(deployment.lake).crawl(crawl).log.read()
    except CrawlhouseError as error:
        warning = f"The lake cannot be read, so the crawl's paused hosts, purges and backoffs are not known. {error}"
        click.echo(printable(warning), err=True)
        return deployment.model_copy(update={"lake": str(empty)})
    return deployment


def _show_document(found: previews.Preview, document: DocumentRow, definition: Definition) -> None:
    facts = wording.facts_of(found.page, document) | {
        "JavaScript shell": document.is_shell,
        "rendered": "yes" if document.rendered else (definition.renders or document.is_shell) and "no",
        "browser": wording.browser_use(found, definition),
        "chunks": len(document.chunks or ()),
    }
    click.echo("".join(f"\n{name}: {printable(str(value))}" for name, value in facts.items() if value))
    click.echo(f"\n{printable(document.markdown or document.text or '', lines=True)}")
    for records in wording.records_of(document):
        click.echo(f"\n{records.name}: {records.total:,} {'record' if records.total == 1 else 'records'}")
        if records.rows:
            print_table(list(map(printable, records.fields)), records.rows)
        for fault in records.faults:
            click.echo(printable(fault))
