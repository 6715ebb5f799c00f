"""Loads py3langid's model. It is unpacked once per machine and memory-mapped, so all processes share it."""

from __future__ import annotations

import tempfile
from collections import Counter
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from crawlhouse.system.hardware import cache_folder

_PARTS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


class _Identifier(LanguageIdentifier):
    """Gives the library's own scores, in two thirds of the time."""

    def __init__(self, ptc: Any, pc: Any, classes: Any, moves: Any, output: Any, rows: Any) -> None:
        self._moves, self._output, self._starts = moves, output, rows.astype(np.intp) * 256
        super().__init__(ptc, pc, classes.tolist(), moves, output, norm_probs=True, tk_row=rows.tolist())

    def _raw_score(self, text: bytes) -> Any:
        """The automaton's state depends on only the last few bytes. So all bytes take a step at once, until none moves.

        Byte by byte, as the library does it, each step waits for a read from a table of 40 MB.
        """
        letters, states = np.frombuffer(text, np.uint8), np.zeros(len(text) + 1, self._moves.dtype)
        while ((moved := self._moves.take(self._starts.take(states[:-1]) + letters)) != states[1:]).any():
            states[1:] = moved
        features = self._output.take(moved)
        visits = Counter(features[features >= 0].tolist())
        return self._sparse_score(visits, self.nb_ptc) if visits else super()._raw_score(b"")


def load_identifier() -> Any:
    folder = cache_folder() / f"py3langid-{version('py3langid')}"
    with suppress(OSError, ValueError):
        return _Identifier(*(np.asarray(np.load(folder / f"{part}.npy", "r")) for part in _PARTS))
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([label for label in identifier.labels if len(label) == 2])  # those of ISO 639-1
    with suppress(OSError):  # another process was first, or there is nowhere to keep it
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            for part in _PARTS:
                values = np.ascontiguousarray(getattr(identifier, part))
                np.save(draft / part, values.astype(np.float32) if values.dtype == np.float16 else values)
            draft.rename(folder)
    return identifier
