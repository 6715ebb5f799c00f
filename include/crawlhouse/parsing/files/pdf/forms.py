"""Puts the values of a filled form beside their labels."""

import re
from bisect import bisect_left
from collections import defaultdict

from crawlhouse.parsing.files.pdf.layer import Box, Layer, TextRun
from crawlhouse.parsing.files.pdf.lines import Line, cells_of

_ROW = 14.0  # in points: the height of a field's first line
_NEIGHBOURS = 12  # so many lines are tried as a value's label
_MAX_LABEL = 50
_BLANK = re.compile(r"___|\.{5}|……")


def with_flattened_values(lines: list[Line], layer: Layer) -> list[Line]:
    """A form that was flattened or stamped draws all its labels, and then its values as ordinary text."""
    labels: dict[int, int] = {}  # by height
    label_of: dict[int, int] = {}
    for number, line in enumerate(lines):
        height = round(line[0].baseline)
        level = (labels[height - rise] for rise in range(-3, 6) if height - rise in labels)
        if (label := next(level, None)) is not None and lines[label][0].left < line[0].left:
            label_of[number] = label
        elif (
            not label_of and any(_is_label(run) for run in line) and sum(len(run.text) for run in line) < 4 * _MAX_LABEL
        ):
            labels[height] = number
    if len(label_of) < 0.6 * (len(lines) - min(label_of, default=0)):  # it is another column, and no list of values
        return lines
    for number, label in label_of.items():
        for value in cells_of(lines[number]):
            text = "".join([run.before + run.text for run in value]).strip()
            lines[label] = _inserted(lines[label], TextRun(text, " ", value[0].left, value[-1].right, 0, 0), layer)
    return [line for number, line in enumerate(lines) if number not in label_of]


def _is_label(run: TextRun) -> bool:
    return (run.text.endswith((":", "：")) and len(run.text) <= _MAX_LABEL) or _BLANK.search(run.text) is not None


def with_values(lines: list[Line], values: list[tuple[Box, str]], layer: Layer) -> list[Line]:
    """Each value goes into the line that it stands in, or else under the text above it."""
    by_height = sorted(range(len(lines)), key=lambda number: lines[number][0].baseline)
    heights = [lines[number][0].baseline for number in by_height]
    under: dict[int, Line] = defaultdict(list)
    for box, value in sorted(values, key=lambda value: (-round(value[0].top / 4), value[0].left)):
        run = TextRun(value, " ", box.left, box.right, box.bottom, _ROW)
        first = bisect_left(heights, max(box.bottom - 4, box.top - 2 * _ROW))
        near = by_height[first : first + _NEIGHBOURS]
        if beside := [number for number in near if lines[number][0].baseline < box.top - 3]:
            height = max(box.bottom, box.top - _ROW) + 3  # where its own text stands
            number = min(beside, key=lambda n: _distance(lines[n], box) + 3 * abs(lines[n][0].baseline - height))
            lines[number] = _inserted(lines[number], run, layer)
        elif near:
            number = min(near, key=lambda n: _distance(lines[n], box) / 4 + lines[n][0].baseline)
            if len(lines[number]) > 1 and lines[number][0].baseline < box.top + _ROW:
                lines[number] = _inserted(lines[number], run, layer, is_under=True)  # a row of labels over their boxes
            else:
                under[number].append(run)
        else:
            under[-1].append(run)
    return [*_rows(under[-1]), *(row for number, line in enumerate(lines) for row in (line, *_rows(under[number])))]


def _distance(line: Line, box: Box) -> float:
    return max(line[0].left - box.right, box.left - line[-1].right, 0)


def _inserted(line: Line, value: TextRun, layer: Layer, is_under: bool = False) -> Line:
    x = (value.left + value.right) / 2
    pieces: Line = []
    for run in line:  # one run may hold two labels and the blank between them
        inside = range(run.start + 1, run.end) if run.left < x < run.right and not is_under else ()
        later = (
            i
            for i in inside
            if layer.extent(i)[0] > x and not layer.chars[i - 1].isalnum() and layer.chars[i] not in "_."
        )
        pieces += layer.split(run, [place] if (place := next(later, None)) else [])
    place = next((number for number, run in enumerate(pieces) if run.left > x), len(pieces))
    neighbour = pieces[max(place - 1, 0)]
    value.baseline, value.size = neighbour.baseline, neighbour.size
    if place < len(pieces):
        pieces[place].before = " "
    return [*pieces[:place], value, *pieces[place:]]


def _rows(values: Line) -> list[Line]:
    rows: list[Line] = []
    for value in values:
        if rows and abs(rows[-1][0].baseline - value.baseline) < _ROW / 2:
            value.baseline = rows[-1][0].baseline
            rows[-1].append(value)
        else:
            rows.append([value])
    return rows
