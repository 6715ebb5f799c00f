"""Mends RTF files. An RTF writer repeats a style's settings wherever it uses the style, so styles need no look-up."""

import re
from dataclasses import replace

from crawlhouse.parsing.files.office.fields import symbol_field
from crawlhouse.parsing.files.office.marks import END, Look, checkbox
from crawlhouse.parsing.text.symbols import symbol, table_for

_TOKEN = re.compile(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:\\'[\da-fA-F]{2}|\\[\\{}~_-]|[^\\{}])++)|\\?.", re.DOTALL)
_CHARACTER = re.compile(rb"\\'(..)|\\(.)|[^\r\n]", re.DOTALL)
_FONT = re.compile(rb"\\f(\d{1,9})(?:\\[a-z]+-?\d* ?|\{[^{}]*\}|\s){0,20}+([^\\{};]{1,50})")
_NAMED_SIGNS = {b"emdash", b"endash", b"lquote", b"rquote", b"ldblquote", b"rdblquote", b"bullet", b"tab", b"line"}
_NOT_TEXT = {b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"objdata", b"listtable", b"listtext", b"pntext"}
_NOT_TEXT |= {b"fldinst", b"bkmkstart", b"bkmkend", b"mmath", b"sp", b"themedata", b"datastore", b"pn"}
_MIN_POSITION = 4  # in half points
_MAX_FALLBACK = 8
_MAX_INSTRUCTION = 5000
_INSTRUCTION_WORD = re.compile(rb"(?<!\\)\\[a-zA-Z]+-?\d* ?|[{}\r\n]")
_CHOICE = re.compile(rb"\\ffl ([^{}]*)")


def mend_rtf(body: bytes) -> bytes:
    return _Mender(body).mended()


class _Mender:
    def __init__(self, body: bytes) -> None:
        self._body = body
        self._fonts: dict[int, str] = {}
        self._out: list[bytes] = []
        self._look, self._is_deleted = Look(), False
        self._fallback, self._to_skip = 1, 0  # how many characters follow a \u for old readers, and are yet to come

    def mended(self) -> bytes:
        body, position = self._body, 0
        outer: list[tuple[Look, bool, int]] = []
        copied_from: tuple[int, int, bytes] | None = None  # the depth, start and name of a group that is not text
        fields: list[tuple[int, int, bytes]] = []  # the depth and start in the output of each, and what it shows
        while token := _TOKEN.match(body, position):
            position, word, whole = token.end(), token[1], token[0]
            if word == b"bin":
                position += max(int(token[2] or 0), 0)
                whole = body[token.start() : position]
            if whole == b"{":
                outer.append((self._look, self._is_deleted, self._fallback))
            elif whole == b"}" and outer:
                if copied_from and copied_from[0] == len(outer):
                    if copied_from[2] == b"fonttbl":
                        found = _FONT.findall(body, copied_from[1], position)
                        self._fonts = {int(number): name.decode("latin-1") for number, name in found}
                    elif copied_from[2] == b"fldinst" and fields:
                        fields[-1] = (
                            *fields[-1][:2],
                            self._shown_by(body[copied_from[1] : position][:_MAX_INSTRUCTION]),
                        )
                    copied_from = None
                if fields and fields[-1][0] == len(outer):
                    _, start, shown = fields.pop()
                    if shown:
                        self._out[start:] = [shown]
                self._look, self._is_deleted, self._fallback = outer.pop()
                self._to_skip = 0
            elif copied_from:
                pass
            elif word in _NOT_TEXT:
                copied_from = len(outer), position, word
            elif word == b"field":
                fields.append((len(outer), len(self._out), b""))
            elif word:
                whole = self._word(word, int(token[2]) if token[2] else None, whole)
            elif token[3]:
                whole = self._text(whole)
            self._out.append(whole)
        return b"".join(self._out)

    def _word(self, word: bytes, value: int | None, whole: bytes) -> bytes:
        look = self._look
        match word:
            case b"plain":
                self._look, self._is_deleted = Look(), False
            case b"super" | b"sub" | b"nosupersub":
                self._look = replace(look, rise=0 if value == 0 else {b"super": 1, b"sub": -1}.get(word, 0))
            case b"up" | b"dn" if value is None or value == 0 or value >= _MIN_POSITION:
                self._look = replace(look, rise=0 if value == 0 else 1 if word == b"up" else -1)
            case b"v":
                self._look = replace(look, is_hidden=value != 0)
            case b"deleted":
                self._is_deleted = value != 0
            case b"f":
                self._look = replace(look, font=self._fonts.get(value or 0, ""))
            case b"footnote":
                self._look = Look(is_hidden=look.is_hidden)
            case b"uc":
                self._fallback = min(max(value or 0, 0), _MAX_FALLBACK)
            case b"u" if value is not None:
                self._to_skip = self._fallback
                if (table := table_for(look.font)) and value % 0x10000 in table:
                    return self._marked(_escaped(table[value % 0x10000]))
                whole = b"\\uc0\\u%d\\uc%d " % (value, self._fallback)  # what follows it is left out
                if 0xD800 <= value % 0x10000 < 0xE000 and not (look.is_hidden or self._is_deleted):
                    return whole  # a mark must not part a pair of surrogates
                return self._marked(whole)
            case _ if word in _NAMED_SIGNS:
                return self._marked(whole)
        return whole

    def _text(self, text: bytes) -> bytes:
        while self._to_skip and (character := _CHARACTER.search(text)):
            text, self._to_skip = text[character.end() :], self._to_skip - 1
        if not text.strip(b"\r\n"):
            return text
        if table_for(font := self._look.font):
            codes = (int(found[1], 16) if found[1] else found[0][-1] for found in _CHARACTER.finditer(text))
            text = _escaped("".join(symbol(font, code) for code in codes))
        return self._marked(text)

    def _marked(self, text: bytes) -> bytes:
        if self._look.is_hidden or self._is_deleted:
            return b"{}"  # it ends the control word before it, as the text did
        return _escaped(opening) + text + _escaped(END) if (opening := self._look.opening) else text

    def _shown_by(self, instruction: bytes) -> bytes:
        """What a field shows, if it is one that stores no result."""
        state = dict(re.findall(rb"\\(ffres|ffdefres)(\d{1,3})", instruction))
        chosen = int(state.get(b"ffres", 25))
        chosen = int(state.get(b"ffdefres", 0)) if chosen == 25 else chosen  # 25 stands for the default
        if b"FORMCHECKBOX" in instruction and state:
            return self._marked(_escaped(checkbox(chosen == 1)))
        if b"FORMDROPDOWN" in instruction:
            return self._marked(b" " + b"".join(_CHOICE.findall(instruction)[chosen:][:1]))
        sign = symbol_field(_INSTRUCTION_WORD.sub(b"", instruction).decode("latin-1"))
        return self._marked(_escaped(sign)) if sign else b""


def _escaped(text: str) -> bytes:
    units = memoryview(text.encode("utf-16")[2:]).cast("h")
    return b"{\\uc0" + b"".join(b"\\u%d" % unit for unit in units) + b" }"
