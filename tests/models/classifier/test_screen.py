"""Text that is not English, not a patent or too short gets a warning and no confident class."""

import pytest

from patentstream_models.classifier.features import read
from patentstream_models.classifier.screen import Verdict
from patentstream_models.events.filing import Filing
from tests.models.classifier.answers import answers_of
from tests.support import real_rows


@pytest.fixture
def classify(shipped):
    return lambda text: answers_of(shipped("fast"), [Filing(id="a", abstract=text)])[0]


@pytest.mark.parametrize(
    "text",
    [
        "Die Erfindung betrifft eine Vorrichtung zum Kühlen einer Batterie eines Kraftfahrzeugs.",
        "L'invention concerne un dispositif de mesure pour la distribution de la pression.",
        "La invención se refiere a un sensor para el control de un motor central.",
        "Een inrichting voor het koelen van een batterij met water.",
        "本发明涉及一种电池冷却装置",
        "Устройство для охлаждения батареи",
        "zxqv wrtk pqlmx",
        "1234 5678",
    ],
)
def test_text_that_cannot_be_read_gets_no_class(classify, text):
    answer = classify(text)

    assert answer.part is None
    assert answer.warnings in ([Verdict.FOREIGN.value], [Verdict.EMPTY.value])


@pytest.mark.parametrize(
    "text",
    [
        "We took the children to the seaside on Sunday, and my mother told them stories about "
        "her village until they fell asleep in the car on the way home.",
        "The minister resigned yesterday after weeks of protests, and the opposition called for "
        "an early election.",
        "Chop two onions and fry them gently in butter. Add the rice, a glass of wine and a pinch "
        "of salt, stir for twenty minutes, and serve with grated cheese.",
        "He missed a penalty, but his team won the cup, and the crowd sang all evening.",
    ],
)
def test_english_that_is_no_patent_gets_no_confident_class(classify, text):
    answer = classify(text)

    assert "like a patent" in answer.warnings[0]
    assert not answer.part or answer.part.section.probability <= 0.5


@pytest.mark.parametrize("text", ["Antenna", "A lithium battery", "Method and apparatus", "the"])
def test_a_word_or_two_gets_no_confident_class(classify, text):
    answer = classify(text)

    assert answer.warnings == [Verdict.TOO_SHORT.value]
    assert answer.part.subclasses[0].probability <= answer.part.section.probability <= 0.5


@pytest.mark.parametrize(
    ("title", "code"),
    [
        ("Golf club head", "A63B"),
        ("De-icing system for an aircraft wing", "B64"),
        ("Die attach for a semiconductor package", "H01L"),
    ],
)
def test_a_bare_title_gets_a_class_and_a_warning(classify, title, code):
    answer = classify(title)

    assert answer.part.subclasses[0].code.startswith(code)
    assert answer.warnings == [Verdict.SHORT.value]


def test_a_list_of_unknown_names_in_english_is_english(classify):
    genes = ", ".join(f"ZQX{first}{second}" for first in "ABCDEF" for second in "KLMNP")

    answer = classify(f"An antibody that binds to a protein chosen from the group of {genes}.")

    assert answer.part.subclasses[0].code in ("A61K", "C07K")


@pytest.mark.parametrize("name", ["applications-2023/test", "grants-2007/test"])
def test_real_filings_pass(shipped, name):
    filings = [Filing(**row) for row in real_rows(name) if row.get("abstract")]

    judgement = shipped("fast").screen.judge(read(filings))

    assert judgement.is_any(Verdict.SOUND).mean() >= 0.995


def test_the_share_of_unknown_words_counts_every_use(classify):
    known = "A battery pack with lithium cells and cooling plate"

    assert classify(known).part.unknown_word_share == 0
    assert classify(f"{known} zxqvw zxqvw").part.unknown_word_share == 0.2
