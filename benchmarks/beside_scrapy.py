"""Pages a second beside Scrapy with trafilatura, on sites that are made from a folder of real pages.

python benchmarks/beside_scrapy.py WORK install
python benchmarks/beside_scrapy.py WORK compare FOLDER [--pages N] [--no-text] [--only CRAWLER]

FOLDER holds .html or .html.gz files in UTF-8. Only `install` has a network. `compare` needs Linux, and runs where only
loopback exists. Each crawler's results and output stay in WORK/runs/CRAWLER until it is run again.
"""

from __future__ import annotations

import gzip
import json
import os
import re
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import click
from side_by_side import BIN, PEER_SCRIPTS, emptied, install_peer, isolate, running

import crawlhouse
from crawlhouse.system.hardware import cores

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from loopback import NETWORK, Request, Response, Server

SCRAPY = "scrapy==2.19.0"
SITE_PAGES = 60
PATHS = ["/", *(f"/story/{n}" for n in range(1, SITE_PAGES))]

_HREF = re.compile(rb"""(<a\b[^>]*?\shref\s*=\s*)(?:"[^"]*"|'[^']*'|[^\s>]*)""", re.I)
# These tags would send a crawler to the page's true site, or turn it away.
_STEERING = re.compile(rb"<(?:area|base|frame|iframe|link)\b[^>]*>|<meta\b[^>]*(?:refresh|robots)[^>]*>", re.I)

Command = list[str | Path]


@click.group()
@click.argument("work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.pass_context
def main(context: click.Context, work: Path) -> None:
    context.obj = work


@main.command()
@click.pass_obj
def install(work: Path) -> None:
    """Install Scrapy into an environment of its own, with the trafilatura that we use."""
    if not install_peer(work / "scrapy", SCRAPY, f"trafilatura=={version('trafilatura')}"):
        raise click.ClickException(f"{SCRAPY} does not install.")


@main.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--pages", default=6000, type=click.IntRange(SITE_PAGES), help=f"In all, at {SITE_PAGES} a site.")
@click.option("--text/--no-text", default=True, help="Without text, both store only the links.")
@click.option("--only", type=click.Choice(["crawlhouse", "scrapy"]))
@click.pass_obj
def compare(work: Path, folder: Path, pages: int, text: bool, only: str | None) -> None:
    """Crawl the same sites with each crawler, from its start to its exit."""
    if only != "crawlhouse" and not (work / "scrapy").is_dir():
        raise click.ClickException(f"Scrapy is not in {work}. Run `install` first.")
    isolate()
    templates = _templates(folder)
    seeds = [Server(_routes(site, templates)).url() for site in range(pages // SITE_PAGES)]
    crawlers = {"crawlhouse": (_our_commands, _our_texts), "scrapy": (_peer_commands, _peer_texts)}
    rates = []
    click.echo("| Crawler | Pages stored | Seconds | Pages a second | CPU ms a page |\n|---|---|---|---|---|")
    for name in [only] if only else crawlers:
        (commands, texts), run = crawlers[name], emptied(work / "runs" / name)
        seconds, cpu_seconds = _timed(commands(work, run, seeds, text), run)
        if not (stored := sum(1 for found in texts(run) if found or not text)):
            raise click.ClickException(f"No page was stored: see {run / 'output.log'}")
        rates.append(stored / seconds)
        click.echo(f"| {name} | {stored:,} of {len(seeds) * SITE_PAGES:,} | {seconds:.1f} ", nl=False)
        click.echo(f"| {rates[-1]:.0f} | {1000 * cpu_seconds / stored:.1f} |")
    if not only:
        click.echo(f"\nThe ratio is {rates[0] / rates[1]:.2f}.")


def _templates(folder: Path) -> list[bytes]:
    """The folder's pages, with one link in five to an outside site, and the others to `PATHS`."""

    def relinked(anchor: re.Match[bytes]) -> bytes:
        draw = zlib.crc32(b"%d%b" % (anchor.start(), anchor[0]))
        target = PATHS[draw // 5 % SITE_PAGES] if draw % 5 else f"http://outside{draw % 1000}.example/{draw}"
        return b'%b"%b"' % (anchor[1], target.encode())

    bodies = [file.read_bytes() for file in sorted(folder.rglob("*.html"))]
    bodies += [gzip.decompress(file.read_bytes()) for file in sorted(folder.rglob("*.html.gz"))]
    if not bodies:
        raise click.ClickException(f"{folder} has no .html or .html.gz file.")
    return [_HREF.sub(relinked, _STEERING.sub(b"", body)) for body in bodies]


def _routes(site: int, templates: list[bytes]) -> dict[str, Callable[[Request], Response]]:
    """Each paragraph names its page, so that no two pages have the same text."""

    def page(request: Request) -> Response:
        number = site * SITE_PAGES + PATHS.index(request.path)
        return Response(templates[number % len(templates)].replace(b"</p>", b" See story %d.</p>" % number))

    return dict.fromkeys(PATHS, page)


def _timed(commands: list[Command], folder: Path) -> tuple[float, float]:
    """Runs the commands at once. Returns the seconds until the last has ended, and the CPU seconds of them all."""
    start, before = time.monotonic(), os.times()
    with ExitStack() as stack:
        processes = [stack.enter_context(running(command, folder)) for command in commands]
        if any([process.wait() for process in processes]):  # noqa: C419
            raise click.ClickException(f"The crawl failed: see {folder / 'output.log'}")
    after = os.times()
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return time.monotonic() - start, cpu_seconds


def _our_commands(_work: Path, run: Path, seeds: list[str], text: bool) -> list[Command]:
    settings = {"name": "news", "seeds": seeds, "politeness": {"delay": 0, "delay_factor": 0}}
    (run / "news.yaml").write_text(json.dumps(settings | {"extract": {"text": text}}))
    return [[BIN / "crawlhouse", "run", run / "news.yaml", "--lake", run / "lake", "--allow-networks", NETWORK]]


def _our_texts(run: Path) -> list[str | None]:
    with crawlhouse.connect(run / "lake") as db:
        return [text for (text,) in db.execute("SELECT text FROM pages").fetchall()]


def _peer_commands(work: Path, run: Path, seeds: list[str], text: bool) -> list[Command]:
    """Scrapy uses one core, so it gets a process for each, with a share of the sites."""
    jobs = [run / f"{n}.json" for n in range(min(cores(), len(seeds)))]
    for n, job in enumerate(jobs):
        job.write_text(json.dumps({"seeds": seeds[n :: len(jobs)], "text": text}))
    return [[work / "scrapy/bin/python", PEER_SCRIPTS / "with_scrapy.py", job] for job in jobs]


def _peer_texts(run: Path) -> list[str | None]:
    lines = (line for file in run.glob("*.jsonl") for line in file.read_bytes().splitlines())
    rows = {row["url"]: row for row in map(json.loads, lines)}  # it asks for a seed again when a page links to it
    return [row.get("text") for row in rows.values()]


if __name__ == "__main__":
    main()
