"""The worker on Apache Kafka where it can run, and on the built-in cluster elsewhere."""

import json
import signal
import subprocess

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from patentstream import EnrichedFiling
from patentstream.kafka.offsets import committed_lag
from patentstream.kafka.topics import create_topics
from patentstream.local.builtin_cluster import BUILTIN_API_VERSION, builtin_cluster
from patentstream.local.bundled import EXAMPLE_FILINGS
from patentstream.local.processes import free_port
from patentstream.local.services import ask
from patentstream.worker.dead_letter import DeadLetter
from patentstream_models.limits import MAX_EVENT_BYTES
from tests.kafka_tools import (
    configure_topic,
    consume,
    delete_topic,
    need_apache_kafka,
    need_program,
    need_triton,
    new_consumer,
    new_producer,
    produce,
    recreate_topic,
)
from tests.prometheus_tools import prometheus
from tests.support import (
    WEEKLY_EXCERPT,
    encoded,
    eventually,
    filing,
    json_lines,
    metric,
    run,
    shared,
)


def enriched_ids(settings, count):
    return sorted(each.key().decode() for each in consume(settings, settings.enriched_topic, count))


def test_a_weekly_file_comes_out_enriched_and_kcat_and_prometheus_agree(
    settings, start_worker, tmp_path
):
    need_apache_kafka()
    need_triton()
    kcat, weekly = need_program("kcat"), shared(WEEKLY_EXCERPT)
    start_worker()

    run("submit", weekly, settings=settings)

    eventually(lambda: committed_lag(settings) == 0)
    read = [
        kcat,
        "-C",
        "-e",
        "-q",
        "-b",
        settings.kafka_bootstrap_servers,
        "-t",
        settings.enriched_topic,
    ]
    events = list(
        map(EnrichedFiling.model_validate_json, subprocess.check_output(read).splitlines())
    )
    assert len(events) == 300
    assert {event.id for event in events} == {
        row["id"] for row in json_lines(run("convert", weekly).stdout)
    }
    assert all(e.classification and e.value and e.claims and e.grant_time for e in events)
    with prometheus(tmp_path, [settings.metrics_port]) as query:
        counts = eventually(lambda: query("patentstream_events_total"))
    assert {each["metric"]["outcome"]: each["value"][1] for each in counts} == {
        "enriched": "300",
        "dead_letter": "0",
        "tombstone": "0",
    }


def test_a_malformed_event_is_dead_lettered_and_its_neighbours_are_enriched(settings, start_worker):
    inputs = encoded(filing(id="before")), b'{"id": \xff', None, b"", encoded(filing(id="après"))
    produce(settings, *inputs, key=b"k", headers=[("traceparent", b"00-ab")])
    worker = start_worker()

    dead = consume(settings, settings.dead_letter_topic, 2)

    letter = DeadLetter.model_validate_json(dead[0].value())
    assert "Invalid JSON" in letter.reason
    assert (letter.topic, letter.partition, letter.offset) == (settings.input_topic, 0, 1)
    assert (letter.key.raw(), letter.value.raw()) == (b"k", inputs[1])
    assert [(each.name, each.value.raw()) for each in letter.headers] == [("traceparent", b"00-ab")]
    assert enriched_ids(settings, 3) == ["après", "before", "k"]
    eventually(lambda: committed_lag(settings) == 0)
    assert metric(settings, "patentstream_events_total", outcome="tombstone") == 1
    assert metric(settings, "patentstream_end_to_end_seconds_count") == 5
    assert metric(settings, "patentstream_model_info") == 4
    eventually(
        lambda: 'patentstream_consumer_lag{partition="0"} 0.0' in ask(settings, "/metrics")[1]
    )
    logged = [line for line in json_lines(worker.log.read_bytes()) if line["level"] != "info"]
    assert metric(settings, "patentstream_gaps_total") == 0
    assert [line["offset"] for line in logged if line["message"] == "dead letter"] == [1, 3]


def test_a_header_name_that_is_not_utf8_does_not_block_the_partition(settings, start_worker):
    address, topic = settings.kafka_bootstrap_servers, settings.input_topic
    write = [need_program("kcat"), "-P", "-b", address, "-t", topic, "-p", "0", "-H", b"\xff=1"]
    # So many that the interpreter has specialised the code that reads them.
    lines = [encoded(filing(id="odd"))] * 200 + [b"garbage", b""]
    subprocess.run([*write, "-H", "null", "-H", b"a\xfe=2"], input=b"\n".join(lines), check=True)
    start_worker()

    [letter] = consume(settings, settings.dead_letter_topic, 1)

    headers = DeadLetter.model_validate_json(letter.value()).headers
    assert [(each.name, each.value and each.value.raw()) for each in headers] == [
        ("\ufffd", b"1"),
        ("null", None),
        ("\ufffd", b"2"),
    ]
    assert enriched_ids(settings, 200) == ["odd"] * 200


def test_a_new_partition_is_found(settings, start_worker):
    need_apache_kafka()
    start_worker()
    admin = AdminClient({"bootstrap.servers": settings.kafka_bootstrap_servers})
    admin.create_partitions([NewPartitions(settings.input_topic, 4)])[settings.input_topic].result()
    eventually(lambda: 3 in json.loads(ask(settings, "/readyz")[1])["partitions"])

    producer = new_producer(settings)
    producer.produce(settings.input_topic, encoded(filing(id="new")), partition=3)
    producer.flush()

    assert enriched_ids(settings, 1) == ["new"]


def test_an_event_at_the_size_limit_is_enriched(settings, start_worker):
    need_apache_kafka()
    event = encoded(filing(id="largest"))
    produce(settings, event.ljust(MAX_EVENT_BYTES), event.ljust(MAX_EVENT_BYTES + 1))
    start_worker()

    [letter] = consume(settings, settings.dead_letter_topic, 1)

    assert json.loads(letter.value())["offset"] == 1
    assert enriched_ids(settings, 1) == ["largest"]


def test_submit_and_tail(settings, start_worker):
    start_worker()

    run("submit", EXAMPLE_FILINGS, settings=settings)

    events = json_lines(run("tail", "--from-start", "-n", 20, settings=settings).stdout)
    assert sorted(event["id"] for event in events) == [f"FICTIONAL-{n:02}" for n in range(1, 21)]


def test_submit_reports_a_filing_that_the_topic_refuses_and_sends_the_rest(settings):
    need_apache_kafka()
    configure_topic(settings, settings.input_topic, "max.message.bytes", 20_000)
    sizes = [9_000] * 9 + [30_000] + [9_000] * 90
    lines = [
        encoded({"id": "a", "abstract": "x" * size, "num_claims": n})
        for n, size in enumerate(sizes)
    ]

    result = run("submit", "-", stdin=b"\n".join(lines), settings=settings, status=1)

    assert "line 10: 30,039 bytes" in result.stderr
    sent = consume(settings, settings.input_topic, 99)
    assert [json.loads(each.value())["num_claims"] for each in sent] == [*range(9), *range(10, 100)]


def test_compressed_input(settings, start_worker):
    codecs = ["gzip", "lz4", "snappy", "zstd"]
    for codec in codecs:
        producer = new_producer(settings, **{"compression.type": codec})
        producer.produce(settings.input_topic, encoded(filing(id=codec)))
        producer.flush()
    start_worker()

    assert enriched_ids(settings, 4) == codecs


def test_only_committed_transactions_are_read_and_lag_returns_to_zero(settings, start_worker):
    need_apache_kafka()
    start_worker()
    producer = new_producer(settings, **{"transactional.id": settings.consumer_group})
    producer.init_transactions()

    for number in range(30):
        producer.begin_transaction()
        producer.produce(settings.input_topic, encoded(filing(id=f"{number:02}")), partition=0)
        producer.flush()
        producer.abort_transaction() if number % 2 else producer.commit_transaction()

    assert enriched_ids(settings, 15) == [f"{number:02}" for number in range(0, 30, 2)]
    eventually(lambda: committed_lag(settings) == 0, seconds=15)


def test_lag_returns_to_zero_on_a_compacted_topic(settings, start_worker):
    need_apache_kafka()
    compaction = {
        "cleanup.policy": "compact",
        "segment.ms": 100,
        "min.cleanable.dirty.ratio": "0.0",
    }
    for name, value in compaction.items():
        configure_topic(settings, settings.input_topic, name, value)
    for number in range(10):
        produce(settings, *[encoded(filing(id=str(number)))] * 3, key=str(number))
    read = [
        need_program("kcat"),
        "-C",
        "-e",
        "-q",
        "-f",
        "%k\n",
        "-b",
        settings.kafka_bootstrap_servers,
    ]

    def compacted():
        produce(settings, None, key=" ")  # rolls the segment, and is not handed on
        return subprocess.check_output([*read, "-t", settings.input_topic]).count(b"9") == 1

    eventually(compacted)
    start_worker()

    assert enriched_ids(settings, 10) == list("0123456789")
    eventually(lambda: committed_lag(settings) == 0, seconds=15)


def test_events_that_expired_unread_are_reported(settings, start_worker):
    need_apache_kafka()
    produce(settings, encoded(filing(id="read")))
    worker = start_worker()
    eventually(lambda: committed_lag(settings) == 0)
    worker.process.terminate()
    worker.process.wait()
    produce(settings, *[encoded(filing(id="expired"))] * 7, encoded(filing(id="kept")))
    admin = AdminClient({"bootstrap.servers": settings.kafka_bootstrap_servers})
    [deletion] = admin.delete_records([TopicPartition(settings.input_topic, 0, 8)]).values()
    deletion.result(30)

    start_worker()

    assert enriched_ids(settings, 2) == ["kept", "read"]
    assert metric(settings, "patentstream_expired_offsets_total") == 7
    assert "dropped records before they were read" in worker.log.read_text()


def gaps(settings):
    causes = ["expired", "recreated", "offsets_lost"]
    return [cause for cause in causes if metric(settings, "patentstream_gaps_total", cause=cause)]


@pytest.mark.parametrize("state", ["running", "paused", "stopped"])
def test_all_of_a_recreated_input_topic_comes_out(settings, start_worker, state):
    need_apache_kafka()
    produce(settings, *[encoded(filing(id="old"))] * 200)
    worker = start_worker().process
    eventually(lambda: committed_lag(settings) == 0)
    if state == "stopped":
        worker.terminate()
        worker.wait()
    elif state == "paused":
        worker.send_signal(signal.SIGSTOP)

    recreate_topic(settings, settings.input_topic)
    produce(settings, *[encoded(filing(id=str(number))) for number in range(300)])
    start_worker() if state == "stopped" else worker.send_signal(signal.SIGCONT)

    ids = set()
    with new_consumer(settings, settings.enriched_topic) as out:
        eventually(lambda: ids.update(m.key() for m in out.consume(500, 0.1)) or len(ids) == 301)
    # Kafka deletes a topic's offsets with it, which is all that a new process can tell.
    eventually(lambda: gaps(settings) == ["offsets_lost" if state == "stopped" else "recreated"])


def test_the_builtin_cluster_gives_a_lease_and_no_false_alarm(settings, start_worker):
    with builtin_cluster(settings.topics) as address:
        settings.kafka_bootstrap_servers, settings.kafka_api_version = address, BUILTIN_API_VERSION
        worker = start_worker()

        produce(settings, encoded(filing(id="k")), None, key=b"k")

        assert enriched_ids(settings, 2) == ["k", "k"]
        eventually(lambda: committed_lag(settings) == 0)
        eventually(lambda: "patentstream_consumer_lag{" in ask(settings, "/metrics")[1])
        assert (ask(settings, "/readyz")[0], gaps(settings)) == (200, [])
        worker.process.terminate()
        assert worker.process.wait() == 0


def test_the_worker_is_not_ready_while_a_topic_for_results_is_missing(settings, start_worker):
    need_apache_kafka()
    start_worker()
    produce(settings, encoded(filing(id="before")), b"garbage")
    eventually(lambda: committed_lag(settings) == 0)

    for topic in settings.topics[1:]:
        delete_topic(settings, topic)

    missing = [f"the topic {topic} is missing" for topic in settings.topics[1:]]
    eventually(lambda: json.loads(ask(settings, "/readyz")[1])["faults"] == missing)
    assert (ask(settings, "/readyz")[0], ask(settings, "/healthz")[0]) == (503, 200)
    produce(settings, encoded(filing(id="meanwhile")))
    create_topics(settings, partitions=3)
    assert enriched_ids(settings, 1) == ["meanwhile"]
    eventually(lambda: ask(settings, "/readyz")[0] == 200)


def test_dead_letters_are_listed_and_replayed_once(settings, start_worker):
    need_apache_kafka()
    for topic in settings.topics[1:]:
        configure_topic(settings, topic, "max.message.bytes", 4_096)
    large = encoded(filing(id="large", metadata={"padding": "x" * 5_000}))
    produce(settings, large, b"garbage", key=b"k", headers=[("h", b"v")])
    start_worker()
    consume(settings, settings.dead_letter_topic, 2)

    letters = json_lines(run("dead-letters", "list", settings=settings).stdout)
    configure_topic(settings, settings.enriched_topic, "max.message.bytes", 100_000)
    first = run("dead-letters", "replay", settings=settings)

    assert {each["offset"]: each["truncated"] for each in letters} == {0: True, 1: False}
    assert "2 replayed" in first.stderr
    assert enriched_ids(settings, 1) == ["large"]
    inputs = [
        (m.key(), m.value(), m.headers()[0]) for m in consume(settings, settings.input_topic, 4)
    ]
    assert sorted(inputs[2:]) == sorted(inputs[:2])
    consume(settings, settings.dead_letter_topic, 3)
    assert "1 replayed" in run("dead-letters", "replay", settings=settings).stderr
    named = run("dead-letters", "replay", "0:1", "7:7", settings=settings, status=1)
    assert "7:7: there is no such dead letter\n1 replayed" in named.stderr


def test_rewind_enriches_again_from_a_time_or_an_offset(settings, start_worker):
    need_apache_kafka()
    producer = new_producer(settings)
    for day in range(3):
        value, milliseconds = encoded(filing(id=f"day {day}")), day * 86_400_000 + 1
        producer.produce(settings.input_topic, value, partition=0, timestamp=milliseconds)
    producer.flush()
    worker = start_worker()
    eventually(lambda: committed_lag(settings) == 0)
    refused = run("rewind", "--to-offset", 0, settings=settings, status=1)
    worker.process.terminate()
    assert worker.process.wait() == 0

    run("rewind", "--to-time", "1970-01-03", settings=settings)
    assert committed_lag(settings) == 1
    run("rewind", "--to-offset", 1, "--partition", 0, settings=settings)
    run("rewind", "--to-offset", 3, settings=settings)
    assert run("topics", settings=settings).stdout.endswith(b": 2\n")
    start_worker()

    assert "Stop the workers first" in refused.stderr
    again = consume(settings, settings.enriched_topic, 5)
    assert len({json.loads(each.value())["event_id"] for each in again}) == 3
    assert len({dict(each.headers())["ce_id"] for each in again}) == 5


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--dead-letter-topic", "absent", "has no topic absent"),
        ("--kafka-bootstrap-servers", "127.0.0.1:{port}", "Check --kafka-bootstrap-servers"),
        ("--triton-url", "127.0.0.1:{port}", "Check --triton-url"),
    ],
)
def test_a_bad_setup_stops_the_start_and_says_what_to_fix(settings, flag, value, message):
    settings.startup_timeout_seconds, settings.inference = 2, "triton"

    result = run("worker", flag, value.format(port=free_port()), settings=settings, status=1)

    assert message in result.stderr


def test_a_bad_address_is_reported_when_the_brokers_version_is_given():
    address = f"127.0.0.1:{free_port()}"
    flags = "--kafka-api-version", "2.3", "--startup-timeout-seconds", 1

    result = run("topics", "--kafka-bootstrap-servers", address, *flags, status=1)

    assert "Cannot connect to Kafka" in result.stderr
