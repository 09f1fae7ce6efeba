"""Whatever the order of arrivals, requests and rebalances, only finished work is committed."""

import pytest
from confluent_kafka import OFFSET_INVALID, KafkaError, KafkaException, Message, TopicPartition
from hypothesis import example, given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from patentstream.health.status import Status
from patentstream.settings import Settings
from patentstream.worker.transport.config import MAX_BATCH_BYTES
from patentstream.worker.transport.consumer import BatchConsumer

BATCH_SIZE = 3
SETTINGS = Settings.model_construct(batch_size=BATCH_SIZE, drain_seconds=0)
VALUES = {"small": b"x", "large": bytes(MAX_BATCH_BYTES), "marker": None}


class OnePartition:
    """Stands in for librdkafka. In the log, None is a transaction marker."""

    def __init__(self):
        self.log, self.offset, self.committed_offset = [], 0, OFFSET_INVALID
        self.oldest, self.subscriptions = 0, 0
        self.paused, self.rebalance_in, self.error = False, None, None

    def subscribe(self, topics, on_assign, on_revoke, on_lost):
        self.partitions = [TopicPartition(topics[0], 0)]
        self.on_assign, self.on_revoke = on_assign, on_revoke
        self.subscriptions += 1
        on_assign(self, self.partitions)

    def unsubscribe(self):
        self.on_revoke(self, self.partitions)

    def poll(self, timeout):
        if self.error:
            code, self.error = self.error, None
            return Message(error=KafkaError(code))
        if self.rebalance_in == 0:
            self.on_revoke(self, self.partitions)
            self.offset = max(0, self.committed_offset)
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
        return [TopicPartition("in", 0, self.committed_offset)]

    def commit(self, offsets, asynchronous):
        self.committed_offset = offsets[0].offset

    def get_watermark_offsets(self, partition, cached):
        return self.oldest, len(self.log)

    def pause(self, partitions):
        self.paused = True

    def resume(self, partitions):
        self.paused = False

    def close(self):
        pass


class Agent:
    def __init__(self):
        self.kafka, self.holding, self.handled, self.sizes = OnePartition(), [], set(), []
        self.consumer = BatchConsumer(SETTINGS, Status(60), self, lambda _: self.kafka)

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
