"""A service's state, from which its liveness (/healthz) and readiness (/readyz) follow."""

import time
from collections.abc import Callable

# An idle worker asks the models every few seconds, so this much silence means that they hang.
MODELS_SILENT_SECONDS = 15.0


class Status:
    def __init__(self, stall_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._stall_seconds = stall_seconds
        self._clock = clock
        self._last_step = clock()
        self._models_answered: float | None = None
        self.partitions: list[int] = []
        self.kafka_answers = True
        self.missing_topics: list[str] = []
        self.write_refusal = ""
        """Why the write that is being tried again was refused."""
        self.stopping = False

    def step(self) -> None:
        """The worker did something: it fetched, found nothing to fetch, or tried again."""
        self._last_step = self._clock()

    def models_replied(self, ok: bool) -> None:
        self._models_answered = self._clock() if ok else None

    def seconds_since_models_answered(self) -> float:
        answered = self._models_answered
        return float("inf") if answered is None else self._clock() - answered

    def why_not_healthy(self) -> list[str]:
        """Lists only faults that a restart could cure. An outage or an idle topic is healthy."""
        idle = self._clock() - self._last_step
        return [f"no progress or retry for {idle:.0f} s"] if idle > self._stall_seconds else []

    def why_not_ready(self) -> list[str]:
        faults = {
            "stopping": self.stopping,
            "no partitions are assigned": not self.partitions,
            "Kafka does not answer": not self.kafka_answers,
            **{f"the topic {topic} is missing": True for topic in self.missing_topics},
            f"writes are refused: {self.write_refusal}": bool(self.write_refusal),
            "the models do not answer": (
                self.seconds_since_models_answered() > MODELS_SILENT_SECONDS
            ),
        }
        return [fault for fault, holds in faults.items() if holds]
