"""The options and look-ups that several commands share."""

from __future__ import annotations

import functools
import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

import click

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment, variable
from crawlhouse.errors import UserError
from crawlhouse.lake.head import stored_definition
from crawlhouse.lake.lake import Crawl, Lake


def with_deployment(command: Callable[..., None]) -> Callable[..., None]:
    """Adds a flag for each deployment setting, and passes them on as `deployment`."""

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in Deployment.model_fields}
        deployment = Deployment.from_environment(**flags)
        with _exported(variable("duckdb_memory"), deployment.duckdb_memory):
            command(deployment=deployment, **arguments)

    for name, setting in reversed(Deployment.model_fields.items()):
        default = f"; default: {setting.default}" if setting.default else ""
        text = f"{setting.description}  [{variable(name)}{default}]"
        click.option(f"--{name.replace('_', '-')}", help=text)(wrapped)
    return wrapped


@contextmanager
def _exported(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


def author() -> str:
    """The user name that the crawl's log records as the author of an action."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"


def saved_definitions(deployment: Deployment) -> dict[str, Definition]:
    """The deployment's definitions that have no fault, by their names."""
    from crawlhouse.config.loading import list_definitions

    return {each.name: each for each in list_definitions(deployment.crawls) if isinstance(each, Definition)}


def last_definition(crawl: Crawl) -> Definition | None:
    """The definition that the crawl's last batch used."""
    stored = crawl.log.read().definition
    return stored_definition(stored) if stored else None


def existing_lake(deployment: Deployment) -> Lake:
    lake = Lake(deployment.lake)
    if not lake.exists():
        raise UserError(
            f"There is no lake at {lake.location}. Name one with --lake, or make one with `crawlhouse run`."
        )
    return lake


def existing_crawl(deployment: Deployment, given: str) -> Crawl:
    """A crawl in the lake, given by its name or its definition's path."""
    lake = existing_lake(deployment)
    names = [crawl.name for crawl in lake.crawls()]
    if given not in names and (given.endswith((".yaml", ".yml")) or "/" in given):
        from crawlhouse.config.loading import load_definition

        given = load_definition(given).name
    if given not in names:
        hint = "".join(f" Did you mean {name}?" for name in get_close_matches(given, names, 1))
        raise UserError(f"The lake {lake.location} has no crawl called {given}.{hint}")
    return lake.crawl(given)
