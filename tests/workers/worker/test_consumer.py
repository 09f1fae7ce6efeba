"""Whatever the order of arrivals, requests and rebalances, only finished work is committed."""

from unittest.mock import Mock

import pytest
from confluent_kafka import OFFSET_INVALID, KafkaError, KafkaException, Message, TopicPartition
from hypothesis import example, given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from patentstream.health.status import Status
from patentstream.kafka.offset_range import OffsetRange
from patentstream.settings import Settings
from patentstream.worker.transport.config import MAX_BATCH_BYTES, SESSION_SECONDS
from patentstream.worker.transport.consumer import BatchConsumer
from patentstream.worker.transport.inspector import Topic
from patentstream.worker.transport.lease import Lease

BATCH_SIZE = 3
SETTINGS = Settings.model_construct(input_topic="in", batch_size=BATCH_SIZE, drain_seconds=0)
VALUES = {"small": b"x", "large": bytes(MAX_BATCH_BYTES), "marker": None}


class OnePartition:
    """Stands in for librdkafka and the inspector. In the log, None is a transaction marker."""

    def __init__(self):
        self.log, self.offset, self.committed_offset = [], 0, OFFSET_INVALID
        self.oldest, self.subscriptions = 0, 0
        self.paused, self.rebalance_in, self.error = False, None, None
        self.topic_id, self.metadata, self.results, self.accepts_commits = "first", None, 0, True
        self.replies = []

    def connect(self, config):
        self.on_commit = config["on_commit"]
        return self

    def recreate(self):
        self.log, self.oldest, self.topic_id = [], 0, self.topic_id + "+"

    def describe(self, names):
        return dict.fromkeys(names, Topic(self.topic_id, range(1)))

    def ranges(self, topic, partitions):
        held = (self.oldest, len(self.log)) if topic == "in" else (0, self.results)
        return {0: OffsetRange(*held)}

    def assign(self, partitions):
        self.offset = partitions[0].offset if partitions else len(self.log)

    def subscribe(self, topics, on_assign, on_revoke, on_lost):
        self.partitions = [TopicPartition(topics[0], 0)]
        self.on_assign, self.on_revoke = on_assign, on_revoke
        self.subscriptions += 1
        on_assign(self, self.partitions)

    def unsubscribe(self):
        self.on_revoke(self, self.partitions)

    def poll(self, timeout):
        while self.replies:
            self.on_commit(*self.replies.pop(0))
        if self.error:
            code, self.error = self.error, None
            return Message(error=KafkaError(code))
        if self.rebalance_in == 0:
            self.on_revoke(self, self.partitions)
            self.on_assign(self, self.partitions)
        self.rebalance_in = self.rebalance_in - 1 if self.rebalance_in else None
        while not self.paused and self.offset < len(self.log):
            self.offset += 1
            if value := self.log[self.offset - 1]:
                return Message("in", 0, self.offset - 1, value=value)
        return None

    def position(self, partitions):
        return [TopicPartition("in", 0, self.offset)]

    def committed(self, partitions, timeout):
        return [TopicPartition("in", 0, self.committed_offset, self.metadata or "")]

    def commit(self, offsets, asynchronous):
        error = None if self.accepts_commits else KafkaError(KafkaError.UNKNOWN_MEMBER_ID)
        if not error:
            self.committed_offset, self.metadata = offsets[0].offset, offsets[0].metadata
        if asynchronous:
            self.replies.append((error, offsets))
        elif error:
            raise KafkaException(error)
        return offsets

    def get_watermark_offsets(self, partition, cached):
        return self.oldest, len(self.log)

    def pause(self, partitions):
        self.paused = True

    def resume(self, partitions):
        self.paused = False

    def close(self):
        pass


class Agent:
    def __init__(self, kafka=None):
        self.kafka, self.holding, self.handled, self.sizes = kafka or OnePartition(), [], set(), []
        self.now = 0.0
        self.lease, kafka = Lease(lambda: self.now), self.kafka
        self.consumer = BatchConsumer(SETTINGS, Status(60), self, self.lease, kafka, kafka.connect)

    def has_lease(self):
        return self.lease.lasts(0, self.lease.term)

    def hand_over(self, batch):
        offsets = [record.offset for record in batch.records]
        held = {record.offset for each in self.holding for record in each.records}
        assert offsets == sorted(set(offsets) - held)
        assert self.records_before(offsets[-1]) <= self.handled | held | set(offsets)
        self.holding.append(batch)
        self.sizes.append([len(record.value) for record in batch.records])

    def abandon(self, batches):
        self.holding = [batch for batch in self.holding if batch not in batches]

    def records_before(self, end):
        return {offset for offset in range(end) if self.kafka.log[offset]}

    def play(self, steps):
        for step in steps:
            match step:
                case "request":
                    self.consumer.request_batch()
                case "step":
                    self.consumer.step(patience=0)
                case "finish oldest" | "finish newest" if self.holding:
                    batch = self.holding.pop(0 if step == "finish oldest" else -1)
                    self.handled |= {record.offset for record in batch.records}
                    batch.acknowledge()
                case "rebalance" | "rebalance amid a batch":
                    self.kafka.rebalance_in = 0 if step == "rebalance" else 1
                case _ if step in VALUES:
                    self.kafka.log.append(VALUES[step])
            assert self.records_before(self.consumer.finished.get(0, 0)) <= self.handled
            assert self.records_before(self.kafka.committed_offset) <= self.handled

    def stop(self):
        self.consumer.stop()
        self.consumer.run()


STEPS = [
    *VALUES,
    *["small", "request", "step"] * 2,
    *["finish oldest", "finish newest", "rebalance", "rebalance amid a batch"],
]


@given(st.lists(st.sampled_from(STEPS), min_size=20))
@example(["small", "small", "rebalance amid a batch", "request", "step"])
@example(["small", "request", "step", "small", "request", "step", "finish newest", "step"])
@example(["small", "step", "rebalance", "step"])
def test_every_record_comes_in_order_in_a_bounded_batch_and_is_committed_once_finished(steps):
    agent = Agent()

    agent.play(steps)
    agent.play(["request", "step", "finish oldest", "finish oldest"] * (len(steps) + 2))
    agent.stop()

    assert agent.kafka.committed_offset == len(agent.kafka.log)
    assert agent.handled == agent.records_before(len(agent.kafka.log))
    for sizes in agent.sizes:
        assert 1 <= len(sizes) <= BATCH_SIZE
        assert sum(sizes[:-1]) < MAX_BATCH_BYTES


def test_all_that_arrived_during_a_batch_is_in_the_next_which_comes_only_on_request():
    agent = Agent()

    agent.play(["small", "request", "step", "small", "step", "small", "step", "request", "step"])

    assert agent.sizes == [[1], [1, 1]]


def test_stopping_commits_the_finished_batch_and_abandons_the_other():
    agent = Agent()
    agent.play(["small", "request", "step"] * 2 + ["finish oldest"])

    agent.stop()

    assert (agent.kafka.committed_offset, agent.holding) == (1, [])


def test_a_missing_topic_is_waited_for_but_a_corrupt_record_is_not_skipped():
    agent = Agent()
    agent.kafka.error = KafkaError.UNKNOWN_TOPIC_OR_PART
    agent.play(["request", "step"])

    agent.kafka.error = KafkaError._BAD_MSG
    with pytest.raises(KafkaException):
        agent.play(["request", "step"])


def test_the_group_is_joined_again_when_its_coordinator_fails():
    agent = Agent()
    agent.kafka.error = KafkaError.NOT_COORDINATOR

    agent.play(["small", "request", "step", "step"])

    assert (agent.kafka.subscriptions, agent.sizes) == (2, [[1]])


@pytest.mark.parametrize(("fetched_in_time", "expired"), [(0, 5), (2, 3), (5, 0)])
def test_only_offsets_that_expired_before_they_were_fetched_are_counted(fetched_in_time, expired):
    agent = Agent()
    agent.play(["small", "request", "step"])
    agent.kafka.log += [b"x"] * fetched_in_time + [None] * expired + [b"x"]
    agent.kafka.oldest = 6
    before = REGISTRY.get_sample_value("patentstream_expired_offsets_total")

    agent.play(["request", "step"] * 2)

    assert REGISTRY.get_sample_value("patentstream_expired_offsets_total") == before + expired


@pytest.fixture
def gaps():
    """Gives the gaps that were reported since the test began."""

    def count(cause):
        labels = {"topic": "in", "cause": cause}
        return REGISTRY.get_sample_value("patentstream_gaps_total", labels) or 0

    before = {cause: count(cause) for cause in ("expired", "recreated", "offsets_lost")}
    return lambda: [cause for cause in before if count(cause) > before[cause]]


def after_two_records():
    agent = Agent()
    agent.play(["small", "small", "request", "step", "finish oldest", "step"])
    agent.kafka.results = 2
    return agent


@pytest.mark.parametrize(
    ("change", "start", "expected"),
    [
        ({}, 2, []),
        ({"metadata": "set by another tool"}, 2, []),
        ({"topic_id": ""}, 2, []),
        ({"topic_id": "second"}, 0, ["recreated"]),
        ({"topic_id": "", "log": [b"x"]}, 0, ["recreated"]),
        ({"oldest": 4}, 4, ["expired"]),
        ({"committed_offset": OFFSET_INVALID, "oldest": 1}, 1, ["offsets_lost"]),
        ({"committed_offset": OFFSET_INVALID, "oldest": 1, "results": 0}, 1, []),
    ],
)
def test_a_start_reports_a_gap_and_never_takes_another_topics_offset(gaps, change, start, expected):
    (first := after_two_records()).stop()
    vars(first.kafka).update({"log": [b"x"] * 5} | change)

    Agent(first.kafka)

    assert (first.kafka.offset, gaps()) == (start, expected)


def test_a_topic_that_is_recreated_while_it_is_read_is_read_from_its_start(gaps):
    agent = after_two_records()
    agent.kafka.recreate()
    agent.kafka.log, agent.handled = [b"x"] * 3, set()

    agent.consumer.notice_topic_id(agent.kafka.topic_id)
    agent.consumer.step()
    agent.play(["request", "step", "finish oldest"])

    assert (agent.handled, gaps()) == ({0, 1, 2}, ["recreated"])


def test_a_jump_back_is_reported_where_topics_have_no_id(gaps):
    agent = after_two_records()
    agent.kafka.log, agent.kafka.offset = [b"x"], 0

    agent.consumer.request_batch()
    agent.consumer.step()
    agent.holding.pop().acknowledge()
    agent.stop()

    assert (agent.kafka.committed_offset, gaps()) == (1, ["recreated"])


def test_expiry_is_reported_though_no_record_follows(gaps):
    agent = after_two_records()
    agent.kafka.log += [None] * 3
    agent.kafka.oldest, agent.kafka.paused = 5, True

    agent.play(["request", "step"])

    assert (agent.consumer.finished, gaps()) == ({0: 5}, ["expired"])


def test_an_oldest_offset_that_librdkafka_remembers_from_an_earlier_topic_skips_nothing(gaps):
    agent = after_two_records()
    agent.kafka.get_watermark_offsets = Mock(return_value=(500, 600))

    agent.play(["request", "step"])

    assert (agent.consumer.finished, gaps()) == ({0: 2}, [])


def test_nothing_is_read_until_the_stored_offsets_are_known():
    kafka = OnePartition()
    kafka.log = [b"x"]
    answers = [KafkaException(KafkaError(KafkaError._TIMED_OUT)), [TopicPartition("in", 0, 0)]]
    kafka.committed = Mock(side_effect=answers)
    agent = Agent(kafka)

    agent.play(["request", "step"])

    assert (kafka.subscriptions, agent.sizes) == (2, [[1]])


@pytest.mark.parametrize("accepted", [True, False])
def test_only_an_accepted_commit_gives_a_lease_though_the_busy_consumer_does_not_poll(accepted):
    agent = Agent()
    agent.kafka.accepts_commits = accepted

    agent.play(["small", "request", "step"])

    assert agent.has_lease() == accepted


def test_a_lease_runs_from_when_its_commit_was_sent():
    agent = Agent()
    agent.play(["step"])
    agent.now = SESSION_SECONDS - 1

    agent.kafka.poll(0)

    assert agent.has_lease()
    agent.now = SESSION_SECONDS
    assert not agent.has_lease()


def test_neither_a_late_reply_nor_a_new_lease_covers_partitions_that_were_given_up():
    agent = Agent()
    agent.play(["step"])
    agent.now, old_term = 1, agent.lease.term

    agent.consumer._on_lost()
    agent.kafka.on_commit(*agent.kafka.replies[0])

    assert not agent.has_lease()
    agent.lease.renew(agent.now)
    assert agent.has_lease()
    assert not agent.lease.lasts(0, old_term)
