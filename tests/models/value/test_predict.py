import pytest

from patentstream_models.events.filing import Filing
from patentstream_models.value.factors import FACTORS
from tests.models.outcomes import answers, ask

USUAL = {
    "title": "Method for detecting a nucleic acid",
    "cpc": ["C12Q1/68"],
    "filing_date": "2003-05-01",
    "priority_date": "2002-05-01",
    "num_claims": 20,
    "num_inventors": 2,
    "num_backward_citations": 8,
    "assignee": "The Regents of the University of California",
}


def value(models, **fields):
    return ask(models.enricher.value, models.enricher.classifier, **fields)


def test_epistemic_uncertainty_rises_far_from_the_training_data(models):
    usual = value(models, **USUAL)
    strange = value(models, **USUAL | {"num_claims": 9_000, "num_inventors": 900})

    assert usual.low < usual.probability < usual.high
    assert strange.epistemic > 5 * usual.epistemic
    assert strange.high - strange.low > usual.high - usual.low


@pytest.mark.parametrize(
    "change",
    [
        {"assignee": "Halvard Agritech Ltd."},
        {"title": "Zwiebelschneider"},
        {"cpc": ["D07B1/06"]},
        {"assignee": None},
        {"title": None},
        {"priority_date": None},
    ],
)
def test_an_unfamiliar_or_missing_factor_adds_uncertainty(models, change):
    assert value(models, **USUAL | change).epistemic > value(models, **USUAL).epistemic


def test_an_effect_is_what_the_factor_adds(models):
    known, unknown = value(models, num_claims=90, num_inventors=2), value(models, num_inventors=2)

    effects = {factor.name: factor.effect for factor in known.factors}

    assert effects.keys() == {"num_claims", "num_inventors"}
    assert effects["num_claims"] > 0.01
    assert abs(effects["num_claims"] - (known.probability - unknown.probability)) < 2e-4


def test_unknown_is_not_zero(models):
    assert value(models, num_claims=9, num_npl_citations=0) != value(models, num_claims=9)


def test_a_repeated_code_counts_once(models):
    assert value(models, cpc=["H01M10/05"] * 4) == value(models, cpc=["H01M10/05"])


def test_a_factor_that_training_lacked_has_no_effect(models):
    assert value(models, num_claims=9, family_size=50) == value(models, num_claims=9)


def test_every_factor_is_reported_as_used_unknown_or_unused(models):
    found = value(models, num_claims=9, family_size=50)

    assert [factor.name for factor in found.factors] == ["num_claims"]
    assert "family_size" in found.unused_factors
    assert "num_inventors" in found.unknown_factors
    assert sorted(["num_claims", *found.unknown_factors, *found.unused_factors]) == sorted(FACTORS)


def test_an_owner_is_known_in_any_spelling_and_as_an_applicant(models):
    known = value(models, num_claims=9, assignee="The Regents Of The University Of Minnesota")

    assert "owner" not in known.unknown_factors
    assert value(models, num_claims=9, applicants=["UNIVERSITY OF MINNESOTA"]) == known
    assert "owner" in value(models, num_claims=9, assignee="Minnesota Tools").unknown_factors


def test_an_owner_alone_is_not_valued(models):
    assert value(models, assignee=USUAL["assignee"]) is None


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, "too few of the factors"),
        ({"office": "EP", "num_claims": 9}, "the office is EP"),
        ({"kind": "S1"}, "a design or a plant"),
    ],
)
def test_a_filing_without_a_value_has_one_reason(models, fields, reason):
    filings = [Filing(id="a", **USUAL), Filing(id="b", **fields)]

    (usual, no_warnings), (found, [warning]) = answers(models.enricher.value, filings)

    assert usual
    assert not no_warnings
    assert found is None
    assert reason in warning


def test_factors_come_strongest_first(models):
    strengths = [abs(factor.effect) for factor in value(models, **USUAL).factors]

    assert len(set(strengths)) > 3
    assert strengths == sorted(strengths, reverse=True)


def test_without_cpc_the_class_is_the_classifiers(models):
    found = value(models, title="Lithium battery with a solid electrolyte and a silicon anode")

    assert {"section", "class"} <= {factor.name for factor in found.factors}
