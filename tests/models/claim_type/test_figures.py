"""Floors under the shipped claim model's figures on the test files."""

import json

import pytest

from tests.support import run, shared

FILES = "applications-2023/test", "claims/hard-model-labelled", "claims/patccat-openings"


@pytest.fixture(scope="module")
def found():
    paths = [shared(f"data/{name}.jsonl.gz") for name in FILES]
    return json.loads(run("evaluate", "claim-type", *paths).stdout)


def test_dependencies_agree_with_the_offices_markup(found):
    assert found["dependencies_agree_with_office"] >= 0.99


def test_claim_types_on_unusual_openings(found):
    together, rules_alone, model_alone = (row["strict"] for row in found["type_accuracy"])

    assert found["first_type_accepted"] == together >= 0.92
    assert together > max(rules_alone, model_alone)


def test_claim_categories_against_labels_by_people(found):
    assert found["category_agrees"] >= 0.98


def test_the_models_probabilities_are_calibrated(found):
    assert found["calibration_error"] < 0.05


def test_the_best_of_six_models_is_shipped(found):
    compared = found["models_compared_in_training"]
    best = max(compared, key=lambda row: row["strict"] + row["revised"])

    assert len({(row["variant"], row["shares"]) for row in compared}) == 6
    assert [row for row in compared if row["kept"] == "yes"] == [best]
