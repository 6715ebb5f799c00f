"""The speed, the politeness and the memory of rendering, on real docsify, Vue and Swagger UI sites, beside two peers.

python benchmarks/rendering.py WORK install
python benchmarks/rendering.py WORK compare [--only CRAWLER] [--pages N] [--tabs N] [CASE ...]
python benchmarks/rendering.py WORK memory [--pages N]
python benchmarks/rendering.py WORK serve [--pages N]

Only `install` has a network. The others need Linux, and run where only loopback exists. Each crawl's lake or texts, its
output and the servers' log stay in WORK/runs/CASE/CRAWLER until it is run again.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click
import psutil
from app_web import MARKER, NETWORK, PACKAGES, READY, BenchmarkSite, serving
from side_by_side import BIN, PEER_SCRIPTS, emptied, install_peer, isolate, running

from crawlhouse.system.hardware import cores

OURS = "crawlhouse"
PEERS = {"crawlee": "crawlee[playwright]==1.11.0", "crawl4ai": "crawl4ai==0.9.5"}
PLAYWRIGHT = "playwright==1.66.1"
LABELS = {OURS: OURS, "crawlee": "Crawlee", "crawl4ai": "Crawl4AI, given the URLs"}
CASES = {"apps": (150, 1.0, 0), "mixed": (500, 0.1, 0), "polite": (25, 1.0, 1)}  # pages, share of apps, delay

site_pages_option = click.option("--site-pages", default=12, type=click.IntRange(1), help="The pages of one site.")


@click.group()
@click.argument("work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.pass_context
def main(context: click.Context, work: Path) -> None:
    context.obj = work
    if context.invoked_subcommand == "install":
        return
    if not (work / "node_modules").is_dir():
        raise click.ClickException(f"The apps are not in {work}. Run `install` first.")
    isolate()


@main.command()
@click.pass_obj
def install(work: Path) -> None:
    """Install the apps from npm, and each peer into an environment of its own."""
    work.mkdir(parents=True, exist_ok=True)
    # Swagger UI has an install script that reports each installation.
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
    subprocess.run(["npm", "install", "--prefix", work, "--save-exact", *quiet, *PACKAGES], check=True)
    for name, requirement in PEERS.items():
        if not install_peer(work / name, requirement, PLAYWRIGHT):
            click.echo(f"{requirement} does not install, and is left out.")


@main.command()
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--only", multiple=True, type=click.Choice(list(LABELS)), help="Run this crawler. May be repeated.")
@click.option("--pages", type=click.IntRange(1), help="The pages in all, in place of each case's own number.")
@site_pages_option
@click.option("--tabs", default=2 * cores(), help="The pages that a peer has open at once.")
@click.option("--shards", type=click.IntRange(1), help="Our `batch.shards`.")
@click.pass_obj
def compare(
    work: Path,
    cases: tuple[str, ...],
    only: tuple[str, ...],
    pages: int | None,
    site_pages: int,
    tabs: int,
    shards: int | None,
) -> None:
    """Crawl the same sites with each crawler. The rate counts the pages found, from its start to its exit."""
    click.echo("| Case | Crawler | Pages found | Stored twice | Stored without a marker | Seconds ", nl=False)
    click.echo("| First to last request, s | Pages a second | Requests | Breaches of the delay |\n" + "|---" * 10 + "|")
    for case, name in itertools.product(cases or CASES, only or LABELS):
        if name != OURS and not (work / name).is_dir():
            click.echo(f"| {case} | {LABELS[name]} | not installed |")
            continue
        usual_pages, share, delay = CASES[case]
        total, folder = pages or usual_pages, emptied(work / "runs" / case / name)
        apps = max(1, round(total * share))
        with serving(work / "node_modules", apps, total - apps, site_pages, delay) as sites:
            if name == OURS:
                command = _prepare_ours(folder, sites, delay, shards=shards)
            else:
                command = _prepare_peer(folder, sites, delay, work / name, tabs)
            start = time.monotonic()
            with running(command, folder) as process:
                process.wait()
            seconds = time.monotonic() - start
        _write_requests(folder, sites)
        if process.returncode:
            click.echo(f"| {case} | {LABELS[name]} | failed: see {folder / 'output.log'} |")
            continue
        found, twice, empty = _count(_our_texts(folder) if name == OURS else _peer_texts(folder))
        starts = [request.began for site in sites for request in site.server.log]
        crawling = max(starts, default=0) - min(starts, default=0)
        breaches = sum(site.breaches(delay) for site in sites) if delay else "no delay"
        click.echo(f"| {case} | {LABELS[name]} | {found} of {total} | {twice} | {empty} | {seconds:.1f} ", nl=False)
        click.echo(f"| {crawling:.1f} | {found / seconds:.2f} | {len(starts)} | {breaches} |")


@main.command()
@click.option("--pages", default=1000, type=click.IntRange(1))
@site_pages_option
@click.pass_obj
def memory(work: Path, pages: int, site_pages: int) -> None:
    """Measure the peak of the summed PSS of one shard, its parsers, its driver and its browser, in one long slice."""
    folder, shard_peak, run_peak = emptied(work / "runs/memory" / OURS), 0, 0
    with serving(work / "node_modules", pages, 0, site_pages, 0) as sites:
        command = _prepare_ours(folder, sites, 0, shards=1, duration="10h")
        with running(command, folder) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    shard = _pss(process.children(recursive=True))  # the command itself only plans and publishes
                    shard_peak, run_peak = max(shard_peak, shard), max(run_peak, shard + _pss([process]))
                time.sleep(0.25)
    _write_requests(folder, sites)
    if process.returncode:
        raise click.ClickException(f"The crawl failed: see {folder / 'output.log'}")
    found, twice, _ = _count(_our_texts(folder))
    click.echo("| Pages found | Stored twice | The shard, MB | With the command, MB |\n|---|---|---|---|")
    click.echo(f"| {found:,} of {pages:,} | {twice} | {shard_peak / 1e6:.0f} | {run_peak / 1e6:.0f} |")


@main.command()
@click.option("--pages", default=25, type=click.IntRange(1))
@site_pages_option
@click.pass_obj
def serve(work: Path, pages: int, site_pages: int) -> None:
    """Only serve the apps, until Ctrl-C, and print the command that crawls them."""
    folder = emptied(work / "runs/serve" / OURS)
    with serving(work / "node_modules", pages, 0, site_pages, 0) as sites, suppress(KeyboardInterrupt):
        for site in sites:
            click.echo(f"{site.kind}: {site.urls[0]}")
        enter = ["nsenter", "-t", os.getpid(), "-n"]
        click.echo(" ".join(map(str, [*enter, *_prepare_ours(folder, sites, 0)])))
        signal.pause()


def _prepare_ours(folder: Path, sites: list[BenchmarkSite], delay: float, **batch: object) -> list[str | Path]:
    definition = {
        "name": "apps",
        "seeds": [site.urls[0] for site in sites],
        "render": {"when": "auto"},
        "politeness": {"delay": delay} if delay else {"delay": 0, "delay_factor": 0},
        "batch": batch,
    }
    (folder / "apps.yaml").write_text(json.dumps(definition))
    browser = ["--browser", _browser(), "--browser-sandbox", "false"]  # the peers have no sandbox either
    return [BIN / OURS, "run", folder / "apps.yaml", "--lake", folder / "lake", "--allow-networks", NETWORK, *browser]


def _prepare_peer(folder: Path, sites: list[BenchmarkSite], delay: float, venv: Path, tabs: int) -> list[str | Path]:
    job = {
        "seeds": [site.urls[0] for site in sites],
        "hash_routed": [site.urls[0] for site in sites if site.kind == "docsify"],
        # The hosts take turns, so that a delay at one does not hold up every tab.
        "urls": [url for urls in itertools.zip_longest(*(site.urls for site in sites)) for url in urls if url],
        "ready": READY,
        "delay": delay,
        "tabs": tabs,
        "browser": _browser(),
    }
    (folder / "job.json").write_text(json.dumps(job))
    return [venv / "bin/python", PEER_SCRIPTS / f"with_{venv.name}.py"]


def _browser() -> str:
    if not (path := shutil.which("chromium-headless-shell")):
        raise click.ClickException("`chromium-headless-shell` is not on the PATH.")
    return path


def _our_texts(folder: Path) -> list[str]:
    query = [BIN / OURS, "sql", "SELECT text FROM pages", "--format", "json", "--lake", folder / "lake"]
    return [row["text"] or "" for row in json.loads(subprocess.check_output(query))]


def _peer_texts(folder: Path) -> list[str]:
    return [text for _url, text in json.loads((folder / "texts.json").read_text())]


def _count(texts: list[str]) -> tuple[int, int, int]:
    """The pages whose marker was stored, the further copies of them, and the stored pages that have no marker."""
    markers = [set(MARKER.findall(text)) for text in texts]
    copies = Counter(itertools.chain.from_iterable(markers))
    return len(copies), copies.total() - len(copies), markers.count(set())


def _write_requests(folder: Path, sites: list[BenchmarkSite]) -> None:
    rows = (
        (each.began, each.ended, site.kind, site.server.url(each.path)) for site in sites for each in site.server.log
    )
    (folder / "requests.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def _pss(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


if __name__ == "__main__":
    main()
