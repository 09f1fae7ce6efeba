"""The delivery logic against a broker and models that fail as Hypothesis dictates."""

import asyncio
import json
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from confluent_kafka import Message
from hypothesis import example, given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from patentstream.errors import TooLargeError, UnavailableError
from patentstream.health.status import Status
from patentstream.inference.isolation import enrich_events
from patentstream.kafka.sources import source_header, source_in
from patentstream.settings import Settings
from patentstream.worker import result_message
from patentstream.worker.batch import Batch
from patentstream.worker.dead_letter import DeadLetter
from patentstream.worker.delivery import LONGEST_BACKOFF_SECONDS, Delivery
from patentstream.worker.transport import fetched
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.canaries import CANARY_EVENTS
from patentstream_models.events.source import Source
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
        oversized = {message.topic for message in messages if len(message.value or b"") > LIMIT}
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
    if message.value is None:
        return source_in(message.headers).offset
    output = json.loads(message.value)
    return output.get("metadata", output)["offset"]


def deliver(records, models, broker, status=None):
    async def batches():
        yield Batch(records, {})

    return deliver_all(batches(), models, broker, status)


def deliver_all(batches, models, broker, status=None):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    asyncio.run(Delivery(SETTINGS, models, broker, status or Status(60), sleep).deliver(batches))
    return pauses


class Partition:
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
            awaited = {each.offset for each in self.records[:end]}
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
@example(
    inputs=[("good", "a")] * 2,
    batch_size=2,
    model_script=[],
    broker_script=["refused", "confirmed"],
    delays=[],
)
def test_every_event_ends_in_the_right_topic_and_the_newest_comes_last(
    models, inputs, batch_size, model_script, broker_script, delays
):
    records = [record(offset, *each) for offset, each in enumerate(inputs)]
    broker, delays = FlakyBroker(broker_script), iter(delays)
    source = Partition(records, batch_size, broker)

    async def delay():
        kind = next(delays, "none")
        await asyncio.sleep(0 if kind == "none" else 0.02)  # lets the next batch get ahead
        if kind == "rebalance":
            source.rebalance()
            await asyncio.Event().wait()

    broker.delay = delay

    deliver_all(source.batches(), FlakyModels(models, model_script), broker)

    # A consumer keeps only the first message of each ce_id.
    by_ce_id = {}
    for message in broker.log:
        if message.topic == SETTINGS.enriched_topic:
            by_ce_id.setdefault(dict(message.headers)["ce_id"], message)
    came_out = [(message.key.decode(), offset_of(message)) for message in by_ce_id.values()]
    enriched = [json.loads(message.value) for message in by_ce_id.values() if message.value]
    dead = [json.loads(m.value) for m in broker.log if m.topic == SETTINGS.dead_letter_topic]
    good = [(key, at) for at, (kind, key) in enumerate(inputs) if kind in ("good", "tombstone")]
    assert set(came_out) == set(good)
    assert dict(came_out) == dict(good)
    assert all(event["source"]["offset"] == event["metadata"]["offset"] for event in enriched)
    assert len({event["event_id"] for event in enriched}) == [k for k, _ in inputs].count("good")
    assert {letter["offset"] for letter in dead} == {
        offset for offset, (kind, _) in enumerate(inputs) if kind not in ("good", "tombstone")
    }


def test_the_next_batch_is_enriched_while_one_is_published(models):
    broker, second_is_enriched = FlakyBroker(), threading.Event()
    source = Partition([record(0, "good", "first"), record(1, "good", "second")], 1, broker)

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
    source = Partition([record(0, "good")], 1, broker)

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


def published(records, models):
    deliver(records, models, broker := FlakyBroker())
    return broker.log


def test_the_same_input_gets_another_ce_id_each_time(models):
    log = published([record(0, "good"), record(1, "tombstone")] * 2, models)

    assert log[0].value == log[2].value
    assert len({dict(message.headers)["ce_id"] for message in log}) == 4


OWN = Source(topic="in", partition=0, offset=7, timestamp_ms=1)
ORIGINAL = Source(topic="in", partition=2, offset=3, timestamp_ms=4)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([], OWN),
        ([source_header(ORIGINAL)], ORIGINAL),
        ([source_header(ORIGINAL.model_copy(update={"topic": "another"}))], OWN),
        ([("patentstream_source", b"{"), ("patentstream_source", None)], OWN),
    ],
)
def test_the_source_is_the_input_or_else_the_original_that_it_replays(models, headers, expected):
    inputs = [record(7, kind, headers=headers) for kind in ("good", "tombstone")]

    event, tombstone = published(inputs, models)

    assert json.loads(event.value)["source"] == expected.model_dump()
    assert source_in(tombstone.headers) == expected


def test_a_tombstone_is_handed_on_under_the_key_of_its_filing(models):
    trace = [("traceparent", b"00-ab")]
    inputs = [record(0, "good", " é\u00a0"), record(1, "tombstone", " é\u00a0", trace)]

    event, tombstone = published(inputs, models)

    assert tombstone[:3] == (SETTINGS.enriched_topic, event.key, None)
    headers = dict(tombstone.headers)
    assert (headers["ce_type"], headers["traceparent"]) == (
        b"patentstream.filing.deleted",
        b"00-ab",
    )


@pytest.mark.parametrize("key", [None, b"", b" ", b"\xff", b"x" * 1_001])
def test_a_tombstone_without_a_usable_key_is_only_counted(models, key):
    tombstone, counted = (
        record(0, "tombstone"),
        ("patentstream_events_total", {"outcome": "tombstone"}),
    )
    tombstone.key, before = key, REGISTRY.get_sample_value(*counted)

    assert published([tombstone], models) == []
    assert REGISTRY.get_sample_value(*counted) == before + 1


def test_events_of_an_older_triton_wait_for_its_upgrade(models):
    current = models.enrich([record(0, "good").value])
    older = current._replace(results=[current.results[0]._replace(json=b'{"metadata":null}')])

    [message] = published([record(0, "good")], Mock(enrich=Mock(side_effect=[older, current])))

    assert json.loads(message.value)["id"] == "a"


def test_the_worker_is_not_ready_while_writes_are_refused(models):
    status, broker, faults = Status(60), FlakyBroker(["refused"] * 2), []

    async def delay():
        faults.append("writes are refused: refused" in status.why_not_ready())

    broker.delay = delay

    deliver([record(0, "good")], models, broker, status)

    assert (faults, status.write_refusal) == ([False, True, True], "")


def failing(function, when):
    def fail_or_call(first, *others):
        if when(first):
            raise KeyError("confidential")
        return function(first, *others)

    return fail_or_call


@pytest.mark.parametrize("place", ["_source_of", "_headers", "the models' client", "fetching"])
def test_a_record_that_the_workers_own_code_fails_on_is_dead_lettered(models, monkeypatch, place):
    inputs = [record(0, "good"), record(1, "good", "odd", [("odd", b"")]), record(2, "tombstone")]
    if place == "the models' client":
        models = Mock(enrich=failing(models.enrich, lambda events: inputs[1].value in events))
    elif place == "fetching":
        monkeypatch.setattr(fetched, "headers_of", failing(Message.headers, Message.offset))
        inputs[1] = fetched.record_of(Message("in", 0, 1, b"odd", inputs[1].value))
    else:
        faulty = failing(getattr(result_message, place), lambda each: ("odd", b"") in each.headers)
        monkeypatch.setattr(result_message, place, faulty)

    event, dead, tombstone = published(inputs, models)

    letter = DeadLetter.model_validate_json(dead.value)
    assert (offset_of(event), letter.offset, offset_of(tombstone)) == (0, 1, 2)
    assert letter.value.raw() == inputs[1].value
    assert "KeyError" in letter.reason
    assert "confidential" not in letter.reason


@pytest.mark.parametrize("kind", ["good", "tombstone"])
def test_no_record_is_blamed_when_the_worker_fails_on_all_of_its_kind(models, monkeypatch, kind):
    is_tombstone = kind == "tombstone"
    faulty = failing(result_message._source_of, lambda each: (each.value is None) == is_tombstone)
    monkeypatch.setattr(result_message, "_source_of", faulty)
    broker = FlakyBroker()
    source = Partition([record(0, kind)], 1, broker)

    with pytest.raises(KeyError):
        deliver_all(source.batches(), models, broker)

    assert (source.finished, broker.log) == (0, [])
