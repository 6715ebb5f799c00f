"""docs/commands.md, from the commands' own help."""

import inspect
from collections.abc import Iterable, Iterator

import click

from crawlhouse.cli.main import SECTIONS, main
from crawlhouse.cli.reference.markdown import table
from crawlhouse.config.deployment import Deployment


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "A crawl is given by its name or its definition's path. The [deployment settings](settings.md#the-deployment) "
        "are flags too, such as `--lake`. A mistake of yours ends with exit status 2, and any other failure with 1."
    )
    for title, names in SECTIONS.items():
        yield f"## {title}"
        yield from _commands(main, names, click.Context(main, info_name="crawlhouse"))


def _commands(group: click.Group, names: Iterable[str], parent: click.Context) -> Iterator[str]:
    for name in names:
        command = group.get_command(parent, name)
        if command is None or command.hidden:
            continue
        context = click.Context(command, parent, name)
        yield f"### `{context.command_path}`"
        yield f"```\n{' '.join([context.command_path, *command.collect_usage_pieces(context)])}\n```"
        yield inspect.cleandoc(command.help or "").replace("\b\n", "")
        own = [option for option in command.params if option.name not in Deployment.model_fields]
        records = [
            record for option in own if isinstance(option, click.Option) and (record := option.get_help_record(context))
        ]
        if records:
            yield table(("Option", "Meaning"), ((f"`{flags}`", meaning) for flags, meaning in records))
        if isinstance(command, click.Group):
            yield from _commands(command, command.list_commands(context), context)
