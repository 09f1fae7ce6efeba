"""The delivery logic against a broker and models that fail as Hypothesis dictates."""

import asyncio
import json
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from patentstream.errors import TooLargeError, UnavailableError
from patentstream.inference.isolation import enrich_events
from patentstream.settings import Settings
from patentstream.worker.batch import Batch
from patentstream.worker.dead_letter import DeadLetter
from patentstream.worker.delivery import LONGEST_BACKOFF_SECONDS, Delivery
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.canaries import CANARY_EVENTS
from tests.support import encoded, filing

SETTINGS = Settings.model_construct()
LIMIT = 5_000
KINDS = ["good", "good", "garbage", "huge garbage", "tombstone", "poison", "oversized"]


class FlakyModels:
    def __init__(self, models, script):
        self.models, self.script, self.broken_calls = models, iter(script), 0

    def enrich(self, events):
        self._fail_as_scripted(poisoned=any(b"poison" in event for event in events))
        return self.models.enrich(events)

    def canary(self):
        self._fail_as_scripted(poisoned=False)

    def _fail_as_scripted(self, poisoned):
        state = "up" if self.broken_calls else next(self.script, "up")
        if state == "down":
            raise UnavailableError("down")
        if state == "breaks":
            self.broken_calls = 4
        if self.broken_calls or poisoned:
            self.broken_calls = max(0, self.broken_calls - 1)
            raise ModelFailureError("failed")


class FlakyBroker:
    def __init__(self, script=()):
        self.script, self.log, self.confirmed = iter(script), [], []

    async def publish(self, messages):
        await self.delay()
        oversized = {message.topic for message in messages if len(message.value) > LIMIT}
        fates = [TooLargeError() if m.topic in oversized else self._write(m) for m in messages]
        return {index: refusal for index, refusal in enumerate(fates) if refusal}

    async def delay(self):
        await asyncio.sleep(0)

    def _write(self, message):
        fate = next(self.script, "confirmed")
        if fate != "refused":
            self.log.append(message)
        if fate != "confirmed":
            return UnavailableError(fate)
        self.confirmed.append(message)
        return None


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


def offset_of(message):
    output = json.loads(message.value)
    return output.get("metadata", output)["offset"]


def deliver(records, models, broker):
    async def batches():
        yield Batch(records, {})

    return deliver_all(batches(), models, broker)


def deliver_all(batches, models, broker):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    asyncio.run(Delivery(SETTINGS, models, broker, lambda: None, sleep).deliver(batches))
    return pauses


class Source:
    """Cuts a partition into batches, and checks each acknowledgement and the back pressure."""

    def __init__(self, records, batch_size, broker):
        self.records, self.batch_size, self.broker = records, batch_size, broker
        self.position, self.finished, self.under_way = 0, 0, []
        self.changed = asyncio.Event()

    async def batches(self):
        while self.finished < len(self.records):
            if self.position < len(self.records):
                assert len(self.under_way) <= 1
                yield self._next_batch()
            else:
                await self.changed.wait()
                self.changed.clear()

    def rebalance(self):
        for batch in self.under_way:
            batch.abandon()
        self.position, self.under_way = self.finished, []
        self.changed.set()

    def _next_batch(self):
        records = self.records[self.position : self.position + self.batch_size]
        self.position = end = self.position + len(records)
        self.under_way.append(batch := Batch(records, {0: end}))

        def acknowledge():
            awaited = {each.offset for each in self.records[:end] if each.value is not None}
            assert awaited <= set(map(offset_of, self.broker.confirmed))
            if batch in self.under_way:
                assert self.under_way.pop(0) is batch
                self.finished = end
                self.changed.set()

        batch.acknowledge = acknowledge
        return batch


@given(
    inputs=st.lists(st.tuples(st.sampled_from(KINDS), st.sampled_from("ab")), max_size=8),
    batch_size=st.integers(1, 8),
    model_script=st.lists(st.sampled_from(["up", "up", "down", "breaks"]), max_size=12),
    broker_script=st.lists(st.sampled_from(["confirmed", "refused", "unconfirmed"]), max_size=12),
    delays=st.lists(st.sampled_from(["none", "long", "rebalance"]), max_size=6),
)
@example(
    inputs=[("good", "a")] * 2, batch_size=1, model_script=[], broker_script=[], delays=["long"]
)
def test_every_event_ends_in_the_right_topic_and_the_newest_comes_last(
    models, inputs, batch_size, model_script, broker_script, delays
):
    records = [record(offset, *each) for offset, each in enumerate(inputs)]
    broker, delays = FlakyBroker(broker_script), iter(delays)
    source = Source(records, batch_size, broker)

    async def delay():
        kind = next(delays, "none")
        await asyncio.sleep(0 if kind == "none" else 0.02)  # lets the next batch get ahead
        if kind == "rebalance":
            source.rebalance()
            await asyncio.Event().wait()

    broker.delay = delay

    deliver_all(source.batches(), FlakyModels(models, model_script), broker)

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


def test_the_next_batch_is_enriched_while_one_is_published(models):
    broker, second_is_enriched = FlakyBroker(), threading.Event()
    source = Source([record(0, "good", "first"), record(1, "good", "second")], 1, broker)

    def enrich(events):
        if b"second" in events[0]:
            second_is_enriched.set()
        return models.enrich(events)

    async def delay():
        assert await asyncio.to_thread(second_is_enriched.wait, 60)

    broker.delay = delay

    deliver_all(source.batches(), SimpleNamespace(enrich=enrich), broker)

    assert [message.key for message in broker.log] == [b"first", b"second"]


def test_an_error_in_publishing_ends_the_delivery_though_no_batch_follows(models):
    broker = FlakyBroker()
    broker.delay = Mock(side_effect=KeyError)
    source = Source([record(0, "good")], 1, broker)

    with pytest.raises(KeyError):
        deliver_all(source.batches(), models, broker)

    assert source.finished == 0


@pytest.mark.parametrize("field", ["cpc", "publication_date", "parent_types", "claims"])
def test_a_model_that_fails_on_a_common_field_is_broken_and_no_filing_is_blamed(models, field):
    def enrich(events):
        if any(json.loads(event).get(field) for event in events):
            raise ModelFailureError("failed")
        return models.enrich(events)

    broken = SimpleNamespace(enrich=enrich, canary=lambda: enrich(CANARY_EVENTS))
    event = encoded(filing(cpc=["C07D1/00"], publication_date="2027-08-05", parent_types=["CON"]))

    with pytest.raises(UnavailableError, match="known-good"):
        enrich_events([event], broken)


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
