"""Lays out the host graph on a circle, where no label can cover another, with linked hosts side by side."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

RADIUS = 210
_MAX_DOT, _SMALLEST_DOT = 15, 4
_MAX_ARROWS = 70

Links = Mapping[tuple[str, str], int]  # from host, to host


@dataclass(frozen=True, slots=True)
class Dot:
    """Coordinates are from the circle's centre. `label` is where the host's name starts or ends."""

    host: str
    pages: int
    at: complex
    radius: float
    label: complex


@dataclass(frozen=True, slots=True)
class Arrow:
    source: str
    target: str
    links: int
    start: complex
    bend: complex
    end: complex
    weight: float  # from 0 to 1


@dataclass(frozen=True, slots=True)
class HostGraph:
    dots: list[Dot]
    arrows: list[Arrow]
    left_out: int  # arrows too light to draw


def lay_out(pages: Mapping[str, int], links: Links) -> HostGraph:
    order, most_pages = _order_by_links(list(pages), links), max([1, *pages.values()])
    dots = {}
    for host, direction in zip(order, _directions(len(order)), strict=True):
        radius = _SMALLEST_DOT + (_MAX_DOT - _SMALLEST_DOT) * math.sqrt(pages[host] / most_pages)
        label = direction * RADIUS + math.copysign(radius + 7, direction.real) + 14j * direction.imag**5
        dots[host] = Dot(host, pages[host], direction * RADIUS, radius, label)
    drawn, most_links = _heaviest(links), max(links.values(), default=1)
    arrows = [_arrow(dots[source], dots[target], links[source, target], most_links) for source, target in drawn]
    return HostGraph(list(dots.values()), arrows[::-1], len(links) - len(drawn))


def _directions(count: int) -> list[complex]:
    """Down the right side and up the left, evenly spaced in height, as the labels are."""
    right = (count + 1) // 2
    sides = ((1, right), (-1, count - right))
    heights = [(side, side * ((2 * n + 1) / size - 1)) for side, size in sides for n in range(size)]
    return [complex(side * math.sqrt(1 - height**2), height) for side, height in heights]


def _order_by_links(hosts: Sequence[str], links: Links) -> list[str]:
    """Orders the hosts so that each is followed by the one that it has most links with."""
    between, order, left = Counter(links), list(hosts[:1]), list(hosts[1:])
    while left:
        order.append(max(left, key=lambda host: between[order[-1], host] + between[host, order[-1]]))
        left.remove(order[-1])
    return order


def _heaviest(links: Links) -> list[tuple[str, str]]:
    """The heaviest pairs, and each host's own heaviest, so that no linked host seems to stand alone."""
    ranked = sorted(links, key=lambda pair: (-links[pair], pair))
    own = {host: pair for pair in reversed(ranked) for host in pair}
    return [pair for place, pair in enumerate(ranked) if place < _MAX_ARROWS or pair in own.values()]


def _arrow(source: Dot, target: Dot, links: int, most_links: int) -> Arrow:
    # Bent towards the centre, and to one side, so that the arrow back takes another way.
    bend = (source.at + target.at) * 0.27 + (target.at - source.at) * 0.08j
    start, end = (dot.at + (bend - dot.at) / abs(bend - dot.at) * (dot.radius + 3) for dot in (source, target))
    return Arrow(source.host, target.host, links, start, bend, end, math.sqrt(links / most_links))
