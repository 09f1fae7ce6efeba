"""Writes and reads topics for the tests, without any of the product's code."""

import shutil

import pytest
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

from patentstream.errors import SetupError
from patentstream.local.kafka_jars import find_java
from patentstream.local.triton_install import why_no_triton
from tests.support import eventually


def why_no_apache_kafka():
    try:
        find_java()
    except SetupError as error:
        return str(error)
    return None if shutil.which("mvn") else "Apache Kafka needs Maven"


def need_apache_kafka():
    if reason := why_no_apache_kafka():
        pytest.skip(reason)


def need_triton():
    if reason := why_no_triton():
        pytest.skip(reason)


def need_program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def _config(settings):
    return {
        "bootstrap.servers": settings.kafka_bootstrap_servers,
        "reconnect.backoff.max.ms": 500,
        "topic.metadata.refresh.interval.ms": 3_000,  # to find the successor of a frozen leader
        "log_level": 0,
    }


def new_producer(settings, **config):
    defaults = {"enable.idempotence": True, "message.max.bytes": 20_000_000}
    return Producer(_config(settings) | defaults | config)


def produce(settings, *values, key=None, headers=None):
    """To partition 0 of the input topic, so that offsets and order are known."""
    producer, errors = new_producer(settings), []
    for value in values:
        producer.produce(
            settings.input_topic,
            value,
            key,
            partition=0,
            headers=headers or [],
            on_delivery=lambda error, _: errors.append(error),
        )
    assert producer.flush(60) == 0
    assert not any(errors)


def new_consumer(settings, *topics):
    consumer = Consumer(_config(settings) | {"group.id": "tests", "fetch.wait.max.ms": 50})
    consumer.assign(
        [
            TopicPartition(topic, number, OFFSET_BEGINNING)
            for topic in topics
            for number in consumer.list_topics(topic, timeout=30).topics[topic].partitions
        ]
    )
    return consumer


def consume(settings, topic, count):
    """Waits for that many messages, and fails if more are there."""
    messages = []
    with new_consumer(settings, topic) as consumer:
        eventually(lambda: messages.extend(consumer.consume(500, 0.1)) or len(messages) >= count)
        messages += consumer.consume(1, 0.5)
    assert len(messages) == count
    return messages


def new_admin(settings):
    return AdminClient(_config(settings) | {"allow.auto.create.topics": False})


def partitions_of(settings, topic):
    return new_admin(settings).list_topics(timeout=30).topics[topic].partitions


def delete_topic(settings, topic):
    admin = new_admin(settings)
    admin.delete_topics([topic])[topic].result(30)
    eventually(lambda: topic not in admin.list_topics(timeout=30).topics)


def recreate_topic(settings, topic):
    """With as many partitions and replicas, and a size limit that any test's event meets."""
    old, admin = partitions_of(settings, topic), new_admin(settings)
    delete_topic(settings, topic)
    replicas = len(old[0].replicas)
    config = {"max.message.bytes": "10000000", "min.insync.replicas": str(min(2, replicas))}
    admin.create_topics([NewTopic(topic, len(old), replicas, config=config)])[topic].result(30)
    eventually(lambda: topic in admin.list_topics(timeout=30).topics)


def expire_input(settings):
    """Removes all records of the input topic, as its retention would."""
    topic, admin = settings.input_topic, new_admin(settings)
    ends = [TopicPartition(topic, each, OFFSET_END) for each in partitions_of(settings, topic)]
    for deletion in admin.delete_records(ends).values():
        deletion.result(30)


def delete_group(settings):
    admin, group = new_admin(settings), settings.consumer_group
    admin.delete_consumer_groups([group])[group].result(30)


def configure_topic(settings, topic, name, value):
    entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
    admin = new_admin(settings)
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    admin.incremental_alter_configs([resource])[resource].result(30)
    eventually(
        lambda: admin.describe_configs([resource])[resource].result()[name].value == str(value)
    )
