"""Feeds the input topic, and compares what comes out with what went in."""

import json
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle

from patentstream.kafka.offsets import committed_lag
from patentstream_models.events.source import Source
from tests.faults.cluster import OUTPUT_LIMIT_BYTES
from tests.faults.reader import Arrival, Reader
from tests.kafka_tools import new_consumer, new_producer
from tests.support import encoded, eventually

# Few enough that each id is sent many times, which puts their order to the test.
IDS = 500


@dataclass
class Input:
    id: str
    timestamp_ms: int
    """No two inputs share one, so it names an input even in a recreated topic."""
    content: int | None
    """The serial in its metadata: its own, or that of the input which it repeats."""
    is_bad: bool = False
    source: Source | None = None


class Ledger:
    def __init__(self, settings, filings):
        self._settings = settings
        self._filings = cycle(filings)
        self.reconnect()
        self._consumer = new_consumer(settings, *settings.topics[1:])
        self._reader = Reader()
        self.inputs = []
        self.tombstones = self.expired = 0
        self.awaited = set()
        self.reasons = {}
        self.last_published_ms = {}
        """When each input's result was last handed to a producer."""
        self._serial_at = {}
        self._written_off, self._replayed, self._misnamed = set(), set(), set()
        self._times_out = Counter()
        self._event_ids = defaultdict(set)

    def reconnect(self, partitioner="murmur2_random"):
        self._producer = new_producer(self._settings, partitioner=partitioner)

    def close(self):
        self._consumer.close()

    @property
    def sent(self):
        return len(self.inputs)

    def send_filings(self, count):
        for _ in range(count):
            self.send_filing(self._next_id())

    def send_filing(self, name, title=None, padding=None, is_bad=False):
        """Returns the serial and the value, for `send_again`."""
        filing, serial = next(self._filings), self.sent
        changes = {"id": name, "title": title or filing["title"]}
        value = encoded(filing | changes | {"metadata": {"serial": serial, "padding": padding}})
        self._send(name, value, serial, is_bad)
        return serial, value

    def send_again(self, serial, value):
        """As a new input, which takes back the edits in between."""
        self._send(self.inputs[serial].id, value, serial)

    def send_tombstone(self, name):
        self.tombstones += 1
        self._send(name, None, None)

    def send_bad(self, kind):
        name = self._next_id()
        if kind == "tombstone":
            return self.send_tombstone(name)
        if kind == "garbage":
            return self._send(name, b"\xff\x00 not JSON", None, is_bad=True)
        if kind == "oversized":
            return self.send_filing(name, padding="x" * (OUTPUT_LIMIT_BYTES + 1), is_bad=True)
        return self.send_filing(name, title=kind, is_bad=True)

    def replay(self, serial, value):
        """Writes what `dead-letters replay` does when it has not seen a correction."""
        sent = self.inputs[serial]
        headers = {"patentstream_source": sent.source.model_dump_json()}
        self._producer.produce(self._settings.input_topic, value, sent.id, headers=headers)
        self._replayed.add(serial)
        self.awaited.add(serial)

    def _next_id(self):
        return f"F{self.sent % IDS}"

    def _send(self, name, value, content, is_bad=False):
        earliest = self.inputs[-1].timestamp_ms + 1 if self.inputs else 0
        at = max(earliest, time.time_ns() // 10**6)
        sent, topic = Input(name, at, content, is_bad), self._settings.input_topic

        def confirmed(error, message):
            assert error is None, error
            place = {"partition": message.partition(), "offset": message.offset()}
            sent.source = Source(topic=topic, **place, timestamp_ms=at)

        self._producer.produce(topic, value, name, on_delivery=confirmed, timestamp=at)
        self._serial_at[at] = self.sent
        self.awaited.add(self.sent)
        self.inputs.append(sent)

    def flush(self):
        assert self._producer.flush(120) == 0

    def write_off_awaited(self):
        """They were removed from the input topic unread. Returns their number."""
        count = len(self.awaited)
        self._written_off |= self.awaited
        self.expired += count
        self.awaited.clear()
        return count

    def await_again(self, first_serial):
        self.awaited |= set(range(first_serial, self.sent))

    def settle(self):
        self.read_until()
        if not self.awaited:
            eventually(lambda: committed_lag(self._settings) == 0)

    @contextmanager
    def order_not_promised(self):
        """Within this, only `source` tells which event is the newest."""
        yield
        self.settle()
        self._read_the_rest()
        self._reader.forget_order()

    def read_until(self, at_most_awaited=0, patience=120):
        """Gives up when nothing has come out for `patience` seconds."""
        self.flush()
        last_news = time.monotonic()
        while len(self.awaited) > at_most_awaited and time.monotonic() - last_news < patience:
            if self.read(0.02):
                last_news = time.monotonic()

    def read(self, seconds):
        messages = [each for each in self._consumer.consume(1000, seconds) if not each.error()]
        for message in messages:
            if message.topic() == self._settings.enriched_topic:
                serial = self._take_enriched(message)
            else:
                letter = json.loads(message.value())
                serial = self._serial_at[letter["timestamp_ms"]]
                self.reasons[serial] = letter["reason"]
            self._times_out[serial] += 1
            self.last_published_ms[serial] = message.timestamp()[1]
            self.awaited.discard(serial)
        return messages

    def _take_enriched(self, message):
        headers, content, name = dict(message.headers()), None, message.key().decode()
        if message.value() is None:
            source = Source.model_validate_json(headers["patentstream_source"])
            serial = self._serial_at[source.timestamp_ms]
        else:
            event = json.loads(message.value())
            source, content = Source(**event["source"]), event["metadata"]["serial"]
            serial = self._serial_at[source.timestamp_ms]
            self._event_ids[serial].add(event["event_id"])
        sent = self.inputs[serial]
        if (name, content, source) != (sent.id, sent.content, sent.source):
            self._misnamed.add(serial)
        self._reader.take(Arrival(name, serial, headers["ce_id"], source))
        return serial

    def _read_the_rest(self):
        while self.read(0.5):
            pass

    @property
    def duplicated(self):
        return sum(times - 1 for times in self._times_out.values())

    def violations(self):
        """All zero when the promise was kept."""
        self._read_the_rest()
        bad = {serial for serial, sent in enumerate(self.inputs) if sent.is_bad}
        newest = {
            sent.id: serial
            for serial, sent in enumerate(self.inputs)
            if not sent.is_bad and serial not in self._written_off
        }
        return {
            "lost": len(self.awaited),
            "good but dead-lettered": len(self.reasons.keys() - bad),
            "bad but enriched": len(self._event_ids.keys() & bad - self._replayed),
            "duplicate with another event_id": sum(len(i) > 1 for i in self._event_ids.values()),
            "with the wrong source": len(self._misnamed),
        } | self._reader.violations(newest)
