"""Where a follower resumes, on a topic in memory. tests/system has it on Apache Kafka."""

from types import SimpleNamespace

import pytest
from kafka import TopicPartition
from kafka.errors import KafkaError

from patentstream.kafka.follower import TopicFollower
from patentstream.kafka.gaps import Gap
from patentstream.kafka.topics import MissingTopicError

FIRST, SECOND = TopicPartition("events", 0), TopicPartition("events", 1)


class Clients:
    """Stands in for the admin client and the consumer."""

    def __init__(self):
        self.topic_id, self.ranges, self.positions = "a", {FIRST: (10, 20)}, {}
        self.holes = set()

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

    def poll(self, timeout_ms):
        """Like the real client, it goes to the start without a word when it is out of range."""
        found = {}
        for each, position in self.positions.items():
            start, end = self.ranges[each]
            first, self.positions[each] = position if start <= position <= end else start, end
            found[each] = [
                SimpleNamespace(topic=each.topic, partition=each.partition, offset=offset)
                for offset in range(first, end)
                if offset not in self.holes
            ]
        return found


class Store:
    def __init__(self, stored):
        self.positions, self.resets = {("events:a", 0): stored}, []
        self.gaps = []

    def position(self, instance, partition):
        return self.positions.get((instance, partition))

    def reset_position(self, instance, partition, old, new):
        self.positions[instance, partition] = new
        self.resets.append((old, new))


def following(stored, last_instance=""):
    clients, store = Clients(), Store(stored)
    follower = TopicFollower(
        "events", clients, clients, store, last_instance, lambda *gap: store.gaps.append(gap)
    )
    return follower, clients, store


def read(follower, store):
    records = follower.poll() + follower.poll()
    for each in records:
        store.positions[follower.instance, each.partition] = each.offset + 1
    return [each.offset for each in records]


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
    assert store.gaps == {9: [(Gap.EXPIRED, 1)], 21: [(Gap.RECREATED, None)]}.get(stored, [])


def test_a_new_partition_is_read_from_its_start_and_other_topics_stay_assigned():
    follower, clients, _ = following(15)
    clients.positions[other := TopicPartition("state", 0)] = 7
    follower.refresh()
    clients.ranges[SECOND] = 0, 3

    assert follower.refresh() == 5 + 3
    assert clients.positions == {other: 7, FIRST: 15, SECOND: 0}


@pytest.mark.parametrize(("topic_id", "end"), [("b", 50), ("a", 5)])
def test_a_recreated_topic_shows_by_its_id_or_its_end(topic_id, end):
    follower, clients, store = following(15)
    follower.refresh()
    clients.topic_id, clients.ranges[FIRST] = topic_id, (0, end)

    assert (follower.refresh(), follower.instance) == (end, f"events:{topic_id}")
    assert (read(follower, store), store.gaps) == ([*range(end)], [(Gap.RECREATED, None)])


def test_a_topic_that_was_recreated_during_a_stop_is_read_from_its_start():
    follower, _, store = following(None, last_instance="events:older")

    assert (follower.refresh(skip_existing=True), store.gaps) == (10, [(Gap.RECREATED, None)])


def test_without_topic_ids_one_short_partition_sends_all_to_their_start():
    follower, clients, store = following(None)
    clients.topic_id, clients.ranges[SECOND] = None, (0, 3)
    follower.refresh()
    read(follower, store)
    clients.ranges = {FIRST: (0, 30), SECOND: (0, 1)}

    assert (follower.refresh(), store.gaps) == (31, [(Gap.RECREATED, None)])


@pytest.mark.parametrize("refreshes_first", [False, True])
@pytest.mark.parametrize(
    ("now", "gap"),
    [((18, 20), (Gap.EXPIRED, 6)), ((20, 20), (Gap.EXPIRED, 8)), ((0, 5), (Gap.RECREATED, None))],
)
def test_the_client_never_jumps_in_silence(now, gap, refreshes_first):
    follower, clients, store = following(12)
    follower.refresh()
    clients.ranges[FIRST] = now
    if refreshes_first:
        follower.refresh()

    assert read(follower, store) == [*range(*now)]
    assert (follower.refresh(), store.gaps) == (0, [gap])


def test_a_new_partition_whose_first_records_have_expired_is_a_gap():
    follower, clients, store = following(15, last_instance="events:a")
    clients.ranges[SECOND] = 2, 3

    assert (follower.refresh(), store.gaps) == (5 + 1, [(Gap.EXPIRED, 2)])


def test_holes_are_no_gap_even_after_they_have_expired():
    follower, clients, store = following(15)
    clients.holes = {15, 17, 19}
    follower.refresh()

    assert (read(follower, store), follower.refresh()) == ([16, 18], 0)
    assert store.positions["events:a", 0] == 20
    clients.ranges[FIRST] = 20, 20
    assert (follower.refresh(), store.gaps) == (0, [])


def test_records_that_another_process_has_stored_are_no_gap():
    follower, clients, store = following(12)
    follower.refresh()
    store.positions["events:a", 0], clients.ranges[FIRST] = 19, (18, 20)

    assert (read(follower, store), store.gaps) == ([19], [])


def test_records_come_again_if_a_jump_could_not_be_checked():
    follower, clients, store = following(17)
    clients.holes = {17}
    follower.refresh()
    clients.end_offsets = lambda *_: {}[FIRST]
    with pytest.raises(KafkaError):
        follower.poll()
    del clients.end_offsets

    assert read(follower, store) == [18, 19]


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
