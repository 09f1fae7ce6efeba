import pytest

from patentstream_models.filing import Filing
from patentstream_models.registry import load_model


@pytest.fixture(scope="module")
def typed():
    model = load_model("claim_type")

    def run(*claims):
        found = model.predict([Filing(id="a", claims=list(claims))])[0].part
        return [(claim.types[0].type, claim.category, claim.decided_by) for claim in found]

    return run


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
    ],
)
def test_rules(typed, opening, claim_type, category):
    assert typed(f"1. {opening} something.") == [(claim_type, category, "rule")]


def test_the_model_decides_where_no_rule_does(typed):
    assert typed(
        "1. A stapler comprising a housing, a lever pivotally mounted on the housing and a spring.",
        "2. A shampoo comprising 5 wt% of a surfactant and a pharmaceutically acceptable salt.",
    ) == [("apparatus", "product", "model"), ("composition", "product", "model")]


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
