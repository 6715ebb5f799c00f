"""The `crawlhouse` command. A subcommand's module is imported only when it is needed."""

from __future__ import annotations

import io
import sys
from pkgutil import resolve_name

import click

from crawlhouse.cli.output import printable
from crawlhouse.errors import CrawlhouseError, UserError

COMMANDS = {
    "run": "run:run",
    "start": "control:start",
    "pause": "control:pause",
    "resume": "control:resume",
    "stop": "control:stop",
    "revisit": "revisit:revisit",
    "reextract": "revisit:reextract",
    "batch": "batch:batch",
    "sql": "query:sql",
    "export": "export:export",
    "report": "report:report",
    "why": "inspect:why",
    "status": "inspect:status",
    "seeds": "seeds:seeds",
    "preview": "preview:preview",
    "maintain": "maintain:maintain",
    "purge": "maintain:purge",
    "up": "airflow:up",
    "demo": "airflow:demo",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"crawlhouse.cli.{COMMANDS[cmd_name]}") if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CrawlhouseError, OSError) as error:
            click.echo(f"Error: {printable(str(error), lines=True)}", err=True)
            ctx.exit(2 if isinstance(error, UserError) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="crawlhouse")
def main() -> None:
    """A polite, recurring web crawler whose output is a Parquet lake."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
