"""Feeds the input topic, and compares what comes out with what went in."""

import json
import time
from collections import Counter, defaultdict
from itertools import cycle

from tests.faults.cluster import OUTPUT_LIMIT_BYTES
from tests.kafka_tools import new_consumer, new_producer
from tests.support import encoded

# Few enough that each id is sent many times, which puts their order to the test.
IDS = 500


class Ledger:
    def __init__(self, settings, filings):
        self._settings = settings
        self._filings = cycle(filings)
        self._producer = new_producer(settings)
        self._consumer = new_consumer(settings, *settings.topics[1:])
        self.sent = 0
        self.tombstones = 0
        self.awaited = set()
        self.reasons = {}
        self._bad = set()
        self._serial_at = {}
        self._times_out = Counter()
        self._event_ids = defaultdict(set)
        self._order = defaultdict(list)

    def close(self):
        self._consumer.close()

    def send_filings(self, count):
        for _ in range(count):
            self._send(self._next_filing())

    def send_bad(self, kind):
        if kind == "tombstone":
            self.tombstones += 1
            self._producer.produce(self._settings.input_topic, None, f"F{self.sent % IDS}")
            return
        self._bad.add(self.sent)
        if kind == "garbage":
            self._send(b"\xff\x00 not JSON")
        elif kind == "oversized":
            self._send(self._next_filing(padding="x" * (OUTPUT_LIMIT_BYTES + 1)))
        else:
            self._send(self._next_filing(title=kind))

    def _next_filing(self, title=None, padding=None):
        filing = next(self._filings)
        metadata = {"serial": self.sent, "padding": padding}
        changes = {"id": f"F{self.sent % IDS}", "title": title or filing["title"]}
        return encoded(filing | changes | {"metadata": metadata})

    def _send(self, value):
        serial = self.sent

        def confirmed(error, message):
            assert error is None, error
            self._serial_at[message.partition(), message.offset()] = serial

        topic = self._settings.input_topic
        self._producer.produce(topic, value, f"F{serial % IDS}", on_delivery=confirmed)
        self.awaited.add(serial)
        self.sent += 1

    def read_until(self, at_most_awaited=0, patience=120):
        """Gives up when nothing has come out for `patience` seconds."""
        assert self._producer.flush(120) == 0
        last_news = time.monotonic()
        while len(self.awaited) > at_most_awaited and time.monotonic() - last_news < patience:
            if self.read(0.02):
                last_news = time.monotonic()

    def read(self, seconds):
        messages = [each for each in self._consumer.consume(1000, seconds) if not each.error()]
        for message in messages:
            event = json.loads(message.value())
            if message.topic() == self._settings.enriched_topic:
                serial = event["metadata"]["serial"]
                self._event_ids[serial].add(event["event_id"])
                self._order[event["id"]].append(serial)
            else:
                serial = self._serial_at[event["partition"], event["offset"]]
                self.reasons[serial] = event["reason"]
            self._times_out[serial] += 1
            self.awaited.discard(serial)
        return messages

    @property
    def duplicated(self):
        return sum(times - 1 for times in self._times_out.values())

    def violations(self):
        """All zero when the promise was kept."""
        while self.read(0.5):
            pass
        return {
            "lost": len(self.awaited),
            "good but dead-lettered": len(self.reasons.keys() - self._bad),
            "bad but enriched": len(self._event_ids.keys() & self._bad),
            "duplicate with another event_id": sum(len(i) > 1 for i in self._event_ids.values()),
            "ids out of order": sum(not _in_order(serials) for serials in self._order.values()),
        }


def _in_order(serials):
    """A stretch may repeat, but first appearances ascend and the newest comes last."""
    firsts = list(dict.fromkeys(serials))
    return firsts == sorted(firsts) and serials[-1] == firsts[-1]
