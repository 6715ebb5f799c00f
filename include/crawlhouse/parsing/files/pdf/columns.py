"""Puts columns of prose in reading order where a page draws them row by row, or the later one first.

Every other page keeps the order in which it is drawn, which is nearly always its author's. So does every table.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from crawlhouse.parsing.files.pdf.layer import BROKEN_WORD, TextRun
from crawlhouse.parsing.files.pdf.lines import Line, cells_of

_MIN_LINES = 3
_MIN_WIDTH = 7  # in ems
_MAX_GUTTERS = 8
_MAX_STEP_DOWN, _MAX_STEP_UP = 3.2, 1.5  # in ems. A longer step leaves the columns, say for a footer.
_CODE = re.compile(r"[=_<>{}#\\|]|//|::|\w\(|/\w+/")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def in_reading_order(lines: list[Line]) -> list[Line]:
    for x in _column_starts(lines):
        bands = [_untangled(band, x) for band in _bands(lines, x)]
        for number, (first, second) in enumerate(pairwise(bands)):
            if first is bands[number] and _is_drawn_too_early(first, second, x):
                bands[number : number + 2] = second, first
        lines = [line for band in bands for line in band]
    return lines


def _left(line: Line) -> float:
    return min(line[0].left, line[-1].left)


def _right(line: Line) -> float:
    return max(line[0].right, line[-1].right)


def _text(line: Line) -> str:
    return "".join([run.before + run.text for run in line]).strip()


def _column_starts(lines: list[Line]) -> list[float]:
    """Places just within a gutter: left of where several lines start, or right of where right-to-left lines end."""
    cells = [
        cell for line in lines for cell in cells_of(line) if _right(cell) - _left(cell) > _MIN_WIDTH * cell[0].size
    ]
    if not cells:
        return []
    margin = min(map(_right, cells))
    starts = Counter(round(_left(cell)) - 2 for cell in cells if _left(cell) > margin and not _is_backwards(cell))
    margin = max(map(_left, cells))
    starts.update(round(_right(cell)) + 8 for cell in cells if _right(cell) < margin and _is_backwards(cell))
    return sorted(x for x, count in starts.most_common(_MAX_GUTTERS) if count >= _MIN_LINES - 1)


def _is_backwards(line: Line) -> bool:
    return _RIGHT_TO_LEFT.search(line[0].text) is not None


def _bands(lines: list[Line], x: float) -> Iterator[list[Line]]:
    """Stretches of lines that follow each other down the page and leave `x` free. Any other line is a band alone."""
    band: list[Line] = []
    for line in lines:
        crosses = _left(line) < x < _right(line) and any(_left(cell) < x < _right(cell) for cell in cells_of(line))
        if band and (crosses or not _follows(band[-1][0], line[0])):
            yield band
            band = []
        if crosses:
            yield [line]
        else:
            band.append(line)
    if band:
        yield band


def _follows(above: TextRun, below: TextRun) -> bool:
    step, size = above.baseline - below.baseline, max(above.size, below.size)
    return above.direction == below.direction and -_MAX_STEP_UP * size < step < _MAX_STEP_DOWN * size


def _untangled(band: list[Line], x: float) -> list[Line]:
    if len(band) < _MIN_LINES:
        return band
    left = [part for line in band if (part := [run for run in line if run.left < x])]
    right = [part for line in band if (part := [run for run in line if run.left >= x])]
    sides = [run.left < x for line in band for run in line]
    crossings = sum(one != other for one, other in pairwise(sides))
    if not _MIN_LINES - 1 <= min(len(left), len(right)) <= crossings:  # the two were not drawn by turns
        return band
    beside_left = [max(cells_of(line), key=_left) for line in left]
    beside_right = [min(cells_of(line), key=_left) for line in right]
    if not (_is_prose(beside_left) and _is_prose(beside_right)):
        return band
    return right + left if _is_backwards(beside_left[0]) else left + right


def _is_drawn_too_early(first: list[Line], second: list[Line], x: float) -> bool:
    if (
        min(len(first), len(second)) < _MIN_LINES
        or abs(first[0][0].baseline - second[0][0].baseline) > 2 * first[0][0].size
    ):
        return False
    right, left = (second, first) if _is_backwards(first[0]) else (first, second)
    is_swapped = all(_left(line) > x for line in right) and all(_right(line) < x for line in left)
    return is_swapped and _is_prose(first) and _is_prose(second)


def _is_prose(column: list[Line]) -> bool:
    """Whether its lines are wrapped sentences. A table's cells are short, ragged, numbers, or each begun anew."""
    texts, size = [_text(line) or " " for line in column], median(line[0].size for line in column)
    widths = [_right(line) - _left(line) for line in column]
    width = sorted(widths)[len(widths) * 9 // 10]
    words = "".join(texts)
    is_wordy = sum(map(str.isalpha, words)) > 0.6 * len(words) and len(_CODE.findall(words)) < 0.02 * len(words)
    if width < _MIN_WIDTH * size or not is_wordy:
        return False
    is_spaced = median(text.count(" ") for text in texts) >= 2
    if not is_spaced and not any(char >= "\u0e00" for char in texts[0].replace(BROKEN_WORD, "")):
        return False
    # A line is full if the next one's first word would hardly have fitted.
    full = [
        own * (1 + len(below.partition(" ")[0]) / len(above)) > 0.85 * width
        for own, (above, below) in zip(widths, pairwise(texts), strict=False)
    ]
    wrapped = sum(
        is_full and not (below[0].isupper() or below[0].isdigit()) and not above.endswith((".", "。", ";"))
        for is_full, (above, below) in zip(full, pairwise(texts), strict=True)
    )
    openings = {text[:4] for text in texts}
    return sum(full) >= 0.6 * len(full) and wrapped >= 0.25 * len(full) and len(openings) > 0.4 * min(len(texts), 20)
