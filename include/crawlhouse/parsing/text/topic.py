"""A topic as weighted terms, and how well a text or a link matches it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import sqrt
from urllib.parse import unquote

Topic = Mapping[str, float]

_TERMS_OF_EXAMPLES = 60
_WORDS_PER_MENTION = 500  # in a longer text, it takes more mentions to count as much
# Chinese and Japanese have no spaces, so each pair of characters stands for a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"(?=([{_UNSPACED}]{{2}}))|([^\\W_{_UNSPACED}]+)")
_ENDING = re.compile(r"(?<=...)(?:ies|ing|ed|es|s|e|y)$")
_STEM_LENGTH = 7
_STOP_WORD = re.compile(
    "a|an|and|for|in|of|on|or|the|to|about|after|again|also|because|been|before|being|between|could|does|each|from|have"
    "|into|many|more|most|only|other|over|should|some|such|than|that|their|them|then|there|these|they|this|those|through"
    "|under|very|were|what|when|where|which|while|will|with|would|your"
)


def topic_of(words: Iterable[str], examples: Iterable[str]) -> dict[str, float]:
    """The words weigh 1 each. An example's terms weigh by frequency, and by length, as long words are rare."""
    weights: Counter[str] = Counter()
    for example in examples:
        counts = Counter(_stem(word) for word in _words(example) if _is_keyword(word))
        most = max(counts.values(), default=1)
        weights.update({term: sqrt(count / most) * len(term) for term, count in counts.items()})
    best = weights.most_common(_TERMS_OF_EXAMPLES)
    given = (word for phrase in words for word in _words(phrase) if not _STOP_WORD.fullmatch(word))
    return {term: weight / best[0][1] for term, weight in best} | dict.fromkeys(map(_stem, given), 1.0)


def relevance(topic: Topic, text: str) -> float:
    """From 0 to 1: the weighted share of the topic's terms that the text mentions often."""
    words = Counter(_words(text))
    mentions: Counter[str] = Counter()
    for word, count in words.items():
        if (term := _stem(word)) in topic:
            mentions[term] += count
    half = max(1, words.total() / _WORDS_PER_MENTION)
    return sum(topic[term] * count / (count + half) for term, count in mentions.items()) / (sum(topic.values()) or 1)


def link_match(topic: Topic, anchor: str, url: str) -> float:
    """From 0 to 1: how well a link matches the topic. Its anchor counts twice as much as its URL."""

    def match(text: str) -> float:
        return min(1, sum(topic.get(term, 0) for term in set(map(_stem, _words(text)))))

    return (2 * match(anchor) + match(unquote(url.partition("//")[2]))) / 3


def _words(text: str) -> list[str]:
    return [pair or word for pair, word in _WORD.findall(text.casefold())]


def _is_keyword(word: str) -> bool:
    return word.isalpha() and (len(word) > 3 or word[0] > "\u3000") and not _STOP_WORD.fullmatch(word)


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:_STEM_LENGTH]
