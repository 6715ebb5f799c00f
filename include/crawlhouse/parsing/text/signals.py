"""Text quality signals for filtering training data, after the Gopher paper's rules (Rae et al., 2021)."""

from __future__ import annotations

import re
import string
from collections import Counter

from crawlhouse.tables import DocumentRow

_STOP_WORDS = frozenset(("the", "be", "to", "of", "and", "that", "have", "with"))
_FUNCTION_WORDS = """
    the and that have with for are was were but not you your has had his her she its our they their them this these
    those from will would can could been which what when who there than then also into about more all one any may
"""
_NEVER_KEYWORDS = frozenset(_FUNCTION_WORDS.split())
_MIN_KEYWORD = 3
_BULLETS = ("- ", "* ", "•", "‣", "▪", "●", "◦")
_ELLIPSES = ("...", "…")
_MARKDOWN = "`|-: \t\r"  # a line of nothing else is a fence or a table's rule

_ASCII_MARKS = string.punctuation.encode()
_ASCII_LOWER = bytes(range(256)).lower()
_USUAL_MARKS = {"’": ""} | dict.fromkeys("‘“”–—…\xa0", " ")
_OTHER_MARKS = "¡-¿\u2010-\u2bff\u3001-\u303f\uff01-\uff0f\uff1a-\uff20\U0001f000-\U0001faff"
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"  # scripts in which a character stands for a word
_SPECIAL = re.compile(f"[{_OTHER_MARKS}{_UNSPACED}][{_OTHER_MARKS}{_UNSPACED}]*")


def measure_text(row: DocumentRow) -> None:
    """Set the row's signals from its text and language. A text with no words has none."""
    text, language = row.text, row.language
    if not text or not (words := _words_of(text)):
        return
    counts = Counter(words)
    lines = [line.strip() for line in text.split("\n") if line.strip(_MARKDOWN) and not line.isspace()]
    heading_marks = sum(line.count("#", 0, 6) for line in lines if line[0] == "#" and line.lstrip("#")[:1] == " ")
    keyword, letters = _top_word(counts), len("".join(words))

    length = letters / len(words)
    symbols = max(text.count("#") - heading_marks, sum(map(text.count, _ELLIPSES))) / len(words)
    bullets = sum(line.startswith(_BULLETS) for line in lines) / len(lines)
    ellipses = sum(line.endswith(_ELLIPSES) for line in lines) / len(lines)
    alphabetic = 1 - sum(map(str.isnumeric, words)) / len(words)
    stop_words = len(counts.keys() & _STOP_WORDS)
    repeated_lines = 1 - len(set(lines)) / len(lines)
    top_2, top_3, top_4 = _top_ngram_shares(words, letters)
    failed = {
        "word_count": not 50 <= len(words) <= 100_000,
        "mean_word_length": language == "en" and not 3 <= length <= 10,
        "symbol_word_ratio": symbols > 0.1,
        "bullet_line_share": bullets > 0.9,
        "ellipsis_line_share": ellipses > 0.3,
        "alphabetic_word_share": alphabetic < 0.8,
        "stop_words": language == "en" and stop_words < 2,
        "duplicate_line_share": round(repeated_lines, 9) > 0.3,
        "top_2gram_share": top_2 > 0.2,
        "top_3gram_share": top_3 > 0.18,
        "top_4gram_share": top_4 > 0.16,
    }
    row.mean_word_length, row.symbol_word_ratio = length, symbols
    row.bullet_line_share, row.ellipsis_line_share, row.duplicate_line_share = bullets, ellipses, repeated_lines
    row.alphabetic_word_share, row.stop_words = alphabetic, stop_words
    row.top_2gram_share, row.top_3gram_share, row.top_4gram_share = top_2, top_3, top_4
    row.gopher_failures = [rule for rule, fails in failed.items() if fails]
    row.top_word, row.top_word_share = keyword, counts[keyword] / len(words) if keyword else 0.0


def _words_of(text: str) -> list[str]:
    """In lower case, without punctuation. Most English is ASCII but for a few marks, and bytes are far quicker."""
    if not text.isascii():
        for mark, plain in _USUAL_MARKS.items():
            text = text.replace(mark, plain)
    bare = text.encode(errors="ignore").translate(_ASCII_LOWER, _ASCII_MARKS).decode()
    return (bare if bare.isascii() else _SPECIAL.sub(_set_apart, bare.lower())).split()


def _set_apart(match: re.Match[str]) -> str:
    return f" {' '.join(filter(str.isalpha, match[0]))} "


def _top_word(counts: Counter[str]) -> str | None:
    top, most = None, 0
    for word, count in counts.items():
        if count > most and len(word) >= _MIN_KEYWORD and word not in _NEVER_KEYWORDS and not word.isnumeric():
            top, most = word, count
    return top


def _top_ngram_shares(words: list[str], total: int) -> list[float]:
    """For runs of 2, 3 and 4 words: the share of the letters in the commonest one, or 0 if none comes twice."""
    import numpy as np

    hashes = np.fromiter(map(hash, words), np.int64, len(words))
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    grams, letters, shares = hashes, lengths, []
    for n in (2, 3, 4):
        grams, letters = grams[:-1] * 1_000_003 + hashes[n - 1 :], letters[:-1] + lengths[n - 1 :]
        keys = grams << 12 | np.minimum(letters, 4095)  # the key's low bits hold the n-gram's length
        keys.sort()
        repeats = Counter(keys[1:][keys[1:] == keys[:-1]].tolist())
        times, length = max(((again + 1, key & 4095) for key, again in repeats.items()), default=(0, 0))
        shares.append(min(1.0, times * length / total))  # runs can overlap
    return shares
