"""The command that takes other tools' web archives into a crawl."""

from __future__ import annotations

import click

from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.output import printable
from crawlhouse.cli.runner import Runner
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import find_definition
from crawlhouse.errors import CrawlhouseError, Quarantined
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.purges import PURGED
from crawlhouse.stages.amend.importing import Importer
from crawlhouse.stages.amend.importing.summary import KNOWN, OLDER, ImportSummary
from crawlhouse.stages.plan.admission import admit
from crawlhouse.system.plurals import counted

_EXPLAINED = {
    "scope.stay_on": "outside the scope of the seeds (scope.stay_on)",
    "scope.exclude": "excluded (scope.exclude)",
    "scope.include": "not included (scope.include)",
    "scope.max_depth": "too deep, or no link in the files leads to it (scope.max_depth)",
    "scope.sitemaps": "a feed (scope.sitemaps)",
    "scope.max_pages": "over the budget (scope.max_pages)",
    "scope.max_pages_per_host": "over the budget (scope.max_pages_per_host)",
    "max_pages of its seed": "over the budget (max_pages of its seed)",
    "fetch.max_assets": "over the budget (fetch.max_assets)",
    "extract.types": "of another type (extract.types), and not a kept page's asset (fetch.assets)",
    "render": "a route of a page, and rendering is off (render)",
    "robots.txt": "disallowed by robots.txt",
    "seeds": "the crawl has no enabled seed",
}


@click.command("import")
@click.argument("crawl")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@with_deployment
def import_archives(deployment: Deployment, crawl: str, files: tuple[str, ...]) -> None:
    """Take other tools' WARC and WACZ files into a crawl.

    The captures within the crawl's scope become its pages, with their own dates. No site is asked for anything. An
    older capture never replaces a newer version, and importing a file again adds nothing. A damaged record is named,
    the rest go in, and the command ends with the status 1.
    """
    definition = find_definition(crawl, deployment.crawls)
    lake = Lake(deployment.lake)
    runner = Runner(lake, definition, deployment)
    importer = Importer(lake.crawl(definition.name), definition, deployment, admit, runner.show)
    try:
        runner.finish_each(lambda owner: importer.open_each(files, owner))
    except Quarantined as error:
        raise Quarantined(f"{error}\nThe import has stopped. Once you have decided, run it again.") from None
    summary = importer.summary
    for line in _report(summary):
        click.echo(printable(line))
    if faults := [*_damage(summary), *_why_nothing(summary, definition)]:
        raise CrawlhouseError("\n".join(map(printable, faults)))


def _report(summary: ImportSummary) -> list[str]:
    lines = [f"Read {counted(summary.records, 'record')}."]
    if summary.imported:
        captures, batches = counted(summary.imported.total(), "capture"), counted(summary.batches, "batch", "es")
        lines.append(f"Imported {captures} in {batches}, with {counted(summary.versions, 'new version')} of pages:")
        lines += [f"{count:>9,}  {result}" for result, count in summary.imported.most_common()]
    else:
        lines.append("Imported nothing.")
    if summary.left_out:
        lines.append(f"Left out {counted(summary.left_out.total(), 'capture')}:")
        for reason, count in summary.left_out.most_common():
            example = "" if reason in (PURGED, KNOWN) else f", such as {summary.examples[reason]}"
            lines.append(f"{count:>9,}  {_EXPLAINED.get(reason, reason)}{example}")
    if summary.skipped:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in summary.skipped.most_common())
        lines.append(f"Skipped {counted(summary.skipped.total(), 'record')} of other types: {kinds}.")
    return lines


def _damage(summary: ImportSummary) -> list[str]:
    if not summary.damaged:
        return []
    more = [f"  and {summary.damaged - len(summary.faults):,} more"] * (summary.damaged > len(summary.faults))
    return [
        f"{counted(summary.damaged, 'damaged record')} could not be read:",
        *(f"  {each}" for each in summary.faults),
        *more,
    ]


def _why_nothing(summary: ImportSummary, definition: Definition) -> list[str]:
    if summary.imported or summary.left_out.keys() & {KNOWN, OLDER, PURGED}:
        return []
    if summary.left_out:
        return [f"No capture in these files could go into {definition.name}. The reasons are listed above."]
    return [] if summary.damaged else ["These files hold no response or revisit record, so there is nothing to import."]
