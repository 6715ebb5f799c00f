"""The commands for a batch's quality checks, and for a batch that is quarantined or stuck."""

from __future__ import annotations

import click

from crawlhouse.cli.main import CommandGroup
from crawlhouse.cli.options import author, existing_crawl, with_deployment
from crawlhouse.cli.output import print_table
from crawlhouse.cli.runner import Runner
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import find_definition
from crawlhouse.lake.head import stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.operations import discard as discarding
from crawlhouse.operations import quarantine
from crawlhouse.stages.check.findings import EXAMPLES, failing_rows, list_rows


@click.group(cls=CommandGroup)
def batch() -> None:
    """Show a batch's quality checks, resolve a quarantine, or discard a stuck batch."""


@batch.command()
@click.argument("crawl")
@click.argument("number", type=click.IntRange(1, 2**63 - 1), required=False)
@click.option("--all", "everything", is_flag=True, help="List the checks that passed too.")
@with_deployment
def show(deployment: Deployment, crawl: str, number: int | None, everything: bool) -> None:
    """Show the quality checks that a batch failed.

    Without NUMBER, this is the open batch if it has been checked, or else the last published one.
    """
    found = existing_crawl(deployment, crawl)
    number, findings = quarantine.findings_of(found, number)
    open_batch = found.log.read().open
    state = (
        "published"
        if open_batch is None or open_batch.number != number
        else "quarantined"
        if open_batch.quarantine
        else "open"
    )
    passed = sum(finding.passed for finding in findings)
    click.echo(f"Batch {number} of {found.name} is {state}. {passed} of {len(findings)} checks passed.")
    if rows := [
        ("passed" if each.passed else each.severity, each.table, each.check, each.detail)
        for each in sorted(findings, key=lambda each: (each.passed, each.severity))
        if everything or not each.passed
    ]:
        print_table(("result", "table", "check", "detail"), rows)
    if state != "published" and (examples := failing_rows(found.store, open_batch)):
        click.echo(f"The rows that fail, up to {EXAMPLES} for each check:{list_rows(examples, EXAMPLES)}")


@batch.command()
@click.argument("crawl")
@with_deployment
def retry(deployment: Deployment, crawl: str) -> None:
    """Extract, merge and check the quarantined batch again.

    This uses the definition's current `quality`, `extract` and `sites`. Nothing is fetched.
    """
    definition = find_definition(crawl, deployment.crawls)
    found = existing_crawl(deployment, definition.name)
    _finish(deployment, found, quarantine.retry(found, definition, author=author()))


@batch.command()
@click.argument("crawl")
@with_deployment
def accept(deployment: Deployment, crawl: str) -> None:
    """Publish the quarantined batch as it is.

    Its failed checks are stored with it.
    """
    found = existing_crawl(deployment, crawl)
    _finish(deployment, found, quarantine.accept(found, author=author()))


@batch.command()
@click.argument("crawl")
@click.option("--force", is_flag=True, help="Discard it even if its owner may still be running.")
@with_deployment
def discard(deployment: Deployment, crawl: str, force: bool) -> None:
    """Delete a quarantined or stuck batch and its raw bodies.

    Its URLs stay queued, and will be fetched again. A batch that is not quarantined can be discarded once its owner has
    ended. Only a process of this machine can be seen to have ended, so an Airflow run or another machine needs --force.
    """
    discarded = discarding.discard(existing_crawl(deployment, crawl), author=author(), force=force)
    click.echo(f"Batch {discarded.number} is discarded. {discarding.what_follows(discarded)}")


def _finish(deployment: Deployment, crawl: Crawl, number: int) -> None:
    runner = Runner(crawl.lake, stored_definition(crawl.log.read().definition), deployment)
    if not runner.finish_each(lambda owner: quarantine.take_released(crawl, owner)):
        click.echo(f"Another run has taken batch {number} up, and will finish it.")
