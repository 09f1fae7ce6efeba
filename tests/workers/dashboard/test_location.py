"""Which history a dashboard opens. Nothing here connects to the brokers that it names."""

import hashlib

import pytest

from patentstream.dashboard.database import connected
from patentstream.dashboard.history import History
from patentstream.dashboard.location import describe_cluster, history_of, likely_history
from patentstream.settings import Settings
from tests.workers.dashboard import released
from tests.workers.dashboard.events import event, record, source, tombstone
from tests.workers.dashboard.released import released_history
from tests.workers.dashboard.test_history import add, found
from tests.workers.dashboard.test_versions import indexed


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    return tmp_path


class Admin:
    def __init__(self, cluster):
        self._cluster = cluster

    def describe_cluster(self):
        return {"cluster_id": self._cluster, "brokers": [{"host": "advertised", "port": 1}]}


def while_down(brokers, **fields):
    return likely_history(Settings.model_construct(kafka_bootstrap_servers=brokers, **fields))


def once_up(brokers, cluster="one", instance="topic:id", **fields):
    while_down(brokers, **fields)
    settings = Settings.model_construct(kafka_bootstrap_servers=brokers, **fields)
    return history_of(describe_cluster(settings, Admin(cluster)), instance, settings)


def released_under(home, brokers):
    digest = hashlib.sha256(f"{brokers}/patents.enriched".encode()).hexdigest()[:12]
    return released_history(home / "patentstream" / f"dashboard-{digest}")


@pytest.mark.parametrize(
    "brokers", ["b:2,127.0.0.1:9092", "localhost:9092", "[::1]:9092", " B:2", "advertised:1"]
)
def test_a_cluster_has_one_history_however_it_is_named_and_whether_or_not_it_is_up(brokers):
    path = once_up("127.0.0.1:9092,b:2")

    assert while_down(brokers) == once_up(brokers) == once_up("unheard-of:3") == path


def test_clusters_and_topics_are_kept_apart_even_at_one_address():
    one, two = once_up("a:1"), once_up("a:1", "two")
    others = once_up("a:1", enriched_topic="other"), while_down("elsewhere:1")

    assert len({one, two, *others}) == 4
    assert (while_down("a:1"), once_up("a:1"), while_down("a:1")) == (two, one, one)


@pytest.mark.parametrize("brokers", [released.BROKERS, "localhost:43469"])
def test_a_released_history_opens_whole_and_can_be_changed(home, brokers):
    path = released_history(home / released.FOLDER)

    assert while_down(brokers) == once_up(brokers, instance=released.INSTANCE) == path
    assert (set(found(path)), found(path, q="nonionic co2")) == (released.IDS, ["FICTIONAL-19"])
    assert found(path, company="soren") == ["FICTIONAL-19"]
    with connected(path) as database:
        history = History(database, 10)
        assert history.last_instance("patents.enriched") == released.INSTANCE
        assert history.position(released.INSTANCE, 1) == 2

    add(path, [record(event("FICTIONAL-07", title="Corrected", source=source(1)), 0)])
    assert found(path, q="corrected") == ["FICTIONAL-07"]
    add(path, [tombstone(name, at + 1, source(2)) for at, name in enumerate(released.IDS)])
    assert (found(path), indexed(path)) == ([], set())


def test_a_released_history_in_a_chosen_folder_opens_there(tmp_path):
    path = released_history(tmp_path / "chosen")

    assert once_up("a:1", dashboard_data_dir=path.parent) == path
    assert set(found(path)) == released.IDS


def test_a_released_history_is_known_by_its_topics_id_under_any_name(home):
    path = released_under(home, "old-name:1")

    assert path not in (while_down("a:1"), once_up("a:1", "two"))
    assert once_up("b:1", instance=released.INSTANCE) == path
    assert once_up("old-name:1", "three") != path


def test_without_the_topics_id_a_respelling_counts_only_if_it_is_the_only_one(home):
    first = released_under(home, "a:1,b:1,c:1")
    assert while_down("c:1,a:1,b:1") == first

    second = released_under(home, "b:1,a:1,c:1")
    assert not found(while_down("c:1,a:1,b:1"))
    assert once_up("b:1,a:1,c:1") == second


def test_another_clusters_damaged_history_is_no_obstacle(home):
    released_under(home, "a:1").write_bytes(b"not a database" * 100)

    assert not found(once_up("b:1"))
