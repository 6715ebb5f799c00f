"""The quick ways to what is stored agree with its plain definition, also on text that few pages have."""

import random
import re
import unicodedata

import pytest
import xxhash

from crawlhouse.parsing.document import hash_text
from crawlhouse.parsing.text.minhash import words_of
from crawlhouse.parsing.text.strings import clean, one_line

WHITE_SPACE = [character for character in map(chr, range(0x3001)) if character.isspace()]
PIECES = [
    *WHITE_SPACE,
    *" " * 20,
    *"aZ9_-.'\0\x7f\xad…’ßİǅﬁ²½é\u0301\u0338Я中あ・ก\u0e31한٣😀\u200b\ufeff",
    "word",
    "𠀀",
]


@pytest.fixture(scope="module")
def texts():
    chance = random.Random(1)
    return ["".join(chance.choices(PIECES, k=chance.randrange(12))) for _ in range(5000)]


def test_the_signatures_words_are_runs_of_letters_or_single_characters_of_an_unspaced_script(texts):
    unspaced = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\u0e00-\u0e7f"
    word = re.compile(f"[{unspaced}]|[^\\W{unspaced}]+")
    for text in [*texts, "lone\ud800surrogate"]:
        assert words_of(text) == [found.encode() for found in word.findall(text.casefold())], ascii(text)


def test_the_text_hash_is_of_the_casefolded_nfkc_form_with_single_spaces(texts):
    for text in texts:
        normal = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
        assert hash_text(text) == (xxhash.xxh3_128_hexdigest(normal.encode()) if normal else None), ascii(text)


def test_a_line_has_single_spaces_and_nothing_that_cannot_be_stored(texts):
    for text in texts:
        assert one_line(text, 6) == " ".join(clean(" ".join(text.split())).split())[:6].rstrip(), ascii(text)
