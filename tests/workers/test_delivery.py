"""The delivery logic against a broker and models that fail as Hypothesis dictates."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream.errors import TooLargeError, UnavailableError
from patentstream.pipeline import enrich_events
from patentstream.settings import Settings
from patentstream.stream.dead_letter import DeadLetter
from patentstream.stream.delivery import LONGEST_BACKOFF_SECONDS, Delivery
from patentstream_models.errors import ModelFailureError
from tests.support import encoded, filing

SETTINGS = Settings.model_construct()
LIMIT = 5_000
KINDS = ["good", "good", "garbage", "huge garbage", "tombstone", "poison", "oversized"]


class FlakyModels:
    def __init__(self, models, script):
        self.models, self.script, self.broken_calls = models, iter(script), 0

    def predict(self, filings):
        state = "up" if self.broken_calls else next(self.script, "up")
        if state == "down":
            raise UnavailableError("down")
        if state == "breaks":
            self.broken_calls = 4
        if self.broken_calls or any(filing.title == "poison" for filing in filings):
            self.broken_calls = max(0, self.broken_calls - 1)
            raise ModelFailureError("failed")
        return self.models.predict(filings)


class FlakyBroker:
    def __init__(self, script=()):
        self.script, self.log = iter(script), []

    async def publish(self, messages):
        oversized = {message.topic for message in messages if len(message.value) > LIMIT}
        return [TooLargeError() if m.topic in oversized else self._write(m) for m in messages]

    def _write(self, message):
        fate = next(self.script, "confirmed")
        if fate != "refused":
            self.log.append(message)
        return None if fate == "confirmed" else UnavailableError(fate)


def record(offset, kind, key="a", headers=()):
    fields = {"id": key, "title": "Golf club", "metadata": {"offset": offset}}
    value = {
        "good": encoded(fields),
        "garbage": b"\xff{",
        "huge garbage": b"\0" * 2 * LIMIT,
        "tombstone": None,
        "poison": encoded(fields | {"title": "poison"}),
        "oversized": encoded(fields | {"abstract": "golf " * LIMIT}),
    }[kind]
    place = {"topic": "in", "partition": 0, "offset": offset, "timestamp": 1}
    return SimpleNamespace(**place, key=key.encode(), value=value, headers=headers)


def deliver(records, models, broker):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    asyncio.run(Delivery(SETTINGS, models, broker, lambda: None, sleep).deliver(records))
    return pauses


@given(
    inputs=st.lists(st.tuples(st.sampled_from(KINDS), st.sampled_from("ab")), max_size=8),
    model_script=st.lists(st.sampled_from(["up", "up", "down", "breaks"]), max_size=12),
    broker_script=st.lists(st.sampled_from(["confirmed", "refused", "unconfirmed"]), max_size=12),
)
def test_every_event_ends_in_the_right_topic_and_the_newest_comes_last(
    models, inputs, model_script, broker_script
):
    records = [record(offset, *each) for offset, each in enumerate(inputs)]
    broker = FlakyBroker(broker_script)

    deliver(records, FlakyModels(models, model_script), broker)

    enriched = [json.loads(m.value) for m in broker.log if m.topic == SETTINGS.enriched_topic]
    dead = [json.loads(m.value) for m in broker.log if m.topic == SETTINGS.dead_letter_topic]
    good = [(key, offset) for offset, (kind, key) in enumerate(inputs) if kind == "good"]
    came_out = [(event["id"], event["metadata"]["offset"]) for event in enriched]
    assert set(came_out) == set(good)
    assert dict(came_out) == dict(good)
    assert len({event["event_id"] for event in enriched}) == len(good)
    assert {letter["offset"] for letter in dead} == {
        offset for offset, (kind, _) in enumerate(inputs) if kind not in ("good", "tombstone")
    }


@pytest.mark.parametrize("field", ["cpc", "publication_date", "parent_types", "claims"])
def test_a_model_that_fails_on_a_common_field_is_broken_and_no_filing_is_blamed(models, field):
    def predict(filings):
        if any(getattr(filing, field) for filing in filings):
            raise ModelFailureError("failed")
        return models.predict(filings)

    event = encoded(filing(cpc=["C07D1/00"], publication_date="2027-08-05", parent_types=["CON"]))

    with pytest.raises(UnavailableError, match="known-good"):
        enrich_events([event], SimpleNamespace(predict=predict))


def test_pauses_grow_vary_and_stay_bounded(models):
    pauses = deliver([record(0, "good")], FlakyModels(models, ["down"] * 30), FlakyBroker())

    assert len(set(pauses)) == 30
    assert pauses[0] < pauses[2] < pauses[4]
    assert max(pauses) <= LONGEST_BACKOFF_SECONDS


@given(value=st.binary(), key=st.none() | st.binary(), header=st.none() | st.binary())
def test_a_dead_letter_keeps_the_original_bytes(value, key, header):
    original = record(3, "good", headers=[("h", header)])
    original.key, original.value = key, value

    letter = DeadLetter.model_validate_json(DeadLetter.of(original, "why").model_dump_json())

    kept = letter.value, letter.key, letter.headers[0].value
    assert [each and each.raw() for each in kept] == [value, key, header]


def test_the_smallest_dead_letter_fits_in_four_kilobytes(models):
    original = record(0, "huge garbage", key="\0" * LIMIT, headers=[("h", b"\0" * LIMIT)])
    broker = FlakyBroker()

    deliver([original], models, broker)

    [message] = broker.log
    assert json.loads(message.value)["truncated"]
    assert len(message.key) + len(message.value) < 3_000


@pytest.mark.parametrize("kind", ["good", "garbage"])
def test_outputs_carry_cloudevents_headers_and_the_trace(models, kind):
    broker = FlakyBroker()

    deliver([record(0, kind, headers=[("traceparent", b"00-ab"), ("x", b"y")])], models, broker)

    headers = dict(broker.log[0].headers)
    assert headers.pop("traceparent") == b"00-ab"
    assert headers.keys() == {"content-type", "ce_specversion", "ce_type", "ce_source", "ce_id"}
