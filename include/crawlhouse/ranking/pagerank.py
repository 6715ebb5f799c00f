"""PageRank of any graph in DuckDB, by power iteration over only the nodes that have links out."""

from __future__ import annotations

from crawlhouse.lake.engine import Engine

DAMPING = 0.85
TOLERANCE = 1e-6  # of the mean rank


def solve(engine: Engine) -> None:
    """From the tables `nodes(node, ...)` and `arcs(source, target)`, make the view `ranked`, whose mean is 1."""
    engine.run("ranking/start")
    moved = float("inf")
    while moved > TOLERANCE:  # it shrinks by the damping factor or more, so this takes at most 90 steps
        engine.run("ranking/step", damping=DAMPING)
        (moved,) = engine.db.execute("SELECT coalesce(avg(moved), 0) FROM mass").fetchall()[0]
    engine.run("ranking/finish", damping=DAMPING)
