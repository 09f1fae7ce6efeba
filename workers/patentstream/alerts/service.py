"""The running `alerts`: one loop for Kafka, and a thread for each webhook."""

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
from patentstream.alerts.kafka_topics import KafkaTopics
from patentstream.alerts.outbox import Outbox, Progress, refill
from patentstream.alerts.rules import Rules
from patentstream.alerts.state import State
from patentstream.alerts.webhook import Webhook
from patentstream.errors import SetupError
from patentstream.health.endpoints import serve_status
from patentstream.health.status import Status
from patentstream.kafka.topics import require_compaction, require_topics
from patentstream.settings import Settings
from patentstream_models.process_tuning import settle_for_serving

log = logging.getLogger(__name__)

Start = Literal["saved", "oldest", "now"]

_SURVEY_SECONDS = 1.0
_KAFKA_SILENT_SECONDS = 15.0
_LEAVE_SECONDS = 4.0


class _AlertsStatus(Status):
    """A webhook that is down is no fault of ours, and shows in the metrics."""

    surveyed = float("-inf")

    def why_not_ready(self) -> list[str]:
        if self.stopping or not self.partitions:
            return ["stopping" if self.stopping else "starting"]
        silent = time.monotonic() - self.surveyed > _KAFKA_SILENT_SECONDS
        return ["Kafka does not answer"] if silent else []


def run_alerts(settings: Settings, rules: Rules, start: Start, resend_refused: bool) -> None:
    """Until SIGTERM. To end at any other point is safe too, and may repeat a message."""
    webhooks = {n: Webhook(n, spec, settings.secrets_dir) for n, spec in rules.webhooks.items()}
    status = _AlertsStatus(settings.stall_seconds)
    serve_status(
        settings.metrics_host, settings.alerts_metrics_port, status, "--alerts-metrics-port"
    )
    require_topics(settings, [settings.enriched_topic, *settings.alert_topics])
    require_compaction(settings, settings.alerts_state_topic)
    with ExitStack() as stack:
        topics = KafkaTopics(settings, status, stack)
        service = _Service(settings, rules, topics, status)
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
        self, settings: Settings, rules: Rules, topics: KafkaTopics, status: _AlertsStatus
    ) -> None:
        self._settings, self._topics, self._status = settings, topics, status
        self._state = State(settings.alerts_state_topic, topics.take_over_state(), topics.write)
        self._firing = Firing(rules.rules, self._state, settings.alerts_topic, topics.write)
        self._alerts_end = topics.alerts_end()
        self._outboxes: list[Outbox] = []
        self._stop = threading.Event()

    def open_outboxes(self, webhooks: dict[str, Webhook], resend_refused: bool) -> None:
        for name, webhook in webhooks.items():
            saved = self._state.webhooks.get(name)
            end = Progress(offset=self._alerts_end)
            progress = Progress.model_validate_json(saved) if saved else end
            if progress.offset > end.offset:  # the topic was deleted and made again
                progress = Progress(offset=0)
            self._outboxes.append(Outbox(name, webhook.post, progress, resend_refused))
        self._save_progress()  # before a new webhook's first alert, which a crash would else skip

    def start_reading(self, start: Start) -> None:
        positions = self._state.positions
        is_first_start = not positions.values
        if start == "oldest":
            positions.values.clear()
        self._topics.follow(positions, from_now=start == "now" and is_first_start)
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
            except KafkaError as error:
                self._topics.wait_after(error)
        log.info("draining")
        self._stop.set()
        deadline = time.monotonic() + self._settings.drain_seconds
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        self._save_progress()

    def _round(self) -> None:
        self._firing.handle(self._topics.poll(), datetime.now(UTC))
        self._save_progress()
        self._status.step()
        if time.monotonic() - self._status.surveyed >= _SURVEY_SECONDS:
            self._topics.follow(self._state.positions)
            metrics.LAG.set(self._topics.lag())
            self._alerts_end, earlier_end = self._topics.alerts_end(), self._alerts_end
            if self._alerts_end < earlier_end:
                raise SetupError(f"{self._settings.alerts_topic} has lost records. Start again.")
            self._status.surveyed = time.monotonic()
        refill(self._outboxes, self._topics.read_alerts, self._alerts_end)

    def _save_progress(self) -> None:
        for outbox in self._outboxes:
            self._state.webhooks.put(outbox.name, outbox.progress.model_dump_json().encode())
        self._state.webhooks.save()

    def _deliver(self, outbox: Outbox) -> None:
        try:
            while not self._stop.wait(outbox.send_next(patience_seconds=1)):
                pass
        except Exception:
            log.exception("stopping after an unexpected error", extra={"webhook": outbox.name})
            os._exit(1)

    def _drain(self, *_: object) -> None:
        """The timer is for a loop that is waiting for Kafka."""
        self._status.stopping = True
        timer = threading.Timer(self._settings.drain_seconds + _LEAVE_SECONDS, os._exit, [0])
        timer.daemon = True
        timer.start()
