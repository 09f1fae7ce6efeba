"""Each kernel that reads claims, against the same thing said with Python's strings."""

import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from patentstream_models.claim_type.lexicon import SET_PHRASES
from patentstream_models.claim_type.plain_text import plain_text
from patentstream_models.claim_type.target import split_at_end_marker
from patentstream_models.claim_type.word_lists import NO_WORD, NUMBERS, OTHER_WORD, WordLists
from patentstream_models.columns.spans import Spans


def columns_of(*pieces, most=12):
    return st.lists(st.lists(st.sampled_from(pieces), max_size=most).map("".join), max_size=5)


TEXTS = columns_of("claim", "CLAIM", "cl", "aim", " ", "of", "[", "{", "07", "é", "😀", "x" * 61)
PHRASES = st.lists(st.sampled_from(["claim", "cl", "of ", " ", "[", "é"]), min_size=1).map(tuple)


@given(TEXTS, st.integers(0, 70))
def test_copying_and_cutting(texts, characters):
    heads = Spans.of(texts).head(characters)

    expected = [text[:characters] for text in texts]
    assert heads.strings() == heads.packed().strings() == expected
    assert heads.packed().data.tobytes() == "".join(expected).encode()
    assert heads.is_ascii().tolist() == list(map(str.isascii, expected))


@given(TEXTS)
def test_replacing(texts):
    rows = np.arange(0, len(texts), 2)

    replaced = Spans.of(texts).replaced(rows, ["né"] * len(rows))

    assert replaced.strings() == [text if row % 2 else "né" for row, text in enumerate(texts)]


@given(TEXTS)
def test_equal_strings_and_no_others_share_a_key(texts):
    keys = Spans.of(texts * 2).keys().tolist()

    assert list(map(keys.index, keys)) == list(map(texts.index, texts * 2))


@given(TEXTS, PHRASES)
def test_finding(texts, literals):
    spans = Spans.of(texts)

    before = Spans(spans.data, spans.start, spans.find(*literals))

    pattern = re.compile("|".join(map(re.escape, literals)), re.IGNORECASE)
    assert before.strings() == [pattern.split(text)[0] for text in texts]


@given(TEXTS, PHRASES)
def test_prefixes(texts, phrases):
    spans = Spans.of(texts)

    pattern = "|".join(re.escape(phrase).replace(r"\ ", "(?: |$)") for phrase in phrases)
    expected = [re.sub(f"(?i)^(?:{pattern})", "", text) for text in texts]
    assert spans.without_prefix(phrases).strings() == expected
    assert spans.starts_with(phrases).tolist() == list(
        map(str.__ne__, texts, expected, strict=True)
    )


@given(columns_of("0", "19", "/", ":", "٣"))
def test_leading_numbers(texts):
    numbers, after = Spans.of(texts).leading_number(5)

    digits = [re.match("[0-9]{0,5}", text)[0] for text in texts]
    assert numbers.tolist() == [int(each or -1) for each in digits]
    assert after.strings() == list(map(str.removeprefix, texts, digits, strict=True))


@given(columns_of("Pot", "É", "x", " ", "\n", "\x1c", "\u00a0", "\u2028", "(", ")"), st.booleans())
def test_plain_text_is_lower_case_with_single_spaces(texts, without_asides):
    plain = plain_text(Spans.of(texts), without_asides)

    if without_asides:
        texts = [re.sub(r"\([^()]*\)", " ", text) for text in texts]
    assert plain.strings() == [" ".join(text.lower().split()) for text in texts]


@given(st.lists(st.text(max_size=20), max_size=3))
def test_plain_text_has_only_letters_and_numerals_outside_ascii(texts):
    for text in plain_text(Spans.of(texts)).strings():
        assert all(each.isascii() or each.isalnum() for each in text)


@given(columns_of("method", "pump", "é", " ", " "))
def test_word_lists(texts):
    lists = WordLists(Spans.of(texts))

    words = [text.split() for text in texts]
    numbers = [[NUMBERS.get(word, OTHER_WORD) for word in each] for each in words]
    assert lists.spellings.strings() == [word for each in words for word in each]
    assert lists.first.number.tolist() == [each[0] if each else NO_WORD for each in numbers]
    assert lists.following.number.tolist() == [n for each in numbers for n in [*each, NO_WORD][1:]]
    for place, column in enumerate((lists.last, lists.second_last, lists.third_last), 1):
        assert column.number.tolist() == [([NO_WORD] * 3 + each)[-place] for each in numbers]
    assert [text.split() for text in lists.tail(2).strings()] == [each[-2:] for each in words]
    assert lists.has(frozenset({"pump"})).tolist() == ["pump" in each for each in words]


NAMES = "red", "spring-fed pot", "maker's", "é", "10", "lid,", *SET_PHRASES
MARKERS = "comprising", ": it", "of", "set forth in", "mounted on", "driving a", "and having", ""


@given(st.lists(st.tuples(st.lists(st.sampled_from(NAMES), max_size=5), st.sampled_from(MARKERS))))
def test_a_target_is_the_words_before_its_end_marker(openings):
    names = [" ".join([*words, "kettle"]) for words, _ in openings]
    markers = [marker for _, marker in openings]

    target, rest = split_at_end_marker(Spans.of(map("{} {}".format, names, markers, strict=True)))

    assert target.strings() == [re.sub("10 |,", "", name).replace("-", " ") for name in names]
    assert rest.strings() == markers


@given(columns_of("system", "a", "time of flight", "ed", "1", "é", *" ,.-'_", most=60))
def test_any_plain_text_is_parted_into_words_and_a_rest(texts):
    target, rest = split_at_end_marker(Spans.of(texts))

    for text, words, after in zip(texts, target.strings(), rest.strings(), strict=True):
        assert text.endswith(after)
        assert words == " ".join(words.split())
        assert all(word in text.removesuffix(after) or word == "and" for word in words.split())
