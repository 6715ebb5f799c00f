"""Reads the one number in a text such as `$1,299.50` or `1.299,50 €`. Babel judges its separators."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from functools import cache

from babel import Locale
from babel.numbers import NumberFormatError, get_decimal_symbol, get_group_symbol, parse_decimal

MAX_LENGTH = 1000

# Between them these locales have every way to place points and commas.
_CONVENTIONS = ("en", "en_IN", "de")
_SAME_MARKS = str.maketrans("٫٬，．–’ʼ\xa0\u202f\u2009", ".',.-''   ")
_NUMBER = re.compile(
    r"(?:[0-9]{1,3}(?:[ '][0-9]{3})+(?![0-9])|(?<![\w.,])[.,][0-9]+|[0-9]+)"
    r"(?:[.,][0-9]+)*(?P<exponent>[eE][-+]?[0-9]{1,3}\b)?"
)
_POWER_OF_A_UNIT = re.compile(r"(?<=[0-9 /])(?:[mck]?m|ft|in)[23]\b")
_EURO_AS_A_COMMA = re.compile(r"(?<=[0-9])€(?=[0-9]{2}(?![0-9.,€]))")  # 19€99
_MINUS = re.compile(r"(?:− ?|(?<![\w.,-])-)(?:[A-Z]{0,3}[^\w\s-] ?|[A-Z]{3} ?)?$")
_TRAILING_MINUS = re.compile(r"[-−](?! ?\w)")
_ACCOUNTANTS_MINUS = re.compile(r"\([^\w()]*[0-9][0-9.,' ]*[^\w()]*\)")
_SCALE = re.compile(
    r"(?:[kKMB]|rb|jt)\b|\s?(?:[¼-¾⅐-⅞万萬億亿千만억]|(?i:bn|mn|mio|mrd|mdr?|mld|mln|[mt]kr|tsd|tys|mil|bin|juta|ribu|cr"
    r"|thousands?|[mb]il[lijyh]+[oóõãa][a-z]+|trillions?|lakhs?|crores?|triệu|tỷ|тыс\w*|млн|млрд|милли[оа]\w+)\b)"
)
_SCALE_OF_A_PRICE = re.compile(r" ?[kKmMT]\b")
_CURRENCY_NAME = re.compile(r"(?<![A-Za-z])(?:[A-Z]{3}|[Kk]r|zł|Kč|Ft|lei|TL|Rp|Rs|[Ee]uros?|руб)(?![A-Za-z])")


def parse_number(text: str, locale: Locale | None, *, is_stated: bool = False) -> Decimal | None:
    """None if there is no number, several that differ, a scale as in `1.2k`, or a separator that could mean either.

    `locale` settles `1,299`. Unless it `is_stated` by the user, it never makes the three digits a fraction, as shops
    often write their prices in another way than their language does.
    """
    if len(text) > MAX_LENGTH:
        return None
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text.translate(_SAME_MARKS))
    is_price = names_a_currency(text)
    text = _EURO_AS_A_COMMA.sub(",", _POWER_OF_A_UNIT.sub(" ", text))
    if _ACCOUNTANTS_MINUS.fullmatch(text) and (is_price or re.search(r"[.,][0-9]{2}\b", text)):
        return None  # or it is only an aside
    numbers = set()
    for match in _NUMBER.finditer(text):
        before, after = text[: match.start()], text[match.end() :]
        if _is_scaled(after, locale) or (is_price and _SCALE_OF_A_PRICE.match(after)):
            return None
        readings = _readings(match)
        if len(readings) > 1:  # only a separator that is followed by three digits has two
            readings = _settled(readings, match[0][-4], locale, is_stated=is_stated, is_price=is_price)
        if not readings:
            return None
        has_cents = re.search(r"[.,][0-9]{2}$", match[0])
        is_negative = _MINUS.search(before) or (has_cents and _TRAILING_MINUS.match(after))
        numbers.add(-readings.pop() if is_negative else readings.pop())
    return numbers.pop() if len(numbers) == 1 else None


def names_a_currency(text: str) -> bool:
    return any(unicodedata.category(each) == "Sc" for each in text) or _CURRENCY_NAME.search(text) is not None


def _readings(match: re.Match[str]) -> set[Decimal]:
    if match["exponent"]:
        is_plain = re.fullmatch(r"[0-9]*\.?[0-9]+", match[0].removesuffix(match["exponent"]))
        return {Decimal(match[0])} if is_plain else set()
    token, readings = re.sub("[ ']", "", match[0]), set()
    for convention in _CONVENTIONS:
        with suppress(NumberFormatError):
            readings.add(parse_decimal(token, convention, strict=True))
    return readings


def _settled(
    readings: set[Decimal], separator: str, locale: Locale | None, *, is_stated: bool, is_price: bool
) -> set[Decimal]:
    if locale is None:
        return set()
    if separator == get_decimal_symbol(locale):
        return {min(readings)} if is_stated else set()
    return {max(readings)} if is_price or separator == get_group_symbol(locale) else set()


def _is_scaled(after: str, locale: Locale | None) -> bool:
    word = re.match(r" ?([^\d\s.,]+)", after)
    return bool(_SCALE.match(after) or (locale and word and word[1].lower() in _scale_words(locale)))


@cache
def _scale_words(locale: Locale) -> frozenset[str]:
    """A language's words for thousands and millions. Those of one letter are also units, as in `5 m`."""
    lengths = locale.compact_decimal_formats.values()
    patterns = (pattern for length in lengths for plural in length.values() for pattern in plural.values())
    words = (word.strip("'.").lower() for pattern in patterns for word in pattern.suffix[0].split())
    return frozenset(word for word in words if len(word) > 1)
