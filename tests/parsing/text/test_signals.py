from collections import Counter
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.parsing.document import read_document
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.text.signals import measure_text
from crawlhouse.tables import DocumentRow

WORDS = [f"{first}{second}ing" for first in "bcdfghjklm" for second in "aeiouyrlwh"]
LINES = [f"The {' '.join(WORDS[n : n + 10])} and so." for n in range(0, 100, 10)]
PROSE = "\n\n".join(LINES)


def measured(text, language):
    measure_text(row := DocumentRow(text=text, language=language))
    return row


@pytest.mark.parametrize(
    ("text", "failures"),
    [
        (PROSE, []),
        ("\n".join(f"### {line}\n```\n| --- |\n```" for line in LINES), []),
        ("The cat and their dog.", ["word_count"]),
        (PROSE.replace("ing", "ing" * 5), ["mean_word_length"]),
        (PROSE.replace(" b", " #b").replace(" c", " #c"), ["symbol_word_ratio"]),
        ("\n".join(f"  - {line}" for line in LINES), ["bullet_line_share"]),
        (PROSE.replace("so.", "so…", 4), ["ellipsis_line_share"]),
        (PROSE + " ".join(f" {n}.50" for n in range(40)), ["alphabetic_word_share"]),
        (" ".join(WORDS), ["stop_words"]),
        ("\n".join(LINES * 2), ["duplicate_line_share"]),
        (PROSE + " cheap pills" * 30, ["top_2gram_share", "top_3gram_share", "top_4gram_share"]),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else "",
)
def test_a_text_fails_just_the_rules_that_it_breaks(text, failures):
    assert measured(text, "en").gopher_failures == failures


def test_english_rules_are_for_english_only():
    chinese = "".join(chr(0x4E00 + n) + "。" * (n % 10 == 9) for n in range(100))
    assert measured(chinese, "zh").gopher_failures == []
    assert measured(chinese, "en").gopher_failures == ["mean_word_length", "stop_words"]


def test_keyword_stuffing_shows_in_the_top_word():
    signals = measured("The the the the “Casino”, casino! CASINO — and 100 100", "en")
    assert (signals.top_word, signals.top_word_share) == ("casino", 0.3)


@pytest.mark.parametrize("text", [None, "", " \n", "--- ```"])
def test_no_words_give_no_signals(text):
    assert measured(text, "en") == DocumentRow(text=text, language="en")


@given(st.lists(st.sampled_from(["a", "bb", "ccc", "dddd"]), min_size=1, max_size=40))
def test_the_top_ngram_shares_are_those_of_plain_counting(words):
    signals = measured(" ".join(words), None)
    for n in (2, 3, 4):
        counts = Counter(zip(*(words[start:] for start in range(n)), strict=False))
        times, length = max(((times, len("".join(gram))) for gram, times in counts.items()), default=(0, 0))
        expected = min(1, times * length / len("".join(words))) if times > 1 else 0
        assert getattr(signals, f"top_{n}gram_share") == pytest.approx(expected)


@given(st.text())
def test_every_share_lies_between_0_and_1(text):
    signals = asdict(measured(text, "en"))
    assert all(0 <= value <= 1 for name, value in signals.items() if name.endswith("_share") and value is not None)


def test_links_are_counted_on_the_whole_page():
    hrefs = ["/a", "//www.example.org/", "HTTP://Spam.test/1", "http://b.spam.test:80", "//other.test", "#top", "tel:1"]
    footer = "".join(f'<a href="{href}">two words</a>' for href in hrefs)
    body = f"<p>One two three four five six.</p><script>unseen words</script><footer>{footer}</footer>".encode()
    for text, expected in ((True, (5, 3, 2, 0.5)), (False, (None,) * 4)):
        row = read_document("http://example.org/", body, "text/html", ReadOptions(text=text))
        assert (row.link_count, row.outside_links, row.outside_sites, row.anchor_word_share) == expected
