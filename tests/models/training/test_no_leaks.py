"""Neither the outcome nor the file that a row came from reaches the value or grant-time model."""

import random

import pytest

from patentstream_models.events.filing import Filing, Outcome, TrainingRow
from patentstream_models.grant_time.predict import GrantTimer
from patentstream_models.repository import store
from patentstream_models.value.predict import Valuer
from tests.models.outcomes import answers, ask, granted, lives, row, tabulated, timer, valuer
from tests.support import examples, filing, to_rounding

OUTCOME = {"grant_date": "2030-01-01", "status": "granted", "renewed_8y": True, "licensed": True}
LATER = {"num_backward_citations": 90, "num_forward_citations": 40, "family_size": 12}


@pytest.fixture(params=["value", "grant_time"])
def model(request, models):
    return getattr(models.enricher, request.param)


def test_a_filing_has_no_room_for_an_outcome():
    assert set(Filing.model_fields).isdisjoint({"outcome", *Outcome.model_fields, *OUTCOME})


@pytest.mark.parametrize(("name", "kind"), [("value", Valuer), ("grant_time", GrantTimer)])
def test_a_training_row_gives_the_network_what_its_filing_does(name, kind):
    weights, calls = store.load(name), []
    network = kind(weights).network

    def recording(inputs):
        calls.append({key: each.tobytes() for key, each in inputs.items()})
        return network(inputs)

    whole = TrainingRow(**filing(id="US7000000B2", application_number="1", outcome=OUTCOME))
    for each in whole, Filing(**filing()):
        kind(weights, recording).predict(*tabulated([each]))

    assert calls[0] == calls[1]


def test_an_outcome_changes_no_answer(model):
    rows = [TrainingRow(**each, outcome=OUTCOME) for each in examples()]

    assert answers(model, rows) == answers(model, [Filing(**each) for each in examples()])


def test_grant_time_reads_nothing_that_accrues_while_a_case_is_pending(models):
    new, old = (Filing(**filing(**later)) for later in ({}, LATER | {"num_claims": 3}))

    assert answers(models.enricher.grant_time, [new]) == answers(models.enricher.grant_time, [old])


def test_the_batch_changes_no_answer(model, models):
    filings = [Filing(**each) for each in examples()] + [Filing(id="bare", num_claims=3)]

    def parts(batch):
        found = answers(model, batch, models.enricher.classifier)
        return [[part and part.model_dump(), warnings] for part, warnings in found]

    assert parts(filings) == to_rounding([part for each in filings for part in parts([each])])


def noise(chance):
    """Fields that one file has and the other lacks. Their values mean nothing."""
    return {
        "title": f"{chance.choice(['Pump', 'Valve'])} {chance.choice(['housing', 'seal'])}",
        "cpc": [chance.choice(["F04B1/00", "B65D1/00"])],
        "num_inventors": chance.randrange(1, 6),
        "foreign_priority": chance.random() < 0.5,
        "assignee": chance.choice(["Aldwick", "Halvard"]),
    }


def mean(figures):
    return sum(figures) / len(figures)


def test_value_does_not_learn_which_file_a_row_came_from():
    chance = random.Random(0)

    def rows(rate, fields):
        return [
            row(num_claims=at % 30, outcome={"renewed_8y": chance.random() < rate}, **fields())
            for at in range(500)
        ]

    model = valuer(rows(0.85, lambda: noise(chance)), rows(0.25, dict))

    with_fields = mean([ask(model, num_claims=9, **noise(chance)).probability for _ in range(30)])
    assert with_fields == pytest.approx(ask(model, num_claims=9).probability, abs=0.04)


def test_grant_time_does_not_learn_which_file_a_row_came_from():
    chance = random.Random(0)
    bare = {"parent_types": []}
    slow = [granted(*life, **bare, **noise(chance)) for life in lives(700, 1_400)]
    fast = [granted(*life, **bare) for life in lives(700, 700, seed=1)]

    model = timer(slow, fast)

    asked = {"filing_date": "2010-01-01", **bare}
    with_fields = mean([ask(model, **asked, **noise(chance)).median_days for _ in range(30)])
    assert with_fields == pytest.approx(ask(model, **asked).median_days, rel=0.07)
