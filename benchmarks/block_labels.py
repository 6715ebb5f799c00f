"""Works out which of a page's blocks its labelled main content consists of."""

from collections import Counter, defaultdict

import numpy as np
from labelled_pages import words_of

from crawlhouse.parsing.html.content.arrays import sum_alike
from crawlhouse.parsing.html.content.outline import Outline

_RUN = 4


def label_blocks(texts: list[str], main_content: str) -> np.ndarray:
    """For each block, the share of its words that belong to the label."""
    blocks, label = [words_of(text) for text in texts], words_of(main_content)
    shares = _shares_in_runs(blocks, label)
    # A short block need not be in a run of words, if it is a line of the label and is close to other content.
    lines = {tuple(words_of(line)) for line in main_content.split("\n")}
    nearby = np.convolve(shares, [1, 2, 3, 4, 5, 0, 5, 4, 3, 2, 1])[5:-5]
    for number, words in enumerate(blocks):
        if words and tuple(words) in lines and (nearby[number] > 0 or len(words) > 1):
            shares[number] = 1
    _limit_repeats(blocks, label, shares, nearby)
    for number, words in enumerate(blocks[1:-1], 1):  # signs alone, such as a rule of stars, go with their neighbours
        if not words:
            shares[number] = min(shares[number - 1], shares[number + 1])
    return shares


def _shares_in_runs(blocks: list[list[str]], label: list[str]) -> np.ndarray:
    """The share of each block's words that are in a run of four which the label has too."""
    words = [word for block in blocks for word in block]
    runs = set(zip(*(label[start:] for start in range(_RUN)), strict=False))
    covered = np.zeros(len(words))
    for start, run in enumerate(zip(*(words[start:] for start in range(_RUN)), strict=False)):
        if run in runs:
            covered[start : start + _RUN] = 1
    sizes = np.array([len(block) for block in blocks])
    return np.bincount(np.repeat(np.arange(len(blocks)), sizes), covered, len(blocks)) / np.maximum(sizes, 1)


def _limit_repeats(blocks: list[list[str]], label: list[str], shares: np.ndarray, nearby: np.ndarray) -> None:
    """A text that the page has more often than the label is content only where most other content surrounds it."""
    places = defaultdict(list)
    for number in np.flatnonzero(shares > 0.5):
        places[tuple(blocks[number])].append(number)
    counts = Counter(label)
    for words, numbers in places.items():
        if len(numbers) > 1:
            ratios = sorted(counts[word] // times for word, times in Counter(words).items())
            allowed = max(1, ratios[len(ratios) // 5])
            shares[sorted(numbers, key=lambda number: -round(nearby[number]))[allowed:]] = 0


def unlabelled_tail(outline: Outline, labels: np.ndarray) -> np.ndarray:
    """The blocks after a label that stops early, as those of long pages do. They must not teach a model to stop too."""
    content = outline.length * labels
    is_alike = (sum_alike(outline.look[outline.holder], content) > content.sum() / 10) & (outline.length > 100)
    last = np.flatnonzero(labels > 0.5).max(initial=0)
    later = np.flatnonzero(is_alike & (outline.positions > last))
    return (outline.positions > last) & (outline.positions <= (later[-1] if len(later) >= 5 else 0))
