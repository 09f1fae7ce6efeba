"""librdkafka's built-in mock cluster: the Kafka protocol on a loopback port, with no Java.

It runs in this process and keeps only the last few MB of each partition.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

# kafka-python cannot parse this cluster's ApiVersions response, so it has to be told a version.
BUILTIN_API_VERSION = "2.3"


@contextmanager
def builtin_cluster(topics: Iterable[str]) -> Iterator[str]:
    """Yields the cluster's address. It lives as long as the client that created it."""
    with Producer({"test.mock.num.brokers": 1, "log_level": 3}) as owner:
        for topic in topics:  # it has no CreateTopics, but creates any topic that is asked about
            owner.list_topics(topic, timeout=10)
        [broker] = owner.list_topics(timeout=10).brokers.values()
        yield f"{broker.host}:{broker.port}"
