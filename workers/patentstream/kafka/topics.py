"""Creates the topics, and checks that they exist and are configured safely."""

import time
from collections.abc import Iterable

from kafka.admin import ConfigResource

from patentstream.errors import SetupError
from patentstream.kafka import connection
from patentstream.settings import DEFAULT_PARTITIONS, Settings
from patentstream_models.limits import MAX_EVENT_BYTES

# The topics of a broker that has just started may be created a moment later.
_GRACE_SECONDS = 10.0


class MissingTopicError(SetupError):
    def __init__(self, topics: str, kafka: str = "Kafka") -> None:
        super().__init__(
            f"{kafka} has no topic {topics}, or this user may not see it. "
            "`patentstream topics --create` makes the topics."
        )


def create_topics(
    settings: Settings, partitions: int = DEFAULT_PARTITIONS, replicas: int | None = None
) -> list[str]:
    """Leaves existing topics as they are, and returns the names of the new ones."""
    with connection.admin(settings) as admin:
        replicas = replicas or min(3, len(admin.describe_cluster()["brokers"]))
        existing = set(admin.list_topics())
        wanted = {
            name: {
                # Alerts are few, and with one partition a webhook's progress is a single offset.
                "num_partitions": partitions if name in settings.topics else 1,
                "replication_factor": replicas,
                "configs": _configs(settings, name, replicas),
            }
            for name in settings.topics + settings.alert_topics
            if name not in existing
        }
        if wanted:
            admin.create_topics(wanted, wait_for_metadata=True)
    return list(wanted)


def _configs(settings: Settings, topic: str, replicas: int) -> dict[str, str]:
    is_input = topic == settings.input_topic
    configs = {
        "max.message.bytes": str(MAX_EVENT_BYTES + 2**20 if is_input else 2 * MAX_EVENT_BYTES),
        "min.insync.replicas": str(min(2, replicas)),
    }
    if topic == settings.alerts_state_topic:
        # The newest segment is never compacted, and every start reads it.
        configs |= {"cleanup.policy": "compact", "segment.bytes": str(4 * MAX_EVENT_BYTES)}
    elif topic != settings.enriched_topic:
        configs["retention.ms"] = "-1"  # it may hold the only copy of a filing or an unsent alert
    return configs


def existing_topics(settings: Settings, topics: Iterable[str]) -> list[str]:
    with connection.admin(settings) as admin:
        existing = set(admin.list_topics())
    return [name for name in topics if name in existing]


def require_topics(settings: Settings, topics: Iterable[str]) -> None:
    # The admin client times out on a wrong address. A consumer with a set API version does not.
    with connection.admin(settings) as admin:
        deadline = time.monotonic() + min(_GRACE_SECONDS, settings.startup_timeout_seconds)
        while missing := sorted(set(topics) - set(admin.list_topics())):
            if time.monotonic() > deadline:
                kafka = f"Kafka at {settings.kafka_bootstrap_servers}"
                raise MissingTopicError(", ".join(missing), kafka)
            time.sleep(0.25)


def require_compaction(settings: Settings, topic: str) -> None:
    """A topic that was created by hand or automatically deletes its records after a week."""
    with connection.admin(settings) as admin:
        configs = admin.describe_configs([ConfigResource("topic", topic)], config_filter="all")
    if configs["topic"][topic].get("cleanup.policy", {}).get("value") != "compact":
        raise SetupError(
            f"{topic} must have cleanup.policy=compact, and this user must be allowed to see that."
        )
