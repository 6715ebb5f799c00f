"""Two hashes of a page's visible text, which ignore what changes although the page says the same.

`fingerprint` is stored, so it must never change. `trap_signature` is kept only for a host's last few pages.
"""

import re
import string
from collections.abc import Iterable
from itertools import chain, pairwise
from urllib.parse import unquote, unquote_plus

import xxhash

_CALENDAR_WORDS = """
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
    januar februar märz mai juni juli oktober dezember montag dienstag mittwoch donnerstag freitag samstag sonntag
    janvier février mars avril juin juillet août septembre octobre novembre décembre
    lundi mardi mercredi jeudi vendredi samedi dimanche
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    lunes martes miércoles jueves viernes sábado domingo
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    lunedì martedì mercoledì giovedì venerdì sabato domenica
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
    januari februari maart mei augustus maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
    январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь
    января февраля марта апреля мая июня июля августа сентября октября ноября декабря
    понедельник вторник среда четверг пятница суббота воскресенье
"""
_CALENDAR_MARK = b"\0"  # stands for any of those words
_MARK_OF_WORD = {
    form.encode(): _CALENDAR_MARK for word in _CALENDAR_WORDS.split() for form in (word, word.title(), word.upper())
}
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_TO_LOWER_WORDS = _PUNCTUATION_TO_SPACE.lower()

# Both patterns open with a set of characters, which lets the search skip quickly over prose.
_NUMERIC_DATE = re.compile(
    r"""[0-9](?<![0-9][0-9])(?:
        [0-9]{3}([-/.])[01]?[0-9]\1[0-3]?[0-9](?:T[0-9:.]+Z?)?          # 2031-05-17
      | (?<=[12])[0-9]{3}[-/](?:0[1-9]|1[0-2])                          # 2031-05
      | [0-9]?([-/.])[0-3]?[0-9]\2[0-9]{4} | [0-9]?/[0-3]?[0-9]/[0-9]{2}  # 17.05.2031, 5/17/31
      | (?<=[01])[0-9]/[12][0-9]{3}                                     # 05/2031
      | [0-9]?(?::[0-5][0-9]){1,2}(?:\ ?[AaPp]\.?[Mm]\b)? | [0-9]?\ ?[AaPp][Mm]\b  # 9:30 pm, 9pm
      | [0-9]{0,3}(?:年|月|日|년|월|일)                                   # 2031年
    )(?:(?<![0-9])|(?![0-9]))""".encode(),
    re.VERBOSE,
)
_RUN = re.compile(rb" (?=[\x000-9])(?:(?:\0|[0-9]{1,4}(?:st|nd|rd|th)?) (?:(?:of|de) (?=[\x000-9]))?)+")
_YEAR = re.compile(rb"[12][0-9]{3}")
_CALENDAR_URL = re.compile(r"(?:\b(?:y|yr|year|date|cal)|calendar|archive|events?|agenda)\W+[12]\d{3}", re.IGNORECASE)
_PATH_AND_QUERY = re.compile(r"[^/]*//[^/]*(([^?]*)\??(.*))")
_MIN_GRID_DAYS = 7

_END_OF_A_PAGE = 200  # characters
_TIMINGS_AND_TOKENS = re.compile(r"\b\d+[.,]\d+ ?(?:s|secs?|seconds)\b|\b[\d.,]+ ?(?:ms|queries)\b|\b[0-9a-f-]{16,}\b")
_CACHE_BUSTER = re.compile(r"[?&](?:t|ts|_|r|rand|random|time|cb|nocache|sid)=[^&]*|\?[0-9.]{10,}$")
_PAGE_SIZES = (10, 12, 15, 20, 24, 25, 30, 40, 50, 100)


def fingerprint(undated: bytes) -> int:
    """64 unsigned bits of a page's `undated_words`."""
    return xxhash.xxh3_64_intdigest(undated)


def trap_signature(undated: bytes, own_text: str, images: Iterable[str], url: str) -> int:
    """The same for a spider trap's empty pages, and different for pages with other words, figures or pictures.

    Of the page's `undated_words`, it takes those of its own text, in any order. It leaves out what the URL accounts
    for, and the time that the server says it took.
    """
    text = own_text[:-_END_OF_A_PAGE] + _TIMINGS_AND_TOKENS.sub(" ", own_text[-_END_OF_A_PAGE:])
    counted = set(undated.lower().split())
    counted -= _words_from(url)
    words = text.replace("\xa0", " ").encode(errors="ignore").translate(_TO_LOWER_WORDS).split()
    pictures = ((_CACHE_BUSTER.sub("", each) if "?" in each else each).encode(errors="ignore") for each in images)
    return sum(map(xxhash.xxh3_64_intdigest, chain(filter(counted.__contains__, words), pictures))) % 2**64


def _words_from(url: str) -> set[bytes]:
    """The URL's own words, and the numbers that a pager shows around each of its numbers: `Page 8`, `141 to 160`."""
    path = unquote_plus(url.split("/", 3)[-1]).encode(errors="ignore").lower()
    words = set(path.translate(_PUNCTUATION_TO_SPACE).split())
    for n in map(int, re.findall(rb"(?<![0-9])[0-9]{1,9}(?![0-9])", path)[-3:]):
        counts = (count for size in _PAGE_SIZES for count in (n * size, (n - 1) * size + 1, n + size))
        words.update(b"%d" % number for number in (*range(n - 5, n + 6), *counts))
    return words


def undated_words(text: str, url: str) -> bytes:
    """The words in `text`, leaving out dates, times and mentions of `url`."""
    for url_form in _url_forms(url):
        text = text.replace(url_form, " ")
    undated = _NUMERIC_DATE.sub(b" ", text.replace("\xa0", " ").encode(errors="ignore"))
    words = undated.translate(_PUNCTUATION_TO_SPACE).split()
    marked = b" %b " % b" ".join(map(_MARK_OF_WORD.get, words, words))
    drop_years = bool(_CALENDAR_URL.search(url))
    return _RUN.sub(lambda run: _without_dates(run[0].split(), drop_years), marked)


def _url_forms(url: str) -> list[str]:
    parts = _PATH_AND_QUERY.match(url)
    pieces = (url, *parts.groups()) if parts else (url,)
    forms = dict.fromkeys(form for piece in pieces for form in (piece, unquote(piece), unquote_plus(piece)))
    return [form for form in forms if len(form) > 1 and ("/" in form or "=" in form)]


def _without_dates(run: list[bytes], drop_years: bool) -> bytes:
    """Removes the dates from `run`. Numbers count as dates only beside a calendar word or in a calendar grid."""
    is_dated = _CALENDAR_MARK in run or _is_calendar_grid(run)
    kept = [word for word in run if not (drop_years and _YEAR.fullmatch(word)) and not (is_dated and _is_date(word))]
    return b" ".join([b"", *kept, b""])


def _is_date(word: bytes) -> bool:
    return not word.isdigit() or int(word) <= 31 or len(word) == 4


def _is_calendar_grid(run: list[bytes]) -> bool:
    """Whether the numbers count up, as the days of a week or month do."""
    if len(run) < _MIN_GRID_DAYS:
        return False
    days = [int(word) for word in run if word.isdigit() and int(word) <= 31]
    return sum(after in (before + 1, 1) and after != before for before, after in pairwise(days)) >= _MIN_GRID_DAYS - 1
