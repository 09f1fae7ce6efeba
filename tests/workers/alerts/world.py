"""Firing and outboxes on topics in memory, which can fail after any part of any write."""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace

from patentstream.alerts.firing import Firing
from patentstream.alerts.outbox import Outbox, Progress, refill
from patentstream.alerts.positions import Positions
from patentstream.alerts.state import AlertState
from patentstream.alerts.webhook import PostResult
from patentstream.kafka.sources import source_header
from patentstream_models.events.source import Source
from tests.alerts_tools import event, rule

RULES = [
    rule(name="single", company="Acme", webhook=["one", "two"]),
    rule(name="gathered", company="Acme", webhook="two", digest="1h"),
    rule(name="other", company="Bolt", webhook="one"),
]
DELIVERED, FAILED, REFUSED = PostResult("delivered"), PostResult("failed"), PostResult("refused")


class KilledError(Exception):
    pass


def source(offset, partition=0, timestamp_ms=None):
    time = offset if timestamp_ms is None else timestamp_ms
    return Source(topic="filed", partition=partition, offset=offset, timestamp_ms=time)


class World:
    def __init__(self):
        self.topics = defaultdict(list)
        self.now = datetime(2027, 1, 1, tzinfo=UTC)
        self.answers = {"one": DELIVERED, "two": DELIVERED}
        self.received = {"one": [], "two": []}
        self.kill = None
        """After how many writes, and which messages of the next one still arrive."""
        self.start()

    def start(self, rules=RULES, resend=False, from_start=False):
        self.kill = None
        self.state = AlertState("state", self.topics["state"], self.write)
        self.positions = Positions(self.state.positions, "enriched")
        if from_start:
            self.positions.forget()
        self.firing = Firing(rules, self.state, self.positions, "alerts", self.write)
        self.outboxes = []
        for name in self.answers:
            saved = Progress.model_validate_json(self.state.webhooks.get(name) or '{"offset": 0}')
            self.outboxes.append(Outbox(name, partial(self.post, name), saved, resend))

    def enrich(self, number, company="Acme", **fields):
        fields = {"id": f"id-{number}", "application_number": f"17/000,{number:03}"} | fields
        self.append("enriched", None, event(assignee=company, **fields).to_json())

    def delete(self, number, place):
        self.append("enriched", f"id-{number}".encode(), None, [source_header(place)])

    def append(self, topic, key, value, headers=()):
        place = {"topic": topic, "partition": 0, "offset": len(self.topics[topic]), "timestamp": 0}
        self.topics[topic].append(SimpleNamespace(**place, key=key, value=value, headers=headers))

    def write(self, messages):
        writes_left, arrive = self.kill or (1, 0)
        for number, message in enumerate(messages):
            if writes_left or arrive >> number % 4 & 1:
                self.append(*message)
        if not writes_left:
            raise KilledError
        self.kill = self.kill and (writes_left - 1, arrive)

    def read(self, start):
        records = self.topics["alerts"][start : start + 7]
        return records, start + len(records)

    def post(self, name, sent):
        if self.answers[name] == DELIVERED:
            self.received[name].append(sent.model_dump(mode="json"))
        return self.answers[name]

    def run(self, rounds=1):
        for _ in range(rounds):
            position = self.positions.position("enriched:id", 0) or 0
            self.firing.handle(self.topics["enriched"][position : position + 3], self.now)
            refill(self.outboxes, self.read, len(self.topics["alerts"]))
            for each in self.outboxes:
                each.send_next(timeout_seconds=0)
                self.state.webhooks.put(each.name, each.progress.model_dump_json().encode())
            self.state.webhooks.save()

    def finish(self):
        self.answers = dict.fromkeys(self.answers, DELIVERED)
        self.run(len(self.topics["enriched"]))
        self.now += timedelta(hours=1)
        self.run(len(self.topics["alerts"]) + 5)

    @property
    def published(self):
        return [json.loads(record.value) for record in self.topics["alerts"]]


def fired(messages):
    alerts = [alert for each in messages for alert in each.get("alerts", [each])]
    return [(alert["rule"], alert["application_number"]) for alert in alerts]
