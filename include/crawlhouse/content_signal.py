"""Reads Content-Signal, and the IETF's Content-Usage, which come both as headers and as lines of robots.txt."""

import re

_TRAINING = re.compile(r"""(?<![\w-])(?:ai-train|train-ai)\s*=\s*["']?(yes|y|no|n)(?![\w-])""", re.IGNORECASE)


def allows_training(signals: str) -> bool | None:
    """What a list such as `search=yes, ai-train=no` says about training AI; None if nothing. No wins over yes."""
    answers = _TRAINING.findall(signals)
    return all(answer[0] in "yY" for answer in answers) if answers else None
