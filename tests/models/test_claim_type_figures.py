"""Floors under the shipped claim model's figures on the test files."""

from statistics import fmean

import patentstream
from tests.support import evaluate, real_rows


def test_dependencies_agree_with_the_offices_markup():
    assert evaluate("claim-type", "applications-2023/test")["dependencies_agree_with_office"] > 0.99


def typed_alone(rows):
    events = patentstream.enrich({"id": "a", "claims": [row["claim"]]} for row in rows)
    return [(row, event.claims[0]) for row, event in zip(rows, events, strict=True)]


def test_claim_types_on_unusual_openings():
    typed = typed_alone(real_rows("claims/hard-model-labelled"))

    assert fmean(claim.types[0].type in row["types"] for row, claim in typed) >= 0.92


def test_claim_categories_against_labels_by_people():
    typed = typed_alone(real_rows("claims/patccat-openings"))

    assert (
        fmean((c.category == "activity") == (row["label"] == "process") for row, c in typed) >= 0.98
    )
