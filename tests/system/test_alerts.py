"""`patentstream alerts` on Apache Kafka, with a webhook receiver of our own."""

import json
import signal
import threading
import uuid
from contextlib import ExitStack

import pytest
import standardwebhooks
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from patentstream.errors import SetupError
from patentstream.kafka.sources import source_header
from patentstream.kafka.topics import create_topics, require_compaction
from patentstream.local.processes import free_port, running
from patentstream.local.services import ask, environment_of, wait_until_ready
from patentstream.settings import Settings
from tests.alerts_tools import SECRET, event, receiver
from tests.kafka_tools import configure_topic, consume, need_apache_kafka, new_producer
from tests.support import COMMAND, eventually, metric
from tests.workers.alerts.world import source

RULES = """
webhooks:
  docket: {url_env: DOCKET_URL, secret_env: DOCKET_SECRET}
  chat: {format: slack, url_env: CHAT_URL}
rules:
  - {name: acme, company: Acme, webhook: docket}
  - {name: bolt, company: Bolt, webhook: chat}
  - {name: gathered, company: Acme, webhook: docket, digest: PERIOD}
"""


@pytest.fixture
def settings(kafka_address):
    """Needs no models. `metrics_port` is what the tests' helpers ask."""
    need_apache_kafka()
    name, port = uuid.uuid4().hex[:8], free_port()
    settings = Settings.model_construct(
        kafka_bootstrap_servers=kafka_address,
        input_topic=f"{name}.in",
        enriched_topic=f"{name}.out",
        dead_letter_topic=f"{name}.dead",
        alerts_topic=f"{name}.alerts",
        alerts_metrics_port=port,
        metrics_port=port,
    )
    create_topics(settings, partitions=2)
    return settings


@pytest.fixture
def server():
    with receiver() as seen:
        yield seen


@pytest.fixture
def start(settings, server, tmp_path):
    secrets = {
        "DOCKET_URL": f"{server.url}/docket-hunter2",
        "DOCKET_SECRET": SECRET,
        "CHAT_URL": f"{server.url}/chat-hunter2",
        "no_proxy": "127.0.0.1",
    }
    with ExitStack() as stack:

        def start_alerts(*flags, period="weekly"):
            (tmp_path / "rules.yaml").write_text(RULES.replace("PERIOD", period))
            command = [*COMMAND, "alerts", tmp_path / "rules.yaml", "--log-level=debug", *flags]
            environment = environment_of(settings) | secrets
            child = stack.enter_context(running("Alerts", command, tmp_path / "log", environment))
            wait_until_ready(child, settings)
            return child

        yield start_alerts
    log = (tmp_path / "log").read_text()
    assert not [text for text in ("hunter2", SECRET[6:], "Kettle", "Traceback") if text in log]


def enrich(settings, company, numbers, kind="A1", partition=-1, **fields):
    producer = new_producer(settings)
    for number in numbers:
        filing = event(
            id=f"US2023{number:07}A1" if kind == "A1" else f"US11{number:06}{kind}",
            application_number=f"17{number:06}",
            assignee=company,
            event_id=uuid.uuid4().hex,
            **fields,
        )
        producer.produce(settings.enriched_topic, filing.to_json(), filing.id, partition)
    assert producer.flush(60) == 0


def accepted(server, webhook):
    return [each for each in server.got if webhook in each.path and each.status == 200]


def stop(child):
    child.process.terminate()
    assert child.process.wait(30) == 0


def admin_of(settings):
    return AdminClient({"bootstrap.servers": settings.kafka_bootstrap_servers})


def recreate(settings, topic):
    admin = admin_of(settings)
    admin.delete_topics([topic])[topic].result(60)
    eventually(lambda: create_topics(settings, partitions=2))


def delete_records(settings, topic, before):
    admin = admin_of(settings)
    for done in admin.delete_records([TopicPartition(topic, 0, before)]).values():
        done.result(60)


def gaps(settings, **labels):
    return metric(settings, "patentstream_gaps_total", **labels)


def posted_numbers(server):
    alerts = [json.loads(each.body)["data"] for each in accepted(server, "docket")]
    return [int(each["application_number"][2:]) for each in alerts]


def test_nothing_is_lost_or_fired_again_through_an_outage_and_a_kill(settings, server, start):
    release = threading.Event()

    def answer(request):
        """The docket hangs, and then is down."""
        return (release.wait(120) and 503, {}) if "docket" in request.path else (200, {})

    server.answer = answer
    enrich(settings, "Acme", range(130))
    first = start()
    eventually(lambda: metric(settings, "patentstream_alerts_events_total") == 130)
    enrich(settings, "Bolt", [500])
    eventually(lambda: accepted(server, "chat"))
    release.set()
    eventually(
        lambda: metric(settings, "patentstream_alerts_webhook_posts_total", outcome="failed")
    )
    assert metric(settings, "patentstream_alerts_webhook_delay_seconds", webhook="docket") > 0
    assert ask(settings, "/healthz")[0] == ask(settings, "/readyz")[0] == 200
    assert "patentstream_last_progress" not in ask(settings, "/metrics")[1]
    first.process.kill()
    first.process.wait()

    enrich(settings, "Acme", range(130))
    enrich(settings, "Acme", range(130), kind="B2")
    server.answer = lambda _: (200, {})
    second = start("--from-start", period="1s")
    eventually(lambda: metric(settings, "patentstream_alerts_events_total") == 391)
    eventually(lambda: len(accepted(server, "docket")) >= 132)
    stop(second)

    records = consume(settings, settings.alerts_topic, 130 + 2 + 1)
    published = [json.loads(record.value()) for record in records]
    assert [record.key().decode() for record in records] == [each["key"] for each in published]
    assert [len(each["alerts"]) for each in published if "alerts" in each] == [100, 30]
    verify = standardwebhooks.Webhook(SECRET).verify
    posted = [verify(each.body, each.headers)["data"] for each in accepted(server, "docket")]
    assert posted == [each for each in published if each["rule"] != "bolt"]
    assert "Why: assignee Bolt" in json.loads(accepted(server, "chat")[0].body)["text"]


def test_a_second_instance_takes_over_and_from_now_holds_only_once(settings, server, start):
    enrich(settings, "Bolt", [1])
    first = start("--from-now")
    settings.alerts_metrics_port = settings.metrics_port = free_port()
    second = start("--from-now")
    assert first.process.wait(30) == 1
    assert "has taken over" in first.log.read_text()
    second.process.terminate()
    second.process.wait(30)

    enrich(settings, "Bolt", [2])
    start("--from-now")

    [record] = consume(settings, settings.alerts_topic, 1)
    assert json.loads(record.value())["application_number"] == "17000002"


def test_it_follows_a_topic_that_is_recreated_or_gains_partitions_while_it_runs(settings, start):
    admin, topic = admin_of(settings), settings.enriched_topic
    enrich(settings, "Bolt", range(4))
    child = start()
    consume(settings, settings.alerts_topic, 4)

    admin.delete_topics([topic])[topic].result(60)
    eventually(lambda: "trying again" in child.log.read_text())
    eventually(lambda: create_topics(settings, partitions=1))
    enrich(settings, "Bolt", range(10, 20))
    consume(settings, settings.alerts_topic, 14)

    admin.create_partitions([NewPartitions(topic, 3)])[topic].result(60)
    enrich(settings, "Bolt", range(20, 30))
    consume(settings, settings.alerts_topic, 24)
    assert json.loads(ask(settings, "/readyz")[1])["partitions"] == [0, 1, 2]


def test_records_deleted_under_it_are_counted_and_logged(settings, start):
    topic, child = settings.enriched_topic, start()
    child.process.send_signal(signal.SIGSTOP)
    try:
        enrich(settings, "Bolt", [0], partition=0)  # it answers a fetch that may be under way
        enrich(settings, "Bolt", range(1, 120), partition=0)
        delete_records(settings, topic, before=80)
    finally:
        child.process.send_signal(signal.SIGCONT)

    def expired():
        return metric(settings, "patentstream_alerts_expired_offsets_total", topic=topic)

    eventually(lambda: expired() + metric(settings, "patentstream_alerts_events_total") == 120)
    consume(settings, settings.alerts_topic, 120 - int(expired()))
    assert expired() in (79, 80)
    assert gaps(settings) == gaps(settings, topic=topic, cause="expired") == 1
    assert "dropped records before they were read" in child.log.read_text()


def test_an_enriched_topic_recreated_while_it_is_stopped_is_read_whole(settings, start):
    enrich(settings, "Bolt", range(17))
    child = start()
    consume(settings, settings.alerts_topic, 17)
    stop(child)
    recreate(settings, settings.enriched_topic)
    enrich(settings, "Bolt", range(100, 150))

    child = start("--from-now")
    consume(settings, settings.alerts_topic, 17 + 50)
    assert gaps(settings) == gaps(settings, topic=settings.enriched_topic, cause="recreated") == 1
    assert "was recreated" in child.log.read_text()
    stop(child)
    start()
    assert gaps(settings) == 0


def test_webhooks_follow_an_alerts_topic_that_is_recreated_or_expires(settings, server, start):
    topic, child = settings.alerts_topic, start()
    enrich(settings, "Acme", range(3), partition=0)
    eventually(lambda: len(server.got) == 3)
    recreate(settings, topic)
    enrich(settings, "Acme", range(3, 8), partition=0)
    eventually(lambda: set(posted_numbers(server)) == set(range(8)))
    assert gaps(settings) == gaps(settings, topic=topic, cause="recreated") == 1
    stop(child)

    # The new topic is longer than the webhook's offset, so only its id gives it away.
    records = consume(settings, topic, 5)
    recreate(settings, topic)
    producer = new_producer(settings)
    for record in records * 2:
        producer.produce(topic, record.value(), record.key(), headers=record.headers())
    assert producer.flush(60) == 0
    delete_records(settings, topic, before=2)
    server.got.clear()
    start()
    eventually(lambda: posted_numbers(server) == [5, 6, 7, 3, 4, 5, 6, 7])
    assert [gaps(settings, topic=topic, cause=each) for each in ("recreated", "expired")] == [1, 1]
    assert metric(settings, "patentstream_alerts_expired_offsets_total", topic=topic) == 2


def test_a_lost_state_is_said_and_neither_loses_nor_doubles_an_alert(settings, server, start):
    server.answer = lambda _: (503, {})
    enrich(settings, "Acme", range(3), partition=0)
    child = start()
    consume(settings, settings.alerts_topic, 3)
    stop(child)
    recreate(settings, settings.alerts_state_topic)
    enrich(settings, "Acme", [3], partition=0)
    server.answer = lambda _: (200, {})

    child = start("--from-now")
    eventually(lambda: posted_numbers(server) == [0, 1, 2, 3])
    assert gaps(settings, topic=settings.enriched_topic, cause="offsets_lost") == 1

    recreate(settings, settings.alerts_state_topic)
    eventually(lambda: gaps(settings, topic=settings.alerts_state_topic, cause="recreated"))
    stop(child)
    start(period="1s")
    *_, digest = consume(settings, settings.alerts_topic, 4 + 1)
    assert (len(json.loads(digest.value())["alerts"]), gaps(settings)) == (4, 0)


def test_corrections_deletions_and_refusals_hold_across_a_restart(settings, server, start):
    server.answer = lambda _: (400, {})
    enrich(settings, "Acme", [1, 2], partition=0, source=source(1))
    enrich(settings, "Nobody", [3], source=source(5))
    producer = new_producer(settings)
    headers = [source_header(source(5))]
    for key in ("US20230000002A1", "US20230000004A1"):
        producer.produce(settings.enriched_topic, None, key, 0, headers=headers)
    assert producer.flush(60) == 0
    child = start()
    eventually(lambda: metric(settings, "patentstream_alerts_events_total") == 5 and server.got[1:])
    stop(child)

    server.answer = lambda _: (200, {})
    enrich(settings, "Acme", [2, 3, 4], source=source(2))
    start("--resend-refused", period="1s")
    eventually(lambda: metric(settings, "patentstream_alerts_events_total", outcome="stale") == 3)
    eventually(lambda: len(accepted(server, "docket")) == 3)
    *_, digest = consume(settings, settings.alerts_topic, 3)
    assert [each["id"] for each in json.loads(digest.value())["alerts"]] == ["US20230000001A1"]


def test_a_state_topic_that_would_forget_is_refused(settings):
    configure_topic(settings, settings.alerts_state_topic, "cleanup.policy", "delete")

    with pytest.raises(SetupError, match=r"cleanup\.policy=compact"):
        require_compaction(settings, settings.alerts_state_topic)
