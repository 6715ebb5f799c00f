"""The commands that start Airflow: `up` and `demo`."""

import math
import shlex
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import click

from crawlhouse.cli.options import with_deployment
from crawlhouse.cli.output import print_table
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.lake.lake import Lake

DEMO_QUERY = "SELECT url, title, language, word_count, duplicate_kind FROM pages ORDER BY url"


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    show_default=True,
    help="The port of Airflow's UI. 0 picks a free one.",
)
@click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    default=".airflow",
    show_default=True,
    help="The folder for Airflow's database, logs and secrets.",
)
@with_deployment
def up(deployment: Deployment, port: int, home: Path) -> None:
    """Start a local Airflow, with DAGs for each crawl.

    It listens on 127.0.0.1 only, prints its address and login, and runs until Ctrl-C.
    """
    from crawlhouse.config.loading import list_definitions
    from crawlhouse.orchestration.local.launcher import local_airflow

    if not list_definitions(deployment.crawls):
        click.echo(
            f"{deployment.crawls} has no crawl definitions yet. Add one, or name a folder with --crawls.", err=True
        )
    click.echo("Starting Airflow...", err=True)
    with suppress(KeyboardInterrupt), _signals_as_ctrl_c(), local_airflow(deployment, home, port) as airflow:
        click.echo(
            f"Airflow is at {airflow.address}\n"
            f"  user      {airflow.username}\n"
            f"  password  {airflow.password}\n"
            f"  crawls    {deployment.crawls}\n"
            f"  lake      {deployment.lake}\n"
            "A new crawl's DAG is paused until you trigger it or switch it on. Ctrl-C stops Airflow."
        )
        airflow.wait_for("Ctrl-C", lambda: False, timeout=math.inf)
    click.echo("Airflow has stopped.", err=True)


@click.command()
@click.argument("url", required=False)
@with_deployment
def demo(deployment: Deployment, url: str | None) -> None:
    """Run a small crawl in Airflow, and show its pages.

    It crawls three built-in sites on loopback, or a few pages of URL. The demo has its own Airflow, crawl and lake in
    ./.demo, and replaces them each time.
    """
    from crawlhouse.orchestration.demo.crawl import crawl_demo

    for name in ("lake", "crawls"):
        if click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise UserError(f"The demo keeps to ./.demo and takes no --{name}. `crawlhouse up` and `run` do.")
    with _signals_as_ctrl_c():
        lake = crawl_demo(deployment, Path(".demo").absolute(), url, say=partial(click.echo, err=True))
    _show_pages(lake)


def _show_pages(lake: Lake) -> None:
    from crawlhouse.lake.views import open_views

    with open_views(lake) as views:
        pages = views.db.sql(DEMO_QUERY)
        if not (rows := pages.fetchall()):
            urls = views.db.sql("SELECT url, state, reason FROM urls ORDER BY url LIMIT 10")
            print_table(urls.columns, urls.fetchall(), err=True)
            raise CrawlhouseError("The crawl found no pages. The table above says why.")
        click.echo(f"\n{DEMO_QUERY}\n")
        print_table(pages.columns, rows)
    program = "crawlhouse" if shutil.which("crawlhouse") else sys.argv[0]  # `make demo` leaves .venv off the PATH
    another = [program, "sql", "--lake", lake.location, "SELECT url, state, reason FROM urls"]
    click.echo(f"\nTry another query:\n  {shlex.join(another)}")


@contextmanager
def _signals_as_ctrl_c() -> Iterator[None]:
    """Airflow's processes get no signal from the terminal, so any signal that ends us must stop them first."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        for number in numbers:  # make passes a signal on, and the second must not cut the stopping short
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
