"""The dashboard on Apache Kafka and Triton."""

import logging

from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from patentstream.dashboard.database import connected
from patentstream.kafka import connection
from patentstream.kafka.follower import describe_topic
from patentstream.kafka.offsets import topic_sizes
from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.processes import free_port
from patentstream.settings import Settings
from tests.kafka_tools import need_apache_kafka, new_producer, produce
from tests.support import encoded, eventually, filing
from tests.workers.dashboard import released
from tests.workers.dashboard.events import event, not_events, source, source_headers
from tests.workers.dashboard.site import dashboard, publish


def test_each_dashboard_sees_everything_and_goes_on_where_it_stopped(settings, tmp_path):
    publish(settings, event("a"), *not_events(), event("a"), event("b"))
    produce(settings, encoded(filing()))
    with dashboard(settings, tmp_path / "1") as one, dashboard(settings, tmp_path / "2") as two:
        for site in one, two:
            site.wait_for(filings=2, foreign=len(not_events()), unread=0, backlog=1)

    publish(settings, event("a", "2", title="Second version"))
    with dashboard(settings, tmp_path / "1") as again, dashboard(settings, tmp_path / "3") as empty:
        again.wait_for(filings=2, read=1, unread=0)
        empty.wait_for(filings=2, read=len(not_events()) + 4, unread=0)
        assert "Second version" in again.ask("/").text


class _NotUtf8(str):
    def encode(self, *_):
        return b"\xff"


def test_a_header_name_that_is_not_utf_8_blocks_nothing(settings, tmp_path):
    with connection.producer(settings) as producer:
        headers = [(_NotUtf8("x"), b"")]
        producer.send(settings.enriched_topic, encoded(event("a")), headers=headers).get()
    with dashboard(settings, tmp_path) as site:
        site.wait_for(filings=1)


def test_a_recreated_topic_and_new_partitions_are_read_from_their_start(settings, tmp_path):
    need_apache_kafka()
    admin = AdminClient({"bootstrap.servers": settings.kafka_bootstrap_servers})
    topic = settings.enriched_topic

    def recreate_with(names):
        admin.delete_topics([topic])[topic].result(60)
        eventually(lambda: create_topics(settings, partitions=1))
        publish(settings, *map(event, names))

    publish(settings, event("a"))
    with dashboard(settings, tmp_path) as site:
        site.wait_for(filings=1, gaps={})
        recreate_with("bc")
        site.wait_for(filings=3)
        assert "had been recreated" in site.ask("/").text
    recreate_with("def")  # past the stored offset, so that only the topic's id gives it away
    with dashboard(settings, tmp_path) as site:
        site.wait_for(filings=6)
        admin.create_partitions([NewPartitions(topic, 2)])[topic].result(60)
        (producer := new_producer(settings)).produce(topic, encoded(event("g")), partition=1)
        assert producer.flush(60) == 0
        site.wait_for(filings=7)
        assert f'{{cause="recreated",topic="{topic}"}} 2.0' in site.ask("/metrics").text


def test_expired_records_are_logged_counted_and_shown_even_after_a_restart(
    settings, tmp_path, caplog
):
    need_apache_kafka()
    admin = AdminClient({"bootstrap.servers": settings.kafka_bootstrap_servers})
    with dashboard(settings, tmp_path) as site:
        site.wait_for(unread=0, gaps={})
    publish(settings, *map(event, "abc"))
    [done] = admin.delete_records([TopicPartition(settings.enriched_topic, 0, 2)]).values()
    done.result(60)

    for _ in range(2):
        with dashboard(settings, tmp_path) as site:
            site.wait_for(filings=1, unread=0)
            assert "Kafka had dropped 2 messages" in site.ask("/").text
            assert f'"expired",topic="{settings.enriched_topic}"}} 1.0' in site.ask("/metrics").text
    assert caplog.text.count("dropped records before they were read") == 1


def test_a_zombies_events_neither_replace_a_correction_nor_undo_a_deletion(settings, tmp_path):
    old = [event(name, title="Outdated", source=source(at)) for at, name in enumerate("ab")]
    publish(settings, *old, event("a", "2", title="Corrected", source=source(2)))
    publish(settings, None, key="b", headers=source_headers(source(3)))
    with dashboard(settings, tmp_path) as site:
        site.wait_for(read=4, filings=1, foreign=0)
    publish(settings, *old)

    with dashboard(settings, tmp_path) as site:
        site.wait_for(read=2, filings=1)
        for path in "/", "/export.csv", "/filing?id=a":
            assert "Corrected" in site.ask(path).text
            assert "Outdated" not in site.ask(path).text
        assert site.ask("/filing?id=b").status == 404


def test_the_history_follows_the_cluster_and_not_its_address(tmp_path, monkeypatch):
    need_apache_kafka()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    port = free_port()
    settings = Settings.model_construct(kafka_bootstrap_servers=f"127.0.0.1:{port}")
    respelt = settings.model_copy(update={"kafka_bootstrap_servers": f"localhost:{port}"})

    with apache_kafka(port, tmp_path / "one"):
        create_topics(settings, partitions=3)
        with connection.admin(settings) as admin:
            instance, _ = describe_topic(admin, settings.enriched_topic)
        with connected(released.released_history(tmp_path / released.FOLDER)) as database:
            rewritten = "UPDATE positions SET lane = replace(lane, ?, ?), next_offset = 0"
            database.execute(rewritten, [released.INSTANCE, instance])
        publish(settings, event("a"))
        with dashboard(settings, None) as site:
            site.wait_for(filings=5, read=1, unread=0, gaps={})
        with dashboard(respelt, None) as site:
            site.wait_for(filings=5, read=0, unread=0)

    with dashboard(respelt, None) as site:
        assert site.status()["filings"] == 5
        for name, ids in ("two", "bc"), ("three", "def"):  # the second comes while it is connected
            with apache_kafka(port, tmp_path / name):
                create_topics(settings, partitions=3)
                publish(settings, *map(event, ids))
                site.wait_for(filings=len(ids), unread=0, gaps={})


def test_a_draft_is_analysed_and_neither_published_stored_nor_logged(settings, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "patentstream")
    with dashboard(settings, tmp_path) as site:
        response = site.ask("/draft", {"title": "Zyzzyva lithium battery with a solid electrolyte"})

        assert (response.status, site.status()["filings"]) == (200, 0)
        assert "H01M" in response.text
        assert not any(b"yzzyva" in file.read_bytes() for file in tmp_path.iterdir())
    assert not any(map(sum, topic_sizes(settings, settings.topics).values()))
    assert "yzzyva" not in caplog.text
