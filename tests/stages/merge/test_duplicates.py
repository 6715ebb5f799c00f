import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.parsing.document import hash_text
from crawlhouse.parsing.text.minhash import BANDS, signature, similarity
from crawlhouse.stages.merge import duplicates
from crawlhouse.stages.merge.duplicates import NEAR, Candidate, Duplicate, Original, find_duplicates

PINNED = """
    d8e8a1d0b4824c42 074b5fef80578096 348f88a40e484378 2f9b280c8ba99a21 48d1ca9be3417ac2
    7ffe156b2d371ad7 3ce248f7fc26e465 7cc2143715e6ba0a af519f5c15ae7655 83f53f1e54c97aa9
    f60d2c357e4022e3 2e319b6c5551e512 301490d9fdd35dd5 23a1dafbc5d0ae0e
"""


def words(start, stop):
    return " ".join(f"word{n}" for n in range(start, stop))


def page(url, text, **stored):
    return Candidate(url, hash_text(text), signature(text), **stored)


def test_a_signature_never_changes_because_lakes_store_them():
    assert signature(words(0, 600) + " Straße 東京") == [int(band, 16) for band in PINNED.split()]


def test_case_punctuation_and_layout_do_not_count():
    assert signature(words(0, 50)) == signature("# " + words(0, 50).upper().replace(" ", ",\n- "))


def test_a_very_short_text_has_no_signature_and_can_only_be_an_exact_copy():
    assert (signature(words(0, 8)), len(signature(words(0, 9)))) == ([], BANDS)
    pages = [page("a", "Not found"), page("b", "Not there"), page("c", "NOT  FOUND")]
    assert list(find_duplicates(pages)) == [Duplicate("c", "a", "exact")]


@given(st.integers(0, 10**6), st.integers(0, 300))
def test_similarity_estimates_the_share_of_common_shingles(start, shift):
    one, other = signature(words(start, start + 304)), signature(words(start + shift, start + shift + 304))
    assert similarity(one, other) == pytest.approx((300 - shift) / (300 + shift), abs=0.2)


def test_a_light_edit_is_a_near_copy_and_half_a_text_is_none():
    pages = [page("a", words(0, 400)), page("b", words(4, 402)), page("c", words(0, 200))]
    assert list(find_duplicates(pages)) == [Duplicate("b", "a", "near")]


def test_a_stored_original_comes_first_and_is_checked_like_any_candidate():
    stored = [Original("unlike", signature(words(300, 700))), Original("like", signature(words(0, 400)))]
    pages = [page("a", words(2, 400), stored_neighbours=stored), page("b", words(0, 9), stored_original="twin")]
    assert list(find_duplicates(pages)) == [Duplicate("a", "like", "near"), Duplicate("b", "twin", "exact")]


@given(st.lists(st.integers(0, 40), max_size=12))
def test_a_copy_names_an_earlier_original_that_it_is_like(starts):
    pages = [page(str(n), words(start, start + 80)) for n, start in enumerate(starts)]
    copies = {int(copy.url): copy for copy in find_duplicates(pages)}
    for n, copy in copies.items():
        assert (first := int(copy.duplicate_of)) < n
        assert first not in copies
        assert similarity(pages[n].signature, pages[first].signature) >= NEAR
        assert (copy.duplicate_kind == "exact") == (starts[n] == starts[first])
    originals = [start for n, start in enumerate(starts) if n not in copies]
    assert len(originals) == len(set(originals))


def test_pages_that_crowd_the_same_buckets_are_not_all_compared(monkeypatch):
    compared, chance = [], random.Random(0)
    monkeypatch.setattr(duplicates, "similarity", lambda *pair: compared.append(pair) or similarity(*pair))
    pages = [Candidate(str(n), str(n), [1] * 7 + [chance.getrandbits(64) for _ in range(7)]) for n in range(500)]
    assert list(find_duplicates(pages)) == []
    assert len(compared) < len(pages)
