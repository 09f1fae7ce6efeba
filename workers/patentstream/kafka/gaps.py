"""Reports a break in the reading of a topic. The worker, `alerts` and the dashboard share it."""

import logging
from enum import Enum

from prometheus_client import Counter

log = logging.getLogger(__name__)

GAPS = Counter(
    "patentstream_gaps_total",
    "Times that reading could not go on where it had stopped: expired, recreated or offsets_lost.",
    ["topic", "cause"],
)


class Gap(Enum):
    """The value is the line in the log."""

    EXPIRED = "the topic dropped records before they were read; going on from its oldest"
    RECREATED = "the topic was recreated or has lost its newest records; reading it from its start"
    OFFSETS_LOST = "the stored offsets are gone; reading the topic from its start"


def start_counting_gaps(topic: str) -> None:
    """A series that starts at zero lets `increase()` see its first event."""
    for gap in Gap:
        GAPS.labels(topic, gap.name.lower())


def report_gap(gap: Gap, topic: str, **details: object) -> None:
    GAPS.labels(topic, gap.name.lower()).inc()
    log.error(gap.value, extra={"topic": topic, **details})
