"""Gathers runs into lines, and writes a line with its raised, lowered and struck parts marked."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise

from crawlhouse.parsing.files.pdf.drawings import Drawings
from crawlhouse.parsing.files.pdf.layer import BROKEN_WORD, GUTTER, Layer, TextRun

Line = list[TextRun]

_MAX_SCRIPT = 40  # characters
_ONE_TERM = re.compile(r"[-+−±]?[^\W_]+")
_PLAIN_SIGNS = re.compile(r"[®©™℠°′″*∗†‡]+")
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|ère|ème|e|º|ª")


def lines_of(runs: list[TextRun]) -> list[Line]:
    """PDFium's lines, but joined again where it took the step from a raised or lowered part for a line break."""
    lines: list[Line] = []
    for run in runs:
        if lines and not (last := lines[-1][-1]).text.endswith(BROKEN_WORD) and not _starts_anew(last, run):
            if "\n" not in run.before:
                lines[-1].append(run)
                continue
            if _goes_on(lines[-1], run):
                run.before = " " if run.left - last.right > 0.15 * max(run.size, last.size) else ""
                lines[-1].append(run)
                continue
        lines.append([run])
    return lines


def _starts_anew(last: TextRun, run: TextRun) -> bool:
    """PDFium sees no line break where the rows of two columns are half a line out of step."""
    return run.left < last.left - 5 * run.size and run.baseline < last.baseline - 0.3 * run.size


def _goes_on(line: Line, run: TextRun) -> bool:
    last = line[-1]
    size = max(run.size, last.size)
    is_smaller = min(run.size, last.size) <= 0.9 * max(size, *(other.size for other in line[-3:]))
    is_numbered = last.text.isdigit() and abs(run.left - last.right) < 0.1 * size
    if run.direction != last.direction or not (is_smaller or is_numbered):
        return False
    is_stacked = run.size == last.size
    return (
        last.left - size < run.left < last.right + size
        and abs(run.baseline - last.baseline) < (1.1 if is_stacked else 0.7) * size
    )


def cells_of(line: Line) -> list[Line]:
    """The line, cut at its wide gaps."""
    cells = [[line[0]]]
    for before, run in pairwise(line):
        if max(run.left - before.right, before.left - run.right) > GUTTER * min(run.size, before.size):
            cells.append([])
        cells[-1].append(run)
    return cells


def mark_struck(line: Line, layer: Layer, drawings: Drawings) -> Line:
    """A line through the letters strikes them if it ends where they do, as a chart's or a table's line does not."""
    main = max(line, key=lambda run: len(run.text))
    if main.direction != 1:
        return line
    middles: dict[int, float] = {}
    struck: set[int] = set()
    for rule in drawings.rules_between(main.baseline + 0.15 * main.size, main.baseline + 0.45 * main.size):
        if rule.left < line[0].left - main.size or rule.right > line[-1].right + main.size:
            continue
        middles = middles or {i: sum(layer.extent(i)) / 2 for run in line for i in range(run.start, run.end)}
        under = [i for i, x in middles.items() if rule.left < x < rule.right and layer.chars[i].strip()]
        if under and max(middles[under[0]] - rule.left, rule.right - middles[under[-1]]) < 1.3 * main.size:
            struck.update(range(under[0], under[-1] + 1))
    if not struck:
        return line
    pieces = []
    for run in line:
        changes = [i for i in range(run.start + 1, run.end) if (i in struck) != (i - 1 in struck)]
        for piece in layer.split(run, changes):
            # A fraction's bar and the stroke of an arrow are at this height too.
            is_level = abs(piece.baseline - main.baseline) < 0.08 * main.size
            piece.is_struck = piece.start in struck and is_level and any(map(str.isalnum, piece.text))
            pieces.append(piece)
    for before, run in pairwise(pieces):
        run.is_struck |= before.is_struck and run.start in struck
    return pieces


@dataclass(slots=True)
class _Part:
    """Runs in a row that are all raised (`^`), all lowered (`_`), or on the line."""

    shift: str
    runs: list[TextRun]

    @property
    def text(self) -> str:
        return self.runs[0].text + "".join([run.before[:1] + run.text for run in self.runs[1:]])


def write(line: Line, drawings: Drawings) -> str:
    if len(line) == 1 and not line[0].is_struck:
        return line[0].text
    written = ""
    for is_struck, members in groupby(line, lambda run: run.is_struck):
        runs = list(members)
        text = _with_scripts(runs, drawings)
        written += runs[0].before[:1] + (f"~~{text}~~" if is_struck else text)
    return written.strip()


def _with_scripts(runs: list[TextRun], drawings: Drawings) -> str:
    parts = _parts_of(runs)
    written: list[str] = []
    for previous, part, following in zip([None, *parts], parts, [*parts[1:], None], strict=False):
        if previous and previous.shift == "^" and part.shift == "_" and _is_fraction(previous, part, drawings):
            written[-1] = f" {_grouped(previous.text)}/{_grouped(part.text)}"
            continue
        text = _script(part, previous, following) if part.shift else part.text
        is_footnote = previous is parts[0] and previous.shift == "^" and not part.shift
        written.append((" " if is_footnote else _space(previous, part)) + text)
    return "".join(written)


def _space(previous: _Part | None, part: _Part) -> str:
    """PDFium takes the little room round a raised or lowered part for a space."""
    if previous is None:
        return ""
    last, first = previous.runs[-1], part.runs[0]
    is_close = first.left - last.right < 0.17 * max(last.size, first.size)
    return "" if is_close and (part.shift or not first.text[0].isalnum()) else first.before[:1]


def _script(part: _Part, previous: _Part | None, following: _Part | None) -> str:
    text = part.text
    is_ordinal = part.shift == "^" and previous and previous.text[-1:].isdigit() and _ORDINAL.fullmatch(text)
    if is_ordinal or _PLAIN_SIGNS.fullmatch(text):
        return text
    if previous and following and not following.shift and not _space(part, following):
        join = text[-1] + following.text[0]
        if join.isalpha() or join.isdigit():  # nothing else would show where it ends
            return f"{part.shift}({text})"
    return part.shift + _grouped(text)


def _parts_of(runs: list[TextRun]) -> list[_Part]:
    parts: list[_Part] = []
    base = runs[0]
    if len(runs) > 1 and runs[1].left - base.right < runs[1].size and _may_be_footnote(base, runs[1]):
        base = runs[1]
    previous = base
    for run in runs:
        shift = (
            _shift(run, base) if run.baseline != base.baseline and run.left - previous.right < 0.7 * base.size else ""
        )
        if not shift and (run.size > 0.9 * base.size or len(run.text) > 1) and not _is_sunk(run, base):
            base = run
        if parts and parts[-1].shift == shift:
            parts[-1].runs.append(run)
        else:
            parts.append(_Part(shift, [run]))
        previous = run
    return parts


def _may_be_footnote(first: TextRun, second: TextRun) -> bool:
    return first.size < 0.9 * second.size or (first.text.isdigit() and second.text[0].isalpha())


def _shift(run: TextRun, base: TextRun) -> str:
    if run.direction != base.direction or base.size <= 0 or len(run.text) > _MAX_SCRIPT:
        return ""
    rise, ratio, gap = (
        (run.baseline - base.baseline) / base.size,
        run.size / base.size,
        (run.left - base.right) / base.size,
    )
    if 0.4 < ratio <= 0.9:
        if run.text.isupper() and -0.5 < gap < -0.25:  # tucked into its neighbour, as in LaTeX's logo
            return ""
        return "^" if 0.15 < rise < 0.85 else "_" if -0.6 < rise < -0.07 else ""
    if (
        0.9 < ratio < 1.05
        and min(abs(gap), abs(base.left - run.right) / base.size) < 0.1
        and run.text.lstrip("-−").isdigit()
    ):  # moved, but not made smaller
        return "^" if 0.2 < rise < 0.6 else "_" if -0.5 < rise < -0.15 else ""
    return ""


def _is_sunk(run: TextRun, base: TextRun) -> bool:
    """A bracket, a sum or a root hangs from a point off the line, so its place says nothing of its neighbours."""
    return run.baseline != base.baseline and len(run.text) == 1 and not run.text.isalnum()


def _is_fraction(above: _Part, below: _Part, drawings: Drawings) -> bool:
    top, bottom = above.runs[0], below.runs[0]
    return bottom.left < above.runs[-1].right and any(
        rule.left - 1 < top.left < rule.right and rule.left - 1 < bottom.left < rule.right
        for rule in drawings.rules_between(bottom.baseline, top.baseline)
    )


def _grouped(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"
