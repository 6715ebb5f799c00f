"""Loads py3langid's model. It is unpacked once per machine and memory-mapped, so all processes share it."""

from __future__ import annotations

import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from crawlhouse.system.hardware import cache_folder

_PARTS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


def load_identifier() -> Any:
    folder = cache_folder() / f"py3langid-{version('py3langid')}"
    with suppress(OSError, ValueError):
        ptc, pc, classes, moves, output, rows = (np.load(folder / f"{part}.npy", "r") for part in _PARTS)
        arrays = np.asarray(ptc), np.asarray(pc), classes.tolist(), memoryview(moves), memoryview(output)
        return LanguageIdentifier(*arrays, norm_probs=True, tk_row=rows.tolist())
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
