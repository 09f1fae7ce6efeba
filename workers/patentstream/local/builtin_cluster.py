"""librdkafka's built-in cluster: the Kafka protocol on a loopback port, with no Java.

It runs in this process and keeps only the last few MB of each partition.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

# kafka-python cannot parse its reply when it asks which versions it speaks.
BUILTIN_API_VERSION = "2.3"


@contextmanager
def builtin_cluster(topics: Iterable[str]) -> Iterator[str]:
    """Yields its address. It lives as long as the client that asked for it."""
    with Producer({"test.mock.num.brokers": 1, "log_level": 3}) as owner:
        for topic in topics:
            owner.list_topics(
                topic, timeout=10
            )  # it has no CreateTopics, but makes what is asked for
        [broker] = owner.list_topics(timeout=10).brokers.values()
        yield f"{broker.host}:{broker.port}"
