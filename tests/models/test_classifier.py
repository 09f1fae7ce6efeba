import numpy as np
import pytest
import torch

from patentstream_models.classifier.features import passages
from patentstream_models.classifier.serve import best_against_rest
from patentstream_models.filing import Filing
from patentstream_models.registry import load_model
from tests.support import examples

FILINGS = [Filing(**fields) for fields in examples()]


@pytest.fixture(scope="module")
def classifier():
    return load_model("classifier")


def classify(classifier, **fields):
    return classifier.predict([Filing(id="a", **fields)])[0]


def test_the_examples_cover_every_section(classifier):
    sections = [answer.part.section.code for answer in classifier.predict(FILINGS)]

    assert "".join(sections) == "AAABBBCCCDDEEFFGGHHH"


def test_relevance_adds_up_to_the_score_that_it_explains(classifier):
    network = classifier.network
    bags = network.vocabulary.encode([passages(filing) for filing in FILINGS])
    logits = network(bags)
    contrast = best_against_rest(logits)

    by_document = np.bincount(bags.document, network.relevance(bags, contrast))

    score = torch.linalg.vecdot(logits - network.head.bias, contrast)
    assert by_document == pytest.approx(score.numpy(), abs=1e-3)


def test_deleting_the_strongest_words_lowers_the_probability(classifier):
    abstract = FILINGS[11].abstract
    before = classify(classifier, abstract=abstract).part
    for word in before.explanation.words[:8]:
        abstract = abstract.replace(word.text, "")

    after = {s.code: s.probability for s in classify(classifier, abstract=abstract).part.subclasses}

    assert after.get(before.explanation.target, 0) < before.subclasses[0].probability / 2


def test_offsets_count_code_points(classifier):
    title = "İ😀 ß\u0301 LITHIUM Batteries"

    words = classify(classifier, title=title).part.explanation.words

    assert {title[word.start : word.end] for word in words} == {"LITHIUM", "Batteries"}


@pytest.mark.parametrize(
    "text",
    [
        "Die Erfindung betrifft eine Vorrichtung zum Kühlen einer Batterie eines Kraftfahrzeugs.",
        "本发明涉及一种电池冷却装置",
        "zxqv wrtk pqlmx",
        "1234 5678",
    ],
)
def test_text_that_cannot_be_read_gets_no_class(classifier, text):
    answer = classify(classifier, abstract=text)

    assert answer.part is None
    assert answer.warnings


def test_a_bare_title_gets_a_class_and_a_warning(classifier):
    answer = classify(classifier, title="Golf club head")

    assert answer.part.subclasses[0].code == "A63B"
    assert "short" in answer.warnings[0]
