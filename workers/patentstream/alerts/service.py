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
from patentstream.alerts.firing import Firing
from patentstream.alerts.kafka_clients import KafkaClients
from patentstream.alerts.outbox import Outbox, Progress, refill
from patentstream.alerts.rules import Rules
from patentstream.alerts.state import AlertState
from patentstream.alerts.webhook import Webhook
from patentstream.errors import SetupError
from patentstream.health.endpoints import serve_status
from patentstream.health.status import Status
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
        service = _Service(settings, rules, kafka, status)
        service.open_outboxes(webhooks, resend_refused)
        service.start_reading(start)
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
        self, settings: Settings, rules: Rules, kafka: KafkaClients, status: _AlertsStatus
    ) -> None:
        self._settings, self._kafka, self._status = settings, kafka, status
        self._state = AlertState(settings.alerts_state_topic, kafka.take_over_state(), kafka.write)
        self._firing = Firing(rules.rules, self._state, settings.alerts_topic, kafka.write)
        self._follower = kafka.follower(self._state.positions)
        self._alerts = kafka.alerts_range()
        self._outboxes: list[Outbox] = []
        self._stop = threading.Event()

    def open_outboxes(self, webhooks: dict[str, Webhook], resend_refused: bool) -> None:
        for name, webhook in webhooks.items():
            saved = self._state.webhooks.get(name)
            end = Progress(offset=self._alerts.end)
            progress = Progress.model_validate_json(saved) if saved else end
            if self._alerts.was_recreated_since(progress.offset):
                progress = Progress(offset=0)
            self._outboxes.append(Outbox(name, webhook.post, progress, resend_refused))
        self._save_progress()  # or a crash would make a new webhook skip its first alerts

    def start_reading(self, start: Start) -> None:
        positions = self._state.positions
        is_first_start = not positions.values
        if start == "oldest":
            positions.values.clear()
        self._follow(skip_existing=start == "now" and is_first_start)
        positions.save()

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._drain)
        threads = [
            threading.Thread(target=self._deliver, args=[outbox], daemon=True)
            for outbox in self._outboxes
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
        self._save_progress()

    def _round(self) -> None:
        self._firing.handle(self._kafka.poll(), datetime.now(UTC))
        self._save_progress()
        self._status.step()
        if time.monotonic() - self._status.refreshed_at >= _REFRESH_SECONDS:
            self._follow()
            earlier, self._alerts = self._alerts, self._kafka.alerts_range()
            if self._alerts.was_recreated_since(earlier.end):
                raise SetupError(f"{self._settings.alerts_topic} has lost records. Start again.")
            self._status.refreshed_at = time.monotonic()
        refill(self._outboxes, self._kafka.read_alerts, self._alerts.end)

    def _follow(self, skip_existing: bool = False) -> None:
        metrics.LAG.set(self._follower.refresh(skip_existing))
        self._status.partitions = [each.partition for each in self._follower.partitions]

    def _save_progress(self) -> None:
        for outbox in self._outboxes:
            self._state.webhooks.put(outbox.name, outbox.progress.model_dump_json().encode())
        self._state.webhooks.save()

    def _deliver(self, outbox: Outbox) -> None:
        try:
            while not self._stop.wait(outbox.send_next(timeout_seconds=1)):
                pass
        except Exception:
            log.exception("stopping after an unexpected error", extra={"webhook": outbox.name})
            os._exit(1)

    def _drain(self, *_: object) -> None:
        """Asks the loop to stop. The timer ends the process if the loop is stuck on Kafka."""
        self._status.stopping = True
        timer = threading.Timer(self._settings.drain_seconds + _EXIT_GRACE_SECONDS, os._exit, [0])
        timer.daemon = True
        timer.start()
