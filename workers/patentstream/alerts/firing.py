"""Writes the alerts and digests that events fire: at least once, and once for each application."""

import logging
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from pydantic import ValidationError

from patentstream.alerts import metrics
from patentstream.alerts.events import MAX_DIGEST_ALERTS, Alert, Digest
from patentstream.alerts.idempotency import alert_keys
from patentstream.alerts.matcher import Matcher
from patentstream.alerts.rules import Rule
from patentstream.alerts.state import AlertState, Write, position_key
from patentstream.kafka.records import Message, Record, cloud_event_headers
from patentstream_models.events.enriched import EnrichedFiling

log = logging.getLogger(__name__)

WEBHOOK_HEADER = "webhook"
_FULL_DIGEST_BYTES = 200_000
_MAX_UNWRITTEN = 1_000


class Firing:
    def __init__(self, rules: Sequence[Rule], state: AlertState, topic: str, write: Write) -> None:
        self._matcher = Matcher(rules)
        self._rules = {rule.name.casefold(): rule for rule in rules}
        self._state, self._topic, self._write = state, topic, write
        self._unwritten: list[Message] = []
        self._opened = {
            name: Alert.model_validate_json(held.partition(b"\n")[0]).time
            for name, held in state.held.values.items()
            if held
        }
        """When each open digest got its first alert."""
        for rule in rules:  # a series that starts at zero lets `increase()` see its first match
            metrics.MATCHES.labels(rule.name, "fired")

    def handle(self, records: Iterable[Record], now: datetime) -> None:
        """Checks the records and closes the digests that are due. Call it without records too."""
        for record in records:
            if event := _read(record):
                self._fire(event, now)
            key = position_key(record.topic, record.partition)
            self._state.positions.put(key, b"%d" % (record.offset + 1))
            if len(self._unwritten) >= _MAX_UNWRITTEN:
                self._commit()
        for name, opened in list(self._opened.items()):
            rule = self._rules.get(name)  # the rule or its `digest` may have been removed
            if now >= opened + ((rule and rule.digest) or timedelta()):
                self._close_digest(name, now)
        self._commit()

    def _commit(self) -> None:
        """Each step is confirmed before the next, so a crash can repeat an alert but lose none."""
        # 1. Alerts and closed digests are on their topic.
        if self._unwritten:
            self._write(self._unwritten)
            self._unwritten = []
        # 2. Open digests hold their new alerts, and closed ones are emptied.
        self._state.held.save()
        # 3. Only now do those alerts count as fired.
        self._state.fired.save()
        # 4. And only now do their events count as read.
        self._state.positions.save()

    def _fire(self, event: EnrichedFiling, now: datetime) -> None:
        for rule, reasons in self._matcher.matches(event, now.date()):
            is_new = is_first(self._state, rule, event)
            metrics.MATCHES.labels(rule.name, "fired" if is_new else "repeated").inc()
            if is_new:
                alert = Alert.of(rule.name, event, reasons, now)
                self._hold(alert, now) if rule.digest else self._send(alert)

    def _hold(self, alert: Alert, now: datetime) -> None:
        name = alert.rule.casefold()
        held = self._state.held.get(name)
        if f'"key":"{alert.key}"'.encode() in held:  # after a crash between steps 2 and 3
            return
        held += alert.model_dump_json().encode() + b"\n"
        self._state.held.put(name, held)
        self._opened.setdefault(name, now)
        if held.count(b"\n") >= MAX_DIGEST_ALERTS or len(held) >= _FULL_DIGEST_BYTES:
            self._close_digest(name, now)

    def _close_digest(self, name: str, now: datetime) -> None:
        lines = self._state.held.get(name).splitlines()
        self._send(Digest.of([Alert.model_validate_json(line) for line in lines], now))
        self._state.held.put(name, b"")
        del self._opened[name]

    def _send(self, event: Alert | Digest) -> None:
        rule = self._rules.get(event.rule.casefold())
        headers = [
            *cloud_event_headers(event.type.encode(), event.key.encode()),
            *((WEBHOOK_HEADER, name.encode()) for name in (rule.webhook if rule else ())),
        ]
        value = event.model_dump_json().encode()
        self._unwritten.append(Message(self._topic, event.key.encode(), value, headers))


def is_first(state: AlertState, rule: Rule, event: EnrichedFiling) -> bool:
    """Records that the rule fires for this application, and returns if that is the first time."""
    were_new = [state.remember(key) for key in alert_keys(rule.name, event)]
    return all(were_new)


def _read(record: Record) -> EnrichedFiling | None:
    if record.value is None:
        return None
    try:
        event = EnrichedFiling.model_validate_json(record.value)
    except ValidationError:
        place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
        log.warning("not an enriched event", extra=place)
        metrics.EVENTS.labels("invalid").inc()
        return None
    metrics.EVENTS.labels("checked").inc()
    return event
