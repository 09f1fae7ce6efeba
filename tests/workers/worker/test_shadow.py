import json
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY

from patentstream.errors import UnavailableError
from patentstream.worker.shadow import MAX_WAITING_BATCHES, Shadowed, agree
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.results import Enriched, Event, Rejection
from tests.support import encoded

EVENTS = [f"US2023{at:07}A1".encode() for at in range(2_000)]


@pytest.fixture(scope="module")
def answer(models):
    return models.canary().results[0].json


def answering(answer, seen=None, **versions):
    """Takes each raw event for its id."""

    def enrich(events):
        if seen is not None:
            seen.extend(events)
        return Enriched([Event(each, b"event id", answer) for each in events], None, versions)

    return SimpleNamespace(enrich=enrich, canary=lambda: enrich([b"canary"]))


def counter(name, **labels):
    """Gives what was added since this call."""

    def total():
        return REGISTRY.get_sample_value(f"patentstream_shadow_{name}_total", labels) or 0

    before = total()
    return lambda: total() - before


def add(part, field, amount):
    return lambda event: event[part].update({field: event[part][field] + amount})


@pytest.mark.parametrize(
    ("model", "change", "expected"),
    [
        ("classifier", lambda event: event["classification"]["subclasses"].pop(), True),
        ("classifier", lambda event: event["classification"]["subclasses"].reverse(), False),
        ("value", add("value", "probability", 0.049), True),
        ("value", add("value", "probability", -0.051), False),
        ("claim_type", lambda event: event["claims"][0]["types"][0].update(probability=0.5), True),
        ("claim_type", lambda event: event["claims"][-1]["types"][0].update(type="medium"), False),
        ("claim_type", lambda event: event["claims"].pop(), False),
        ("grant_time", add("grant_time", "median_days", 90), True),
        ("grant_time", add("grant_time", "median_days", -91), False),
    ],
)
def test_what_agreement_means(answer, model, change, expected):
    live, changed = json.loads(answer), json.loads(answer)
    silent = {"classification": None, "value": None, "claims": [], "grant_time": None}
    change(changed)

    assert agree(model, live, changed) is expected
    assert agree(model, silent, silent)
    assert not agree(model, live, silent)


def test_the_share_is_compared_and_only_the_live_answers_come_out(answer):
    live, seen, other = answering(answer), [], encoded(json.loads(answer) | {"value": None})
    shadowed = Shadowed(live, answering(other, seen, value="next"), 0.25)
    agreed = counter("comparisons", model="classifier", outcome="agree")
    disagreed = counter("comparisons", model="value", outcome="disagree")

    assert shadowed.enrich(EVENTS) == live.enrich(EVENTS)
    shadowed.compare_next()

    assert agreed() == disagreed() == len(seen) == pytest.approx(500, abs=60)
    labels = {"model": "value", "version": "next"}
    assert REGISTRY.get_sample_value("patentstream_shadow_model_info", labels) == 1


def test_only_what_the_live_models_enrich_is_compared_and_a_rejection_disagrees(answer):
    results, seen = [Rejection("not JSON"), Event(b"a", b"event id", answer)], []

    def reject(events):
        seen.extend(events)
        return Enriched([Rejection("no model can say anything")], None, {})

    live = SimpleNamespace(enrich=lambda _: Enriched(results, None, {}))
    shadowed = Shadowed(live, SimpleNamespace(enrich=reject), 1)
    disagreed = counter("comparisons", model="classifier", outcome="disagree")

    shadowed.enrich([b"garbage", b"good"])
    shadowed.compare_next()

    assert (seen, disagreed()) == ([b"good"], 1)


def test_what_a_stuck_candidate_leaves_waiting_is_bounded_and_the_rest_is_counted(answer):
    shadowed = Shadowed(live := answering(answer), None, 1)
    dropped = counter("skipped", reason="queue_full")

    for _ in range(MAX_WAITING_BATCHES + 5):
        shadowed.canary()
        assert shadowed.enrich(EVENTS[:3]) == live.enrich(EVENTS[:3])

    assert dropped() == 5 * 3


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (UnavailableError("down"), "unavailable"),
        (ModelFailureError("crashed"), "failed"),
        (KeyError("confidential"), "failed"),
        (Enriched([], None, {}), "failed"),
    ],
)
def test_a_faulty_candidate_is_counted_and_logged_once(answer, caplog, reply, reason):
    def enrich(_events):
        if isinstance(reply, Exception):
            raise reply
        return reply

    shadowed = Shadowed(live := answering(answer), SimpleNamespace(enrich=enrich), 1)
    skipped = counter("skipped", reason=reason)

    for _ in range(2):
        assert shadowed.enrich(EVENTS[:3]) == live.enrich(EVENTS[:3])
        shadowed.compare_next()

    assert skipped() == 6
    [record] = caplog.records
    assert "confidential" not in record.cause
