import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream_models import store
from patentstream_models.claim_type.serve import ClaimTyper
from patentstream_models.errors import ModelFilesError
from patentstream_models.filing import Filing
from patentstream_models.registry import load_model


@pytest.fixture(scope="module")
def answer():
    model = load_model("claim_type")
    return lambda *claims: model.predict([Filing(id="a", claims=list(claims))])[0]


@pytest.fixture(scope="module")
def typed(answer):
    return lambda *claims: [
        (claim.types[0].type, claim.category, claim.decided_by) for claim in answer(*claims).part
    ]


@pytest.mark.parametrize(
    ("opening", "claim_type", "category"),
    [
        ("A computer-implemented method comprising", "method", "activity"),
        ("A process for treating water, comprising", "method", "activity"),
        ("A method of manufacturing a pot, comprising", "process", "activity"),
        ("A pot obtained by a process comprising", "process", "product"),
        ("Use of caffeine for", "use", "activity"),
        ("A pharmaceutical composition comprising", "composition", "product"),
        ("A heating device (10) for a system, comprising", "apparatus", "product"),
        ("In a network of devices, a system comprising", "system", "product"),
        ("A non-transitory, computer-readable medium storing", "medium", "product"),
        ("A computer program product comprising", "medium", "product"),
        ("One or more tangible storage media having", "medium", "product"),
        ("A program storage device readable by a machine, embodying", "medium", "product"),
        ("An article of manufacture comprising a readable medium with", "medium", "product"),
        ("A memory storing instructions for", "medium", "product"),
        ("A flash memory device storing", "apparatus", "product"),
        ("A process cartridge comprising", "apparatus", "product"),
        ("An image encoding device comprising", "apparatus", "product"),
        ("A small, light pump mounted on", "apparatus", "product"),
        ("A time of flight sensor 10 for", "apparatus", "product"),
        ("In a pump having a rotor, a shaft, the improvement comprising", "apparatus", "product"),
        ("A system managing queues, the system comprising", "system", "product"),
        ("A depth of field measuring method, comprising", "method", "activity"),
        ("A method of producing an image of", "method", "activity"),
        ("A decision making method for", "method", "activity"),
        ("Process for the preparation of", "process", "activity"),
        ("A pot manufacturing method comprising", "process", "activity"),
        ("A polymer obtainable by reacting", "process", "product"),
    ],
)
def test_rules(typed, opening, claim_type, category):
    assert typed(f"1. {opening} something.") == [(claim_type, category, "rule")]


@pytest.mark.parametrize(
    ("opening", "confidence"),
    [
        ("A method", "high"),
        ("A non-transitory computer-readable storage medium", "high"),
        ("A water heating system", "medium"),
        ("A device management method", "low"),
        ("A stapler", None),
    ],
)
def test_confidence_follows_the_words_between_the_markers(answer, opening, confidence):
    assert answer(f"{opening} comprising something.").part[0].confidence == confidence


@pytest.mark.parametrize(
    "pasted",
    [
        str.upper,
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace(" ", "\r\n    "),
        lambda text: text.replace("-", "-\n"),
        lambda text: text.replace("-", "\u2011").replace("fi", "\ufb01"),
        lambda text: text.replace("o", "o\u00ad"),
    ],
)
def test_pasted_text_gives_the_result_of_clean_text(answer, pasted):
    claims = [
        "1. A fine-toothed stapler comprising a first lever and a spring-loaded anvil.",
        "2. The stapler of any one of the preceding claims, wherein it is red.",
        "3. A computer-readable medium configured to drive the stapler of claims 1-2.",
        "4. A method of making a filter.",
    ]

    assert answer(*map(pasted, claims)) == answer(*claims)


def test_the_model_decides_where_no_rule_does(typed):
    assert typed(
        "1. A stapler comprising a housing, a lever pivotally mounted on the housing and a spring.",
        "2. A shampoo comprising 5 wt% of a surfactant and a pharmaceutically acceptable salt.",
    ) == [("apparatus", "product", "model"), ("composition", "product", "model")]


@pytest.mark.parametrize(
    "claim",
    [
        "A product usable for cleaning.",
        "An article comprising a machine-readable label.",
        "A culture medium comprising glucose.",
        "A recording medium comprising paper and an ink-receiving layer.",
    ],
)
def test_no_rule_takes_other_products_for_a_computers_medium(typed, claim):
    [(_, category, decided_by)] = typed(claim)

    assert (category, decided_by) == ("product", "model")


def test_a_thing_is_never_taken_for_an_activity(typed):
    claims = "1. A pot comprising a lid.", "2. A kitchen comprising a pot according to claim 1."

    assert [category for _, category, _ in typed(*claims)] == ["product", "product"]


def test_a_dependent_claim_takes_its_parents_type_unless_it_names_its_own(typed):
    assert typed(
        "1. A method comprising boiling water.",
        "2. The method of claim 1, using a device.",
        "3. A method according to claim 2, using a system.",
        "4. A storage medium storing instructions to perform the method of claim 1.",
        "5. The medium of claim 4, being a disc.",
    ) == [
        ("method", "activity", "rule"),
        ("method", "activity", "parent"),
        ("method", "activity", "parent"),
        ("medium", "product", "rule"),
        ("medium", "product", "parent"),
    ]


def test_a_cycle_of_references_is_typed_all_the_same(typed):
    assert typed("1. The system of claim 2.", "2. The system of claim 1.") == [
        ("system", "product", "rule"),
        ("system", "product", "parent"),
    ]


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("The device of claim 1, wherein it is red.", ("apparatus", "product", "parent")),
        ("Pump as set forth in claim 1, being red.", ("apparatus", "product", "parent")),
        ("The pump of any preceding claim, being red.", ("apparatus", "product", "parent")),
        ("The method of any preceding claim, done twice.", ("process", "activity", "parent")),
        ("A method of making a pump as in claim 2, twice.", ("process", "activity", "parent")),
        ("A system comprising the pump of claim 1.", ("system", "product", "rule")),
        ("The use of the pump of claim 1 for oil.", ("use", "activity", "rule")),
        ("A method of cleaning a pump according to claim 1.", ("method", "activity", "rule")),
        ("The pump produced by the method of claim 2.", ("process", "product", "rule")),
        ("The product of the process of claim 2.", ("process", "product", "rule")),
        ("The system of claim 9.", ("system", "product", "rule")),
    ],
)
def test_which_claims_inherit(typed, claim, expected):
    earlier = "1. A pump comprising a rotor.", "2. A method of making a pump, comprising casting."

    assert typed(*earlier, f"3. {claim}")[-1] == expected


def test_a_claim_that_offers_two_types_gets_both(answer):
    [claim] = answer("A method and apparatus for boiling water, comprising a pot.").part

    assert claim.decided_by == "model"
    assert {each.type for each in claim.types} == {"method", "apparatus"}
    assert sum(each.probability for each in claim.types) == pytest.approx(1, abs=1e-3)


def test_only_unsettled_claims_reach_the_model(monkeypatch):
    typer, asked = load_model("claim_type"), []
    logits = typer.model.logits
    monkeypatch.setattr(typer.model, "logits", lambda some: asked.extend(some) or logits(some))
    claims = ["1. A stapler.", "2. The stapler of claim 1.", "3. A method of stapling."]

    typer.predict([Filing(id="a", claims=claims)])

    assert [question.opening.target for question in asked] == [["stapler"]]


@pytest.mark.parametrize(
    ("claim", "warning"),
    [
        ("Verfahren zum Kochen von Wasser, umfassend das Erhitzen eines Topfes.", "not in English"),
        ("一种水壶", "not in English"),
        ("The ornamental design for a kettle, as shown.", "to a design"),
    ],
)
def test_a_type_that_is_a_guess_comes_with_a_warning(answer, claim, warning):
    [given_warning] = answer(claim).warnings

    assert warning in given_warning


def test_a_model_of_an_unknown_kind_is_refused():
    with pytest.raises(ModelFilesError, match="needs a later patentstream"):
        ClaimTyper(store.Weights({}, {"kind": "forest"}))


WORDS = "A The In method system medium use of and or , : ( ) claim 1 2 by produced comprising - é"
CLAIMS = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=9).map(" ".join)


@given(st.lists(CLAIMS, min_size=1, max_size=6))
def test_any_live_claim_gets_one_or_two_types_in_order(answer, claims):
    for claim in answer(*claims).part or ():
        probabilities = [each.probability for each in claim.types]
        assert len({each.type for each in claim.types}) == len(probabilities) in (1, 2)
        assert probabilities == sorted(probabilities, reverse=True)
        assert 0 < sum(probabilities) <= 1.001
        assert (claim.confidence is not None) == (claim.decided_by == "rule")
