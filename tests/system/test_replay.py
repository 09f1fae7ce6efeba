"""`dead-letters replay` never puts an old version of a filing back over a newer one."""

import json

import pytest

from patentstream.kafka.sources import SOURCE_HEADER
from tests.kafka_tools import configure_topic, consume, need_apache_kafka, new_producer
from tests.support import encoded, filing, run


@pytest.fixture
def send(settings):
    need_apache_kafka()
    configure_topic(settings, settings.enriched_topic, "max.message.bytes", 20_000)
    producer = new_producer(settings)

    def send(name, too_large=False, deleted=False, key=None, partition=0, **options):
        value = encoded(filing(id=name, metadata={"padding": "x" * 30_000 * too_large}))
        value = value[:-1] + b', "num_claims": NaN}'  # which a strict parser of JSON refuses
        topic = settings.input_topic
        producer.produce(topic, None if deleted else value, key or name, partition, **options)
        assert producer.flush(60) == 0

    return send


def test_only_the_newest_version_is_replayed(settings, start_worker, send):
    for name in "corrected", "elsewhere", "deleted", "clock behind", "twice":
        send(name, too_large=True)
    send("alone", too_large=True, key="shared key")
    send("corrected")
    send("elsewhere", partition=2)
    send("deleted", deleted=True)
    send("clock behind", timestamp=1)
    send("twice", too_large=True)
    send("another", key="shared key")
    start_worker()
    consume(settings, settings.dead_letter_topic, 7)
    configure_topic(settings, settings.enriched_topic, "max.message.bytes", 100_000)

    result = run("dead-letters", "replay", settings=settings)

    assert "passed over: 0:1: the input at 2:0 supersedes it" in result.stderr
    assert "2 replayed, 5 passed over, 0 failed" in result.stderr
    events = [
        json.loads(each.value() or "{}") for each in consume(settings, settings.enriched_topic, 7)
    ]
    replayed = {e["id"]: e["source"]["offset"] for e in events if e and e["metadata"]["padding"]}
    assert replayed == {"alone": 5, "twice": 9}


def test_a_letter_that_fails_again_keeps_the_place_of_its_first_try(settings, start_worker, send):
    send("a", too_large=True)
    start_worker()
    for letters in 1, 2:
        consume(settings, settings.dead_letter_topic, letters)
        assert "1 replayed" in run("dead-letters", "replay", "--all", settings=settings).stderr

    for again in consume(settings, settings.input_topic, 3)[1:]:
        [source] = [value for name, value in again.headers() if name == SOURCE_HEADER]
        assert json.loads(source)["offset"] == 0
