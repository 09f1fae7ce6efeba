"""The benchmark's figures count only if its checker can tell a contender that skips work."""

from copy import deepcopy

import pytest

import patentstream
from benchmarks.checking import faults, require_sound, right_classes
from tests.support import json_lines


def row(number, title, thing, cpc):
    return {
        "id": f"US2023000000{number}A1",
        "title": title,
        "abstract": f"{title}, which is a {thing} that lasts longer and is cheaper to make.",
        "claims": [f"1. A {thing}.", "2. (canceled)", f"3. The {thing} of claim 1, with a seal."],
        "filing_date": "2021-07-01",
        "num_inventors": 2,
        "cpc": [cpc],
        "outcome": {"claim_refs": [[], [], [1]]},
    }


ROWS = [
    row(1, "Lithium battery with a solid electrolyte", "battery", "H01M10/052"),
    row(2, "Golf club head with a hollow body", "golf club", "A01B1/00"),
]


@pytest.fixture(scope="module")
def sound():
    return json_lines(b"\n".join(event.to_json() for event in patentstream.enrich(ROWS)))


def changed(events, path, value):
    events = deepcopy(events)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    holder = events[0]
    for step in steps:
        holder = holder[step]
    holder[last] = value(holder[last]) if callable(value) else value
    return events


def test_sound_events_pass_in_any_order_and_twice(sound):
    assert faults(ROWS, sound[::-1] + sound) == []
    assert list(right_classes(ROWS, sound).values()) == [True, False]


def test_a_duplicate_does_not_hide_a_lost_event(sound):
    with pytest.raises(SystemExit, match=f"{ROWS[1]['id']}: lost"):
        require_sound("A peer", ROWS, [sound[0], sound[0]])


def test_an_event_that_was_never_sent_is_caught(sound):
    assert faults(ROWS[:1], sound) == [f"{ROWS[1]['id']}: was never sent"]


def test_another_filings_answers_are_caught(sound):
    [fault] = faults(ROWS, [sound[1] | {"id": ROWS[0]["id"]}, sound[1]])
    assert "classification" in fault


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("classification", None),
        ("classification.subclasses", lambda best_first: best_first[::-1]),
        ("classification.explanation.target", "A63B"),
        ("classification.explanation.words", []),
        ("classification.explanation.words.0.start", lambda start: start + 1),
        ("classification.explanation.words.0.field", "claims.7"),
        ("value", None),
        ("value.low", 1.0),
        ("value.factors", []),
        ("claims", []),
        ("claims", lambda claims: claims[:1]),
        ("claims.1.types", []),
        ("claims.1.types.0.type", "unknown"),
        ("claims.1.text", None),
        ("claims.1.text", lambda text: text[:10]),
        ("claims.1.depends_on", []),
        ("claims.0.depends_on", [3]),
        ("grant_time", None),
        ("grant_time.p90_days", None),
        ("grant_time.p10_days", 99_999),
    ],
)
def test_a_partial_or_wrong_event_is_caught(sound, path, value):
    [fault] = faults(ROWS, changed(sound, path, value))
    assert path.partition(".")[0] in fault
