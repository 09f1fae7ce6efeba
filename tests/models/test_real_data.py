"""Floors under the shipped models' figures on the test files, and training through the command."""

import json
from statistics import fmean

import pytest

import patentstream
from patentstream_models import store
from tests.support import encoded, examples, json_lines, real_rows, run, shared


def evaluate(model, name):
    return json.loads(run("evaluate", model, shared(f"data/{name}.jsonl.gz")).stdout)


def test_the_top_subclass_is_right_half_the_time_without_the_offices_codes():
    rows = real_rows("applications-2023/test")

    events = json_lines(run("enrich", shared("data/applications-2023/test.jsonl.gz")).stdout)
    blind = patentstream.enrich(row | {"cpc": None, "ipc": None} for row in rows)

    best = [event["classification"]["subclasses"][0]["code"] for event in events]
    assert [event["id"] for event in events] == [row["id"] for row in rows]
    assert len(events) == 1_485
    assert best == [event.classification.subclasses[0].code for event in blind]
    assert sum(code == row["cpc"][0][:4] for code, row in zip(best, rows, strict=True)) >= 743


def test_the_prediction_set_holds_the_main_subclass_nine_times_in_ten():
    assert 0.88 <= evaluate("classifier", "applications-2023/test")["set_coverage"] <= 0.93


def test_dependencies_agree_with_the_offices_markup():
    assert evaluate("claim-type", "applications-2023/test")["dependencies_agree_with_office"] > 0.99


def test_value_beats_chance():
    figures = evaluate("value", "renewals/test")

    assert figures["auc"] > 0.56
    assert figures["calibration_error"] < 0.04


def test_grant_time_beats_the_best_constant():
    figures = evaluate("grant-time", "grants-2007/test")

    assert figures["mean_absolute_error_days"] < figures["best_constant_error_days"]
    assert 0.75 < figures["interval_coverage"] < 0.9


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("classifier", "applications-2023/train"),
        ("claim_type", "applications-2023/train"),
        ("value", "renewals/train"),
        ("grant_time", "grants-2007/train"),
    ],
)
def test_a_model_trained_by_the_command_replaces_the_shipped_one(tmp_path, model, data):
    rows = b"\n".join(map(encoded, real_rows(data)[:800]))

    output = run("train", model.replace("_", "-"), "-", "--output", tmp_path, stdin=rows).stdout

    manifest = json.loads(output)
    [event] = patentstream.enrich(examples()[:1], models_dir=tmp_path)
    assert manifest["data"] == [{"name": "-", "rows": 800}]
    assert getattr(event.models, model) == manifest["version"] != store.load(model).version
    assert event.warnings == []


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
