"""Holds back the changes that come from a host's own trouble, and flags the host. Most batches skip most of it."""

from __future__ import annotations

from crawlhouse.lake.batch import BatchContext
from crawlhouse.lake.engine import Engine

SICK_PAGES = 3
NOTICE_RETRY_AFTER = 6 * 3600
MAX_DIVERSION = 30 * 86400


def hold_back(engine: Engine, batch: BatchContext) -> None:
    """Gives the view held_back, and undoes the `verdicts` on those pages."""
    engine.run("stages/merge/redirecting")
    if batch.open.kind in ("purge", "import") or not batch.definition.quality.hold_sick_hosts:
        return
    engine.run("stages/merge/redirect_places", min_pages=SICK_PAGES)
    if engine.count("redirect_places"):
        engine.run("stages/merge/diversions", min_pages=SICK_PAGES, now=batch.open.opened_at, max_age=MAX_DIVERSION)
    if engine.count("verdicts WHERE len(newly_emptied) > 0"):
        engine.run("stages/merge/field_collapses", min_pages=SICK_PAGES)
    if engine.count("verdicts WHERE was_live AND change IS NOT NULL") or engine.count("troubled_hosts"):
        engine.run("stages/merge/notices", min_pages=SICK_PAGES)
    if engine.count("held_back"):
        engine.run("stages/merge/undo_held_back", retry_after=NOTICE_RETRY_AFTER)


def flag_hosts(engine: Engine, batch: BatchContext) -> None:
    """Gives reported_hosts."""
    troubles = ("held_back", "diversions", "troubled_hosts", "staged_hosts WHERE sick IS NOT NULL OR len(notices) > 0")
    if any(map(engine.count, troubles)):
        engine.run("stages/merge/flag_hosts", is_import=batch.open.kind == "import")
    else:
        engine.db.execute("CREATE VIEW reported_hosts AS FROM staged_hosts")
