"""Identifies a text's language."""

from collections.abc import Callable
from functools import cache

from crawlhouse.system.sandbox_child import loading

_MIN_GUESSABLE = 60  # bytes, so that a character of Chinese counts for more than a letter
_SAMPLE_LENGTH = 300
_DECLARED_CONFIDENCE = 0.5


def identify_language(text: str, declared: str | None) -> tuple[str | None, float]:
    """An ISO 639-1 code, and a confidence from 0 to 1. The declared language is used only for a short text."""
    sample = _sample_of(text)
    if declared and len(sample.encode()) < _MIN_GUESSABLE:
        return declared, _DECLARED_CONFIDENCE
    if not any(map(str.isalpha, sample)):
        return None, 0.0
    language, confidence = _load_classifier()(sample)
    return language, min(confidence, 1.0)


def _sample_of(text: str) -> str:
    """Three samples from across a long text, so that a foreign abstract or a listing of code doesn't decide."""
    if len(text) <= 3 * _SAMPLE_LENGTH:
        return text
    starts = ((len(text) - _SAMPLE_LENGTH) * sixths // 6 for sixths in (0, 2, 4))
    return " ".join(text[start : start + _SAMPLE_LENGTH] for start in starts)


@cache
def _load_classifier() -> Callable[[str], tuple[str, float]]:
    with loading():
        from crawlhouse.parsing.text.language_model import load_identifier

        identifier = load_identifier()
    classify: Callable[[str], tuple[str, float]] = identifier.classify
    return classify
