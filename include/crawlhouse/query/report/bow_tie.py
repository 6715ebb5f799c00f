"""The bow-tie of a directed graph, after Broder and others, "Graph structure in the Web" (2000)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csgraph, csr_array


@dataclass(frozen=True, slots=True)
class BowTie:
    """How many nodes each part has. Together they have every node once."""

    core: int = 0  # the largest set in which each node leads to every other
    inward: int = 0  # lead to the core
    outward: int = 0  # are reached from it
    tendrils: int = 0  # are joined to it only against the direction of some link; tubes are among them
    islands: int = 0  # are not joined to it at all


def bow_tie(nodes: int, sources: ArrayLike, targets: ArrayLike) -> BowTie:
    """Nodes are numbered from 0. Of equally large cores the one with the lowest node counts, and a graph with no
    cycle has its node with most links as its core."""
    if not nodes:
        return BowTie()
    graph = csr_array((np.ones(np.size(sources)), (sources, targets)), shape=(nodes, nodes))
    reverse = graph.T.tocsr()
    _, components = csgraph.connected_components(graph, connection="strong")
    sizes = np.bincount(components)[components]
    core = int(sizes.max())
    centre = int(np.argmax(sizes if core > 1 else np.diff(graph.indptr) + np.diff(reverse.indptr)))
    outward, inward = (_reach(each, centre, directed=True) - core for each in (graph, reverse))
    joined = _reach(graph, centre, directed=False)
    return BowTie(core, inward, outward, joined - core - inward - outward, nodes - joined)


def _reach(graph: csr_array, start: int, *, directed: bool) -> int:
    return len(csgraph.breadth_first_order(graph, start, directed=directed, return_predecessors=False))
