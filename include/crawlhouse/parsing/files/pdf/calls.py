"""The PDFium functions that are called for every character or object, bound so that a call is cheap.

pypdfium2's bindings check each argument and wrap each result, which takes most of a call's time. These check nothing:
pass an `int` for a C int, a `Handle` for a handle, and `byref(...)` for a result.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from pypdfium2 import raw

Handle = ctypes.c_void_p


def handle_of(pointer: Any) -> Handle:
    return ctypes.cast(pointer, Handle)


def _bind(function: Any, result: Any = ctypes.c_int) -> Callable[..., Any]:
    bound = ctypes.cast(function, ctypes.PYFUNCTYPE(result))
    bound.argtypes = None  # type: ignore[assignment]
    return bound


char_code = _bind(raw.FPDFText_GetUnicode)
char_object = _bind(raw.FPDFText_GetTextObject, Handle)
char_origin = _bind(raw.FPDFText_GetCharOrigin)
char_cell = _bind(raw.FPDFText_GetLooseCharBox)
char_matrix = _bind(raw.FPDFText_GetMatrix)
char_size = _bind(raw.FPDFText_GetFontSize, ctypes.c_double)
text_font = _bind(raw.FPDFTextObj_GetFont, Handle)
text_mode = _bind(raw.FPDFTextObj_GetTextRenderMode)
fill_colour = _bind(raw.FPDFPageObj_GetFillColor)
count_marks = _bind(raw.FPDFPageObj_CountMarks)
page_object = _bind(raw.FPDFPage_GetObject, Handle)
form_object = _bind(raw.FPDFFormObj_GetObject, Handle)
object_type = _bind(raw.FPDFPageObj_GetType)
object_bounds = _bind(raw.FPDFPageObj_GetBounds)
object_matrix = _bind(raw.FPDFPageObj_GetMatrix)
path_mode = _bind(raw.FPDFPath_GetDrawMode)
