"""`rewind` leaves a gap for the workers to report."""

from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient

from tests.kafka_tools import need_apache_kafka, produce
from tests.support import run


def test_it_moves_no_expired_offset_and_stores_none_that_is_missing(settings):
    need_apache_kafka()
    topic, config = settings.input_topic, {"bootstrap.servers": settings.kafka_bootstrap_servers}
    produce(settings, *[b"{}"] * 10)
    admin = AdminClient(config)
    for deletion in admin.delete_records([TopicPartition(topic, 0, 8)]).values():
        deletion.result(30)

    with Consumer(config | {"group.id": settings.consumer_group}) as group:
        group.commit(offsets=[TopicPartition(topic, 0, 3, "the topic's id")], asynchronous=False)
        run("rewind", "--to-offset", 0, settings=settings)
        expired, missing = group.committed([TopicPartition(topic, n) for n in (0, 1)], 30)

    assert (expired.offset, expired.metadata) == (3, "the topic's id")
    assert missing.offset < 0
