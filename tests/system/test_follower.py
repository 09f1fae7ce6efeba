"""Gaps in a followed topic, on Apache Kafka. A follower that nobody calls is a paused one."""

from contextlib import contextmanager

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient
from prometheus_client import REGISTRY

from patentstream.kafka import connection
from patentstream.kafka.follower import TopicFollower
from patentstream.kafka.topics import create_topics
from tests.kafka_tools import need_apache_kafka, new_producer
from tests.support import eventually


@pytest.fixture(scope="module")
def inference():
    need_apache_kafka()
    return {}


class Reader:
    """Owns a follower and is its store."""

    def __init__(self, settings):
        self.settings, self.topic = settings, settings.enriched_topic
        self.admin = AdminClient({"bootstrap.servers": settings.kafka_bootstrap_servers})
        self.positions, self.instance, self.values = {}, "", []

    def position(self, instance, partition):
        return self.positions.get((instance, partition))

    def reset_position(self, instance, partition, old, new):
        self.positions[instance, partition], self.instance = new, instance

    @contextmanager
    def running(self):
        with connection.admin(self.settings) as admin, connection.consumer(self.settings) as client:
            self.follower = TopicFollower(self.topic, admin, client, self, self.instance)
            self.follower.refresh()
            yield

    def poll(self):
        for each in (records := self.follower.poll()):
            self.positions[self.follower.instance, each.partition] = each.offset + 1
            self.values.append(each.value)
        return records

    def read_all(self):
        """Polls before it refreshes, so that the client has every chance to jump."""
        eventually(lambda: not any(self.poll() for _ in range(3)) and not self.follower.refresh())
        values, self.values = self.values, []
        return values

    def send(self, name, count, partition=0, producer=None):
        producer = new_producer(self.settings) if producer is None else producer
        values = [b"%s%d" % (name, number) for number in range(count)]
        for value in values:
            producer.produce(self.topic, value, partition=partition)
        assert producer.flush(60) == 0
        return values

    def expire(self, before):
        [done] = self.admin.delete_records([TopicPartition(self.topic, 0, before)]).values()
        done.result(60)

    def recreate(self):
        self.admin.delete_topics([self.topic])[self.topic].result(60)
        eventually(lambda: create_topics(self.settings, partitions=3))

    def gaps(self):
        counts = {
            cause: REGISTRY.get_sample_value(
                "patentstream_gaps_total", {"topic": self.topic, "cause": cause}
            )
            for cause in ("expired", "recreated")
        }
        return {cause: count for cause, count in counts.items() if count != 0}


@pytest.fixture
def reader(settings):
    return Reader(settings)


def test_records_that_expire_during_a_pause_or_a_stop_are_counted_and_logged(reader, caplog):
    with reader.running():
        sent = reader.send(b"a", 120)
        reader.expire(80)
        assert (reader.read_all(), reader.gaps()) == (sent[80:], {"expired": 1})
    sent = reader.send(b"b", 10)
    reader.expire(125)
    with reader.running():
        assert (reader.read_all(), reader.gaps()) == (sent[5:], {"expired": 2})
    assert [each.offsets for each in caplog.records if hasattr(each, "offsets")] == [80, 5]


@pytest.mark.parametrize("count", [5, 50])
def test_a_topic_that_is_recreated_during_a_pause_or_a_stop_is_read_whole(reader, count):
    reader.send(b"a", 17)
    with reader.running():
        reader.read_all()
        reader.recreate()
        sent = reader.send(b"b", count)
        assert (reader.read_all()[-count:], reader.gaps()) == (sent, {"recreated": 1})
    reader.recreate()
    sent = reader.send(b"c", 60)
    with reader.running():
        assert (reader.read_all(), reader.gaps()) == (sent, {"recreated": 2})


def test_what_was_fetched_from_the_old_topic_does_not_pass_for_the_new_one(reader):
    for partition in range(3):
        reader.send(b"old", 600, partition)
    with reader.running():
        eventually(reader.poll)
        reader.recreate()
        sent = [each for number in range(3) for each in reader.send(b"%d" % number, 700, number)]
        reader.follower.refresh()
        reader.values.clear()

        assert sorted(reader.read_all()) == sorted(sent)


def test_a_first_start_and_transaction_markers_are_no_gap(reader):
    sent = reader.send(b"a", 5)[3:]
    reader.expire(3)
    producer = new_producer(reader.settings, **{"transactional.id": reader.topic})
    producer.init_transactions(60)
    with reader.running():
        for end in producer.commit_transaction, producer.abort_transaction:
            producer.begin_transaction()
            values = reader.send(b"b", 2, producer=producer)
            end(60)
            sent += values if end == producer.commit_transaction else []
        read = []
        eventually(lambda: read.extend(reader.read_all()) or 11 in reader.positions.values())
        assert read == sent
    reader.expire(11)
    with reader.running():
        assert (reader.read_all(), reader.gaps()) == ([], {})
