"""The command that shows what a crawl would store and follow for one URL."""

from __future__ import annotations

import json

import click

from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.output import print_table, printable
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import find_definition
from crawlhouse.frontier.following import Decision
from crawlhouse.frontier.visit import Visit
from crawlhouse.lake.state import UrlKind
from crawlhouse.query import preview as previews
from crawlhouse.query.why import in_words, outcome_in_words
from crawlhouse.tables import DocumentRow
from crawlhouse.urls import typed_url

_RECORDS_SHOWN = 100


@click.command()
@click.argument("crawl")
@click.argument("url")
@with_deployment
def preview(deployment: Deployment, crawl: str, url: str) -> None:
    """Fetch one URL, and show its text, records and links.

    This shows what CRAWL would store and which links it would follow. With `extract.markdown`, it shows the
    markdown in place of the text. Nothing is written to the lake.
    """
    definition = find_definition(crawl, deployment.crawls)
    found = previews.preview(definition, deployment, typed_url(url, definition.parameter_rules))
    steps = ([visit.queued.url, visit.status, _outcome_of(visit)] for visit in found.visits)
    print_table(["request", "status", "outcome"], steps)
    last = found.page
    if last.refused_requests:
        click.echo()
        print_table(
            ["refused request", "reason"], ([each.url, in_words(each.reason)] for each in last.refused_requests)
        )
    if found.skip_reason:
        click.echo(f"\nThe crawl itself would not fetch this URL: {in_words(found.skip_reason)}.")
    if (document := found.document) is None:
        click.echo(f"\nNo document would be stored{f': {in_words(last.left_out)}' if last.left_out else ''}.")
    else:
        facts = {
            "title": document.title,
            "headline": document.headline,
            "author": document.author,
            "published": document.published_at,
            "modified": document.modified_at,
            "extractor": document.extractor,
            "format": last.format,
            "language": document.language,
            "words": document.word_count,
            "opt-outs": ", ".join(last.opt_outs),
            "frames, whose text is added": ", ".join(document.frames),
            "JavaScript shell": document.is_shell,
            "rendered": "yes" if document.rendered else (definition.renders or document.is_shell) and "no",
            "chunks": len(document.chunks or ()),
            "error": document.extract_error,
            "records error": document.records_error,
        }
        click.echo("".join(f"\n{name}: {printable(str(value))}" for name, value in facts.items() if value))
        click.echo(f"\n{printable(document.markdown or document.text or '', lines=True)}")
        _show_records(document)
    if found.links:
        click.echo()
        print_table(["link", "followed"], ([url, _in_brief(decision)] for url, decision in found.links))


def _outcome_of(visit: Visit) -> str:
    return outcome_in_words(visit.outcome, visit.error) or visit.error or in_words(visit.reason or visit.outcome)


def _show_records(document: DocumentRow) -> None:
    for name in dict.fromkeys(count.name for count in document.field_counts):
        counts = {count.field: count for count in document.field_counts if count.name == name and count.field}
        records = [json.loads(record.fields) for record in document.records or () if record.name == name]
        click.echo(f"\n{name}: {len(records):,} {'record' if len(records) == 1 else 'records'}")
        if records:
            shown = ([_cell(record.get(field)) for field in counts] for record in records[:_RECORDS_SHOWN])
            print_table(list(map(printable, counts)), shown)
        for field, count in counts.items():
            if count.invalid:
                click.echo(f"{field}: not clearly of the type {count.type} in {count.invalid:,}")
            elif not count.filled:
                click.echo(f"{printable(field)}: not found")


def _cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _in_brief(decision: Decision) -> str:
    if decision.skip_reason:
        return f"no: {decision.skip_reason}"
    return "only checked: scope.check_links" if decision.kind == UrlKind.CHECK_ONLY else "yes"
