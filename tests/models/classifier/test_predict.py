"""What holds for both shipped classifiers."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patentstream_models.classifier.features import read
from patentstream_models.columns.arrays import softmax
from patentstream_models.columns.ragged import rows_of
from patentstream_models.events.filing import Filing
from patentstream_models.features.table import Table
from patentstream_models.repository import store
from tests.models.classifier.answers import answers_of
from tests.support import examples, to_rounding

FILINGS = [Filing(**fields) for fields in examples()]


def classify(classifier, **fields):
    return answers_of(classifier, [Filing(id="a", **fields)])[0]


def text_of(filing, field):
    name, _, index = field.partition(".")
    return filing.claims[int(index)] if index else getattr(filing, name)


def test_the_examples_cover_every_section(classifier):
    answers = answers_of(classifier, FILINGS)

    assert "".join(each.part.section.code for each in answers) == "AAABBBCCCDDEEFFGGHHH"
    assert not any(each.warnings for each in answers)


def test_the_probabilities_of_subclasses_add_up_to_their_sections(classifier):
    logits = (
        classifier.uncalibrated.logits(read(FILINGS[:5]))[:, :-1]
        * classifier.calibration.usual.scale
    )

    answers = answers_of(classifier, FILINGS[:5])

    for answer, chances in zip(answers, softmax(logits), strict=True):
        by_code, section = (
            dict(zip(classifier.subclasses, chances, strict=True)),
            answer.part.section,
        )
        within = sum(chance for code, chance in by_code.items() if code[0] == section.code)
        assert section.probability == pytest.approx(within, abs=2e-4)
        best = sorted(by_code, key=by_code.get, reverse=True)[:5]
        assert [each.code for each in answer.part.subclasses] == best


def test_every_subclass_has_a_label_of_its_own(classifier):
    from patentstream_models.patents.cpc import SUBCLASS_LABELS

    labels = [SUBCLASS_LABELS[code] for code in classifier.subclasses]

    assert len(set(labels)) == len(labels) > 600
    assert answers_of(classifier, FILINGS[17:18])[0].part.subclasses[0].label == (
        "Batteries and fuel cells"
    )


def test_fasts_relevance_adds_up_to_the_score_that_it_explains(shipped):
    fast, words = shipped("fast"), read(FILINGS)

    logits, relevance = (
        fast.uncalibrated.logits(words),
        fast.uncalibrated.relevance(words, fast.contrast),
    )

    bias = store.load("classifier").tensors["head.bias"]
    score = ((logits - bias) * fast.contrast(logits)).sum(1)
    assert np.bincount(rows_of(words.distinct.sizes), relevance) == pytest.approx(score, abs=1e-3)


def test_deleting_words_for_lowers_the_probability_and_words_against_raises_it(classifier):
    abstract = (
        "A golf club has a shaft, a grip and a head. A battery in the grip powers a wireless "
        "sensor, which measures each swing of the club and transmits a packet to a telephone."
    )
    before = classify(classifier, abstract=abstract).part

    def chance_without(words):
        text = abstract
        for word in words:
            text = text.replace(word.text, "42")
        after = classify(classifier, abstract=text).part.subclasses
        return sum(each.probability for each in after if each.code == before.explanation.target)

    assert chance_without(before.explanation.words[:5]) < before.subclasses[0].probability / 2
    assert chance_without(before.explanation.against[:2]) > before.subclasses[0].probability


def test_offsets_count_code_points(classifier):
    title = "İ😀 ß\u0301 LITHIUM Batteries"

    words = classify(classifier, title=title).part.explanation.words

    assert {title[word.start : word.end] for word in words} == {"LITHIUM", "Batteries"}


PHRASES = st.sampled_from(
    ["Valves", "the", "laser", "İ😀", "H2O-based", "PIXEL", "golf", "\n", "é"]
)
TEXTS = st.lists(PHRASES | st.text(max_size=3), max_size=12).map(" ".join)
DRAFTS = st.builds(
    Filing, id=st.just("a"), title=TEXTS, abstract=TEXTS, claims=st.lists(TEXTS, max_size=2)
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(DRAFTS, min_size=1, max_size=4))
def test_words_slice_their_text_and_no_answer_depends_on_the_batch(classifier, filings):
    answers = answers_of(classifier, filings)

    for filing, answer in zip(filings, answers, strict=True):
        if not answer.part:
            assert answer.warnings
            continue
        explanation = answer.part.explanation
        for words, sign in (explanation.words, 1), (explanation.against, -1):
            strengths = [sign * word.relevance for word in words]
            assert strengths == sorted(strengths, reverse=True)
            assert all(each > 0 for each in strengths)
            assert all(text_of(filing, w.field)[w.start : w.end] == w.text for w in words)
    alone, among = (
        each.part and each.part.model_dump()
        for each in (answers_of(classifier, filings[:1])[0], answers[0])
    )
    assert alone == to_rounding(among)


def test_a_word_in_a_claim_is_placed_by_the_claims_index(shipped):
    claims = ["1-200. (canceled)", *[""] * 300, "201. A golf club with a putter head."]

    words = classify(shipped("fast"), title="Device", claims=claims).part.explanation.words

    assert {word.field for word in words if word.text in ("golf", "putter")} == {"claims.301"}


def test_agreement_with_the_office_is_unknown_without_a_code_or_a_class(shipped):
    fast, battery = shipped("fast"), FILINGS[17]
    ranking = fast.predict(Table([battery] * 4 + [Filing(id="blank")])).ranking

    found = fast.agreement(ranking, ["H01M", "H04W", "A99X", "", "H01M"])

    assert found["section"][:3].tolist() == [1, 1, 0]
    for level in "subclass", "best_five", "prediction_set":
        assert found[level][:3].tolist() == [1, 0, 0]
    assert all(np.isnan(each[3:]).all() for each in found.values())


def test_climate_technology_stands_out(classifier):
    solar, golf = (
        classify(classifier, title=title, abstract=title).part.climate_probability
        for title in ("Photovoltaic solar cell for a wind turbine", "Golf club head and grip")
    )

    assert solar > 0.2 > 0.02 > golf
