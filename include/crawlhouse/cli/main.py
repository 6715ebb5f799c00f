"""The `crawlhouse` command. A subcommand's module is imported only when it is needed."""

from __future__ import annotations

import ast
import gc
import io
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from pkgutil import resolve_name

import click

from crawlhouse.cli.output import printable
from crawlhouse.errors import CrawlhouseError, UserError

# The commands by job, as the help and docs/commands.md list them. Each is `module:function` in this package.
SECTIONS = {
    "Crawl": {"run": "run:run", "seeds": "seeds:seeds", "preview": "preview:preview"},
    "Keep pages fresh": {"revisit": "revisit:revisit", "reextract": "revisit:reextract", "alerts": "alerts:alerts"},
    "Query the lake": {"sql": "query:sql", "export": "export:export", "report": "report:report"},
    "Exchange with other tools": {
        "sync": "sync:sync",
        "mirror": "mirror:mirror",
        "archive": "archive:archive",
        "import": "importing:import_archives",
    },
    "Inspect a crawl": {"status": "inspect:status", "why": "inspect:why", "body": "page:body", "diff": "page:diff"},
    "Control a crawl": {
        "start": "control:start",
        "pause": "control:pause",
        "resume": "control:resume",
        "stop": "control:stop",
        "batch": "batch:batch",
    },
    "Look after the lake": {"maintain": "maintain:maintain", "purge": "maintain:purge"},
    "Run Airflow": {"up": "airflow:up", "demo": "airflow:demo"},
}
COMMANDS = {name: target for section in SECTIONS.values() for name, target in section.items()}


class CommandGroup(click.Group):
    """Lists each command with its whole first line, which click would cut off at the terminal's width."""

    def sections(self, ctx: click.Context) -> Mapping[str, Iterable[str]]:
        return {"Commands": self.list_commands(ctx)}

    def description(self, ctx: click.Context, name: str) -> str:
        return self.commands[name].help or ""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))  # so that all the sections line up
        for title, names in self.sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl(
                    (name.ljust(width), self.description(ctx, name).partition("\n")[0]) for name in names
                )


class MainGroup(CommandGroup):
    def sections(self, ctx: click.Context) -> Mapping[str, Iterable[str]]:
        return SECTIONS

    def description(self, ctx: click.Context, name: str) -> str:
        """Reads the docstring from the source, since importing every command would take seconds."""
        module, _, function = COMMANDS[name].partition(":")
        tree = ast.parse(Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8"))
        (found,) = (node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == function)
        return ast.get_docstring(found) or ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(f"crawlhouse.cli.{COMMANDS[cmd_name]}") if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CrawlhouseError, OSError) as error:
            click.echo(f"Error: {printable(str(error), lines=True)}", err=True)
            ctx.exit(2 if isinstance(error, UserError) else 1)


def _load(target: str) -> click.Command:
    """What imports make lives until the exit, so the garbage collector is kept from going through it."""
    modules = len(sys.modules)
    gc.disable()
    try:
        command: click.Command = resolve_name(target)
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        gc.enable()
    return command


@click.group(cls=MainGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="crawlhouse")
def main() -> None:
    """A polite, recurring web crawler whose output is a Parquet lake.

    Start with `crawlhouse run URL`. `crawlhouse COMMAND --help` describes a command.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
