"""Where a follower resumes, on a topic in memory. tests/system has it on Apache Kafka."""

import pytest
from kafka import TopicPartition
from kafka.errors import KafkaError

from patentstream.kafka.follower import TopicFollower
from patentstream.kafka.topics import MissingTopicError

FIRST, SECOND = TopicPartition("events", 0), TopicPartition("events", 1)


class Clients:
    """Stands in for the admin client and the consumer."""

    def __init__(self):
        self.topic_id, self.ranges, self.positions = "a", {FIRST: (10, 20)}, {}

    def describe_topics(self, _):
        return [{"error_code": 0, "topic_id": self.topic_id, "partitions": list(self.ranges)}]

    def beginning_offsets(self, partitions, _):
        return {each: self.ranges[each][0] for each in partitions}

    def end_offsets(self, partitions, _):
        return {each: self.ranges[each][1] for each in partitions}

    def assignment(self):
        return set(self.positions)

    def assign(self, partitions):
        self.positions = {each: self.positions.get(each) for each in partitions}

    def seek(self, partition, offset):
        self.positions[partition] = offset

    def position(self, partition, _):
        return self.positions[partition]


class Store:
    def __init__(self, stored):
        self.positions, self.resets = {("events:a", 0): stored}, []

    def position(self, instance, partition):
        return self.positions.get((instance, partition))

    def reset_position(self, instance, partition, old, new):
        self.positions[instance, partition] = new
        self.resets.append((old, new))


def following(stored):
    clients, store = Clients(), Store(stored)
    return TopicFollower("events", clients, clients, store), clients, store


@pytest.mark.parametrize(
    ("stored", "skip_existing", "resumed"),
    [
        (None, False, 10),
        (None, True, 20),
        (15, True, 15),
        (20, False, 20),
        (9, True, 10),
        (21, True, 10),
    ],
)
def test_it_resumes_at_the_stored_position_if_the_topic_has_it(stored, skip_existing, resumed):
    follower, clients, store = following(stored)

    assert follower.refresh(skip_existing) == 20 - resumed
    assert clients.positions == {FIRST: resumed}
    assert store.resets == ([] if stored == resumed else [(stored, resumed)])


def test_a_new_partition_is_read_from_its_start_and_other_topics_stay_assigned():
    follower, clients, _ = following(15)
    clients.positions[other := TopicPartition("state", 0)] = 7
    follower.refresh()
    clients.ranges[SECOND] = 0, 3

    assert follower.refresh() == 5 + 3
    assert clients.positions == {other: 7, FIRST: 15, SECOND: 0}


@pytest.mark.parametrize(("topic_id", "end"), [("b", 50), ("a", 5)])
def test_a_recreated_topic_shows_by_its_id_or_its_end(topic_id, end):
    follower, clients, _ = following(15)
    follower.refresh()
    clients.topic_id, clients.ranges[FIRST] = topic_id, (0, end)

    assert (follower.refresh(), follower.instance) == (end, f"events:{topic_id}")


def test_an_unchanged_topic_is_left_alone_and_expired_records_are_no_lag():
    follower, clients, _ = following(12)
    follower.refresh()
    clients.positions[FIRST], clients.ranges[FIRST] = 14, (18, 20)

    assert (follower.refresh(), clients.positions) == (2, {FIRST: 14})


def test_a_partition_without_a_known_leader_is_a_kafka_error_which_callers_retry():
    follower, clients, _ = following(None)
    clients.end_offsets = lambda *_: {}[FIRST]  # as kafka-python fails

    with pytest.raises(KafkaError):
        follower.refresh()


def test_a_missing_topic_is_named():
    follower, clients, _ = following(None)
    clients.ranges.clear()

    with pytest.raises(MissingTopicError, match="no topic events"):
        follower.refresh()
