import shutil
from copy import deepcopy

import pytest

from patentstream_models.enrich import event_id
from patentstream_models.grant_time import predict
from tests.pinned.answers import (
    PINS,
    RAISE_THE_VERSION,
    REWRITE,
    answers_of,
    changed_under_the_same_id,
    holds,
    read_pins,
    rewrite_pins,
)


def test_no_answer_changes_under_the_same_event_id(models):
    pins, answers = read_pins(), answers_of(models)

    if changed := changed_under_the_same_id(pins, answers):
        pytest.fail("\n".join([RAISE_THE_VERSION, *changed]), pytrace=False)
    # A pin with an old event_id would guard nothing.
    outdated = [name for name in pins | answers if not holds(pins.get(name), answers.get(name))]
    assert not outdated, REWRITE


def test_changed_logic_is_pinned_only_under_a_new_version(models, monkeypatch, tmp_path):
    path = shutil.copy(PINS, tmp_path / PINS.name)
    monkeypatch.setattr(predict, "_MIN_DRIVER_DAYS", 30)

    with pytest.raises(SystemExit, match=r"(?s)raise LOGIC_VERSION.*drivers has lost"):
        rewrite_pins(answers_of(models), path)
    assert path.read_bytes() == PINS.read_bytes()

    monkeypatch.setattr(event_id, "LOGIC_VERSION", event_id.LOGIC_VERSION + 1)
    rewrite_pins(answers := answers_of(models), path)
    assert read_pins(path)["every field"] == answers["every field"]


def test_rounding_is_no_change_and_more_is():
    pin = read_pins()["every field"]
    answer = deepcopy(pin)
    answer["value"]["probability"] += 0.0009
    answer["grant_time"]["median_days"] += 1
    answer["grant_time"]["drivers"].append({"name": "barely listed", "effect_days": -7})
    answer["classification"]["subclasses"][-1]["code"] = "as likely"
    assert holds(pin, answer)

    for change in (
        lambda each: each["value"].update(probability=pin["value"]["probability"] + 0.0011),
        lambda each: each["value"]["factors"].reverse(),
        lambda each: each["classification"]["explanation"]["words"].pop(),
        lambda each: each["claims"][1].update(depends_on=[]),
        lambda each: each["warnings"].append("new"),
        lambda each: each.update(grant_time=None),
    ):
        change(answer := deepcopy(pin))
        assert not holds(pin, answer)
