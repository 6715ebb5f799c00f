"""For tests that follow a site's pages from visit to visit."""

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.state_files import attach_state
from harness import Rig

TEXT, METADATA, REEXTRACTED = (("changed", reason) for reason in ("text", "metadata", "reextracted"))


def rebuild(site):
    site.routes = {
        path: f"{body}<!-- again -->" if isinstance(body, str) else body for path, body in site.routes.items()
    }


def events(rig, site, step=Rig.revisit_all):
    """By path, of however many batches the step takes."""
    (last,) = rig.column("SELECT max(batch) FROM batches")
    rows = step(rig).sql("SELECT url, change, reason FROM changes WHERE batch > ? ORDER BY batch", last)
    return {url.removeprefix(site.origin): (change, reason) for url, change, reason in rows}


def history(rig, site, columns):
    with Engine() as engine:
        attach_state(engine, {rig.crawl: rig.crawl.log.read()})
        rows = engine.db.sql(f"SELECT url, {columns} FROM state_history WHERE live").fetchall()
    return {url.removeprefix(site.origin): values for url, *values in rows}


def rig_of(location, site, **settings):
    return Rig(location, [site.url(path) for path in site.routes], scope__sitemaps=False, **settings)
