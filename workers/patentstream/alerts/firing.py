"""Writes the alerts and digests that events fire: at least once, and once for each application."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import batched

from pydantic import ValidationError

from patentstream.alerts import metrics
from patentstream.alerts.events import ALERT_OR_DIGEST, MAX_DIGEST_ALERTS, Alert, Digest
from patentstream.alerts.idempotency import alert_keys
from patentstream.alerts.latest_sources import LatestSources
from patentstream.alerts.matcher import Matcher
from patentstream.alerts.open_digests import OpenDigests
from patentstream.alerts.positions import Positions
from patentstream.alerts.rules import Rule
from patentstream.alerts.state import AlertState, Write
from patentstream.kafka.records import Message, Record, cloud_event_headers
from patentstream.kafka.sources import source_in
from patentstream_models.events.enriched import EnrichedFiling

log = logging.getLogger(__name__)

WEBHOOK_HEADER = "webhook"
_MAX_UNWRITTEN = 1_000


class Firing:
    def __init__(
        self,
        rules: Sequence[Rule],
        state: AlertState,
        positions: Positions,
        topic: str,
        write: Write,
    ) -> None:
        self._matcher = Matcher(rules)
        self._rules = {rule.name.casefold(): rule for rule in rules}
        self._state, self._topic, self._write = state, topic, write
        self._unwritten: list[Message] = []
        self._positions = positions
        self._sources = LatestSources(state.sources)
        self._digests = OpenDigests(state.held)
        for rule in rules:  # a series that starts at zero lets `increase()` see its first match
            metrics.MATCHES.labels(rule.name, "fired")

    def handle(self, records: Iterable[Record], now: datetime) -> None:
        """Checks the records and closes the digests that are due. Call it without records too."""
        for name in self._digests.opened():
            if not (name in self._rules and self._rules[name].digest):  # the rules have changed
                self._close_digest(name, now)
        for record in records:
            outcome = self._delete(record) if record.value is None else self._check(record, now)
            metrics.EVENTS.labels(outcome).inc()
            self._positions.advance_past(record)
            if len(self._unwritten) >= _MAX_UNWRITTEN:
                self._commit()
        for name, opened in self._digests.opened().items():
            period = self._rules[name].digest
            if (period and now >= opened + period) or self._digests.is_full(name):
                self._close_digest(name, now)
        self._commit()

    def _commit(self) -> None:
        """Each step is confirmed before the next, so a crash can repeat an alert but lose none."""
        # 1. Alerts and closed digests are on their topic.
        if self._unwritten:
            self._write(self._unwritten)
            self._unwritten = []
        # 2. Only now do they count as fired.
        self._state.fired.save()
        # 3. Open digests hold their changes, and closed ones are emptied.
        self._state.held.save()
        # 4. Any sooner, an event that is read again could be stale before it has had its effect.
        self._state.sources.save()
        # 5. And only now do the events count as read.
        self._positions.save()

    def _delete(self, tombstone: Record) -> str:
        key = tombstone.key or b""
        if not self._sources.admit(key, source_in(tombstone.headers)):
            return "stale"
        filing_id = key.decode(errors="replace")
        self._withdraw(filing_id, self._digests.holding(filing_id))
        return "deleted"

    def _check(self, record: Record, now: datetime) -> str:
        try:
            event = EnrichedFiling.model_validate_json(record.value or b"")
        except ValidationError:
            place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            log.warning("not an enriched event", extra=place)
            return "invalid"
        if not self._sources.admit(event.id.encode(), event.source):
            return "stale"
        self._fire(event, now)
        return "checked"

    def _fire(self, event: EnrichedFiling, now: datetime) -> None:
        # Without a source, an event may be older than the one that a digest holds.
        outdated = self._digests.holding(event.id) if event.source else set()
        for rule, reasons in self._matcher.matches(event, now.date()):
            name, is_new = rule.name.casefold(), False
            if name in outdated:
                outdated.remove(name)
                self._digests.replace(name, event.id, Alert.of(rule.name, event, reasons, now))
            elif rule.digest and not any(map(self._state.has_fired, alert_keys(name, event))):
                is_new = self._digests.add(name, Alert.of(rule.name, event, reasons, now))
            elif is_new := is_first(self._state, rule, event):
                self._send(Alert.of(rule.name, event, reasons, now))
            metrics.MATCHES.labels(rule.name, "fired" if is_new else "repeated").inc()
            if rule.digest and self._digests.is_full(name):
                self._close_digest(name, now)
        self._withdraw(event.id, outdated)

    def _withdraw(self, filing_id: str, digests: Iterable[str]) -> None:
        for name in digests:
            self._digests.replace(name, filing_id, None)
            metrics.MATCHES.labels(self._rules[name].name, "withdrawn").inc()

    def _close_digest(self, name: str, now: datetime) -> None:
        """An alert counts as fired only from here on, so one that is withdrawn can fire later."""
        alerts, keys = self._digests.close(name)
        for some in batched(alerts, MAX_DIGEST_ALERTS, strict=False):
            self._send(Digest.of(list(some), now))
        for key in sorted(keys):
            self._state.remember(key)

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


def remember_published(state: AlertState, published: Iterable[Record]) -> None:
    """Recovers from the alerts topic what has fired, after the state was lost."""
    for record in published:
        with suppress(ValidationError):
            sent = ALERT_OR_DIGEST.validate_json(record.value or b"")
            for alert in sent.alerts if isinstance(sent, Digest) else [sent]:
                for key in alert.all_keys():
                    state.remember(key)
    state.fired.save()
