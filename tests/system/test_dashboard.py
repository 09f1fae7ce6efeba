"""The dashboard on Apache Kafka and Triton."""

import logging

from confluent_kafka.admin import AdminClient, NewPartitions

from patentstream.kafka import connection
from patentstream.kafka.offsets import topic_sizes
from patentstream.kafka.topics import create_topics
from tests.kafka_tools import need_apache_kafka, new_producer, produce
from tests.support import encoded, eventually, filing
from tests.workers.dashboard.events import event, not_events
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
        site.wait_for(filings=1)
        recreate_with("bc")
        site.wait_for(filings=3)
    recreate_with("def")  # past the stored offset, so that only the topic's id gives it away
    with dashboard(settings, tmp_path) as site:
        site.wait_for(filings=6)
        admin.create_partitions([NewPartitions(topic, 2)])[topic].result(60)
        (producer := new_producer(settings)).produce(topic, encoded(event("g")), partition=1)
        assert producer.flush(60) == 0
        site.wait_for(filings=7)


def test_a_draft_is_analysed_and_neither_published_stored_nor_logged(settings, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "patentstream")
    with dashboard(settings, tmp_path) as site:
        response = site.ask("/draft", {"title": "Zyzzyva lithium battery with a solid electrolyte"})

        assert (response.status, site.status()["filings"]) == (200, 0)
        assert "H01M" in response.text
        assert not any(b"yzzyva" in file.read_bytes() for file in tmp_path.iterdir())
    assert not any(map(sum, topic_sizes(settings, settings.topics).values()))
    assert "yzzyva" not in caplog.text
