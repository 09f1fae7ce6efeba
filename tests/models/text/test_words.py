"""The array code that reads words says what a plain reading says."""

import math
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from patentstream_models.columns import kernels
from patentstream_models.columns.ragged import rows_of
from patentstream_models.columns.spans import Spans
from patentstream_models.text import scanning
from patentstream_models.text.scanning import is_word, keys_of, scan, stem
from patentstream_models.text.vocabulary import Vocabulary
from patentstream_models.text.words import Words

WORD = re.compile(r"(?:[^\W\d_]|(?<=[^\W\d_])[\u00ad\u2060](?=[^\W\d_])){2,40}")
PIECES = [
    "pot",
    "Pot",
    "POTS",
    "lid",
    "ies",
    "s",
    "x" * 13,
    "y" * 39,
    *"aéïΣ²? -1_\u00ad\U0001d6fc",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)
batches = st.lists(st.lists(texts, min_size=2, max_size=4), max_size=5)


def stems_of(words):
    return [stem(each) for each in words.spellings(np.arange(len(words))).strings()]


@given(st.lists(texts, max_size=3))
@example(["naïve naéve na?ve é", "ΔΣ İstanbul \ufb01lters cor² 電池"])
@example(["batteries ties glass gas As", "po", "t\u00ad", "s"])
@example([f"{'a' * 41} {'b' * 42} {'c' * 80}d {'é' * 40}\u00ade"])
def test_the_scan_finds_what_the_pattern_finds(passages):
    column = Spans.of(passages)

    key, start, end, sizes = scan(column)

    matches = [list(WORD.finditer(each)) for each in passages]
    spellings = [match[0] for each in matches for match in each]
    assert Spans(column.data, start, end).strings() == spellings
    assert key.tolist() == keys_of(map(stem, spellings)).tolist()
    assert sizes.tolist() == list(map(len, matches))
    before = Spans(column.data, column.start[rows_of(sizes)], start).characters()
    assert before.tolist() == [match.start() for each in matches for match in each]
    assert [is_word(each) for each in passages] == [bool(WORD.fullmatch(each)) for each in passages]


def test_every_letter_of_unicode_is_one_to_the_scan():
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

    sizes = scan(Spans.of(each * 2 for each in characters)).sizes

    assert sizes.tolist() == [each.isalnum() and not each.isdecimal() for each in characters]


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [("Batteries", "battery"), ("ties", "tie"), ("glass", "glass"), ("gas", "gas"), ("ées", "ées")],
)
def test_a_stem_is_the_singular_in_lower_case(spelling, expected):
    assert stem(spelling) == expected


def test_different_words_have_different_keys():
    letters = np.random.default_rng(0).choice(list("abcdefgh"), (200_000, 9))
    many = {"".join(row) for row in letters}

    assert len(set(keys_of(many).tolist())) == len(many)


@given(batches)
def test_each_documents_first_uses_are_found(documents):
    words = Words.read(documents)

    key, first, sizes, of_word = words.distinct

    cells = list(zip(rows_of(words.sizes), stems_of(words), strict=True))
    assert first[of_word].tolist() == [cells.index(cell) for cell in cells]
    assert first.tolist() == sorted(set(first))
    assert key.tolist() == words.key[first].tolist()
    assert rows_of(sizes).tolist() == [cells[at][0] for at in first]


@given(batches, st.integers(0, 60))
@example([["pot", "a lid of potsherds", "lid"]], 12)
def test_the_leading_words_are_those_of_the_cut_passages(documents, characters):
    found = Words.read(documents).leading((1_000_000, characters))

    expected = Words.read([[title, abstract[:characters]] for title, abstract, *_ in documents])
    assert stems_of(found) == stems_of(expected)
    assert found.key.tolist() == expected.key.tolist()
    assert found.passage_sizes.tolist() == expected.passage_sizes.tolist()


@given(batches, st.lists(st.sampled_from([0.0, 1.0, 3.0]), min_size=4, max_size=4))
@example([["pot of lid, pot lids pot", "lid"], ["pot", "pot lid"]], [3.0, 1.0, 1.0, 1.0])
def test_a_bag_holds_each_terms_weight(documents, by_part):
    known, idf = ["pot", "lid"], [1.0, 2.0, 3.0]
    vocabulary = Vocabulary(known, np.array([1]), np.array(idf, np.float32))  # "pot lid"
    words = Words.read(documents)

    bags, origins = vocabulary.bag(words, words.weights(np.array(by_part, np.float32)))

    for row, document in enumerate(documents):
        counts = Counter()
        for text, weight in zip(document, by_part, strict=False):
            terms = [known.index(each) for each in map(stem, WORD.findall(text)) if each in known]
            for term in terms + [2 for pair in pairwise(terms) if pair == (0, 1)]:
                counts[term] += weight
        weights = {term: math.log1p(count) * idf[term] for term, count in counts.items() if count}
        length = math.hypot(*weights.values())
        own = bags.rows(np.array([row]))
        assert dict(zip(own.term, own.weight * length, strict=True)) == pytest.approx(weights)
    spread = origins.spread(bags.weight)
    is_known = np.isin(words.distinct.key, keys_of(known))
    assert spread[is_known].sum() == pytest.approx(bags.weight.sum(), abs=1e-4)


def test_a_change_of_the_joiners_invalidates_the_cached_scan(monkeypatch):
    function, read = scanning._scan.__wrapped__, Path.read_bytes
    before = kernels._fingerprint(function)

    monkeypatch.setattr(
        Path, "read_bytes", lambda path: read(path) + b" " * (path.name == "invisible.py")
    )

    assert kernels._fingerprint(function) != before
