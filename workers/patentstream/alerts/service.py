"""Runs the `alerts` service: one loop for Kafka, and a thread for each webhook."""

import logging
import os
import signal
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Literal

from kafka.errors import KafkaError

from patentstream.alerts import metrics
from patentstream.alerts.firing import Firing, remember_published
from patentstream.alerts.kafka_clients import KafkaClients
from patentstream.alerts.outboxes import Outboxes
from patentstream.alerts.positions import Positions
from patentstream.alerts.rules import Rules
from patentstream.alerts.state import AlertState
from patentstream.alerts.webhook import Webhook
from patentstream.errors import SetupError
from patentstream.health.endpoints import serve_status
from patentstream.health.status import Status
from patentstream.kafka.gaps import Gap, report_gap, start_counting_gaps
from patentstream.kafka.topics import MissingTopicError, require_compaction, require_topics
from patentstream.settings import Settings
from patentstream_models.process_tuning import settle_for_serving

log = logging.getLogger(__name__)

Start = Literal["saved", "oldest", "now"]

_REFRESH_SECONDS = 1.0
_KAFKA_SILENT_SECONDS = 15.0
_EXIT_GRACE_SECONDS = 4.0


class _AlertsStatus(Status):
    """Readiness depends on Kafka alone. A webhook that is down shows in the metrics."""

    refreshed_at = float("-inf")

    def why_not_ready(self) -> list[str]:
        if self.stopping or not self.partitions:
            return ["stopping" if self.stopping else "starting"]
        silent = time.monotonic() - self.refreshed_at > _KAFKA_SILENT_SECONDS
        return ["Kafka does not answer"] if silent else []


def run_alerts(settings: Settings, rules: Rules, start: Start, resend_refused: bool) -> None:
    """Runs until SIGTERM. A kill at any other point loses nothing, but may repeat a message."""
    webhooks = {n: Webhook(n, spec, settings.secrets_dir) for n, spec in rules.webhooks.items()}
    status = _AlertsStatus(settings.stall_seconds)
    serve_status(
        settings.metrics_host, settings.alerts_metrics_port, status, "--alerts-metrics-port"
    )
    require_topics(settings, [settings.enriched_topic, *settings.alert_topics])
    require_compaction(settings, settings.alerts_state_topic)
    with ExitStack() as stack:
        kafka = KafkaClients(settings, status, stack)
        service = _Service(settings, rules, webhooks, kafka, status, start)
        service.start(start, resend_refused)
        settle_for_serving()
        log.info("starting", extra={"rules": len(rules.rules), "webhooks": len(webhooks)})
        try:
            service.run()
        except SetupError:
            raise
        except Exception:
            log.exception("stopping after an unexpected error")  # a traceback could quote a filing
            raise SystemExit(1) from None
    log.info("stopped")


class _Service:
    def __init__(
        self,
        settings: Settings,
        rules: Rules,
        webhooks: dict[str, Webhook],
        kafka: KafkaClients,
        status: _AlertsStatus,
        start: Start,
    ) -> None:
        self._settings, self._kafka, self._status = settings, kafka, status
        for topic in settings.alert_topics:
            start_counting_gaps(topic)
        self._state_instance = kafka.instance_of(settings.alerts_state_topic)
        state = AlertState(settings.alerts_state_topic, kafka.take_over_state(), kafka.write)
        self._state, self._positions = state, Positions(state.positions, settings.enriched_topic)
        if start == "oldest":
            self._positions.forget()
        self._firing = Firing(
            rules.rules, state, self._positions, settings.alerts_topic, kafka.write
        )
        self._follower = kafka.follower(self._positions)
        posts = {name: webhook.post for name, webhook in webhooks.items()}
        self._outboxes = Outboxes(posts, state.webhooks, settings.alerts_topic)
        self._stop = threading.Event()

    def start(self, start: Start, resend_refused: bool) -> None:
        instance = self._kafka.instance_of(self._settings.alerts_topic)
        alerts = self._kafka.alerts_range()
        has_positions = bool(self._state.positions.values)
        # Positions are stored before any alert is written, so alerts without them show a loss.
        is_state_lost = not has_positions and alerts.end > 0
        if is_state_lost:
            report_gap(Gap.OFFSETS_LOST, self._settings.enriched_topic)
            report_gap(Gap.OFFSETS_LOST, self._settings.alerts_topic)
            remember_published(self._state, self._kafka.all_alerts())
        first = alerts.start if is_state_lost else alerts.end
        self._outboxes.open(instance, alerts, first, resend_refused)
        self._follow(skip_existing=start == "now" and not has_positions and not is_state_lost)
        self._positions.save()

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._drain)
        threads = [
            threading.Thread(target=self._deliver, args=[name], daemon=True)
            for name in self._outboxes.by_name
        ]
        for thread in threads:
            thread.start()
        while not self._status.stopping:
            try:
                self._round()
            except (KafkaError, MissingTopicError) as error:
                self._kafka.wait_after(error)
        log.info("draining")
        self._stop.set()
        deadline = time.monotonic() + self._settings.drain_seconds
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        self._outboxes.save()

    def _round(self) -> None:
        self._firing.handle(self._kafka.poll(self._follower), datetime.now(UTC))
        self._outboxes.save()
        self._status.step()
        if time.monotonic() - self._status.refreshed_at >= _REFRESH_SECONDS:
            self._restore_state_if_recreated()
            self._follow()
            instance = self._kafka.instance_of(self._settings.alerts_topic)
            self._outboxes.follow(instance, self._kafka.alerts_range())
            self._status.refreshed_at = time.monotonic()
        self._outboxes.refill(self._kafka.read_alerts)

    def _restore_state_if_recreated(self) -> None:
        """Only changes are written otherwise, so the next start would find part of the state."""
        topic = self._settings.alerts_state_topic
        if (instance := self._kafka.instance_of(topic)) != self._state_instance:
            report_gap(Gap.RECREATED, topic)
            self._kafka.claim_state()
            self._state.save_all()
            self._state_instance = instance

    def _follow(self, skip_existing: bool = False) -> None:
        metrics.LAG.set(self._follower.refresh(skip_existing))
        self._status.partitions = [each.partition for each in self._follower.partitions]

    def _deliver(self, name: str) -> None:
        try:
            while not self._stop.wait(self._outboxes.by_name[name].send_next(timeout_seconds=1)):
                pass
        except Exception:
            log.exception("stopping after an unexpected error", extra={"webhook": name})
            os._exit(1)

    def _drain(self, *_: object) -> None:
        """Asks the loop to stop. The timer ends the process if the loop is stuck on Kafka."""
        self._status.stopping = True
        timer = threading.Timer(self._settings.drain_seconds + _EXIT_GRACE_SECONDS, os._exit, [0])
        timer.daemon = True
        timer.start()
