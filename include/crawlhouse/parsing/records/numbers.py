"""Reads the one number in a text such as `$1,299.50` or `1.299,50 €`. Babel judges its separators."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

from babel import Locale
from babel.numbers import NumberFormatError, get_decimal_symbol, get_group_symbol, parse_decimal

MAX_LENGTH = 1000

# Between them these locales have every way to place points and commas.
_CONVENTIONS = ("en", "en_IN", "de")
_SAME_MARKS = str.maketrans("٫٬，．−–’ʼ\xa0\u202f\u2009", ".',.--''   ")
_NUMBER = re.compile(
    r"(?:[0-9]{1,3}(?:[ '][0-9]{3})+(?![0-9])|(?<![\w.,])[.,][0-9]+|[0-9]+)"
    r"(?:[.,][0-9]+)*(?P<exponent>[eE][-+]?[0-9]{1,3}\b)?"
)
_POWER_OF_A_UNIT = re.compile(r"(?<=[0-9 /])(?:[mck]?m|ft|in)[23]\b")
_MINUS = re.compile(r"(?<![\w.,-])-(?:(?:[A-Z]{1,3})?[^\w\s-]|[A-Z]{3} ?)?$")
_SCALE = re.compile(
    r"[kKMB]\b|\s?(?:[¼-¾⅐-⅞万萬億亿千만억]|(?i:bn|mn|mio|mrd|mln|tsd|mil|thousand|[mb]illi(?:on|ard)\w*|mill[oó]n\w*"
    r"|milh[õã]\w+|milion\w+|trillions?|lakhs?|crores?|тыс|млн|млрд)\b)"
)
_CURRENCY_CODE = re.compile(r"(?<![A-Za-z])(?:[A-Z]{3}|kr|zł|Kč|Ft|lei|Rp|Rs|euros?|Euro)(?![A-Za-z])")


def parse_number(text: str, locale: Locale | None, *, is_stated: bool = False) -> Decimal | None:
    """None if there is no number, several that differ, a scale as in `1.2k`, or a separator that could mean either.

    `locale` settles `1,299`. Unless it `is_stated` by the user, it never makes a price's three digits a fraction.
    """
    if len(text) > MAX_LENGTH:
        return None
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text.translate(_SAME_MARKS))
    text, is_price = _POWER_OF_A_UNIT.sub(" ", text), names_a_currency(text)
    numbers = set()
    for match in _NUMBER.finditer(text):
        if _SCALE.match(text, match.end()) or (is_price and re.match(r"m\b", text[match.end() :])):
            return None
        if (number := _read(match, locale, allows_fraction=is_stated or not is_price)) is None:
            return None
        numbers.add(-number if _MINUS.search(text[: match.start()]) else number)
    return numbers.pop() if len(numbers) == 1 else None


def names_a_currency(text: str) -> bool:
    return any(unicodedata.category(each) == "Sc" for each in text) or _CURRENCY_CODE.search(text) is not None


def _read(match: re.Match[str], locale: Locale | None, *, allows_fraction: bool) -> Decimal | None:
    if match["exponent"]:
        return Decimal(match[0]) if re.fullmatch(r"[0-9]*\.?[0-9]+", match[0][: -len(match["exponent"])]) else None
    token, readings = re.sub("[ ']", "", match[0]), set()
    for convention in _CONVENTIONS:
        with suppress(NumberFormatError):
            readings.add(parse_decimal(token, convention, strict=True))
    if len(readings) < 2:
        return readings.pop() if readings else None
    separator = token[-4]  # only one that is followed by three digits has two readings
    if locale and separator == get_group_symbol(locale):
        return max(readings)
    return min(readings) if locale and separator == get_decimal_symbol(locale) and allows_fraction else None
