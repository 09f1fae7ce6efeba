"""Finds the history of a cluster and topic, however the brokers are spelt.

A history records its cluster's id and the addresses at which that was reached. Older releases
recorded neither, and named the folder after the brokers as typed. Such a history is taken over
where it lies.
"""

import hashlib
import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice, permutations, product
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from patentstream.dashboard.database import FILE_NAME, connected, prepare_history
from patentstream.kafka.follower import has_topic_id
from patentstream.settings import Settings

log = logging.getLogger(__name__)

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_DEFAULT_PORT = "9092"
_MAX_SPELLINGS = 10_000


class Cluster(NamedTuple):
    id: str
    addresses: frozenset[str]


class _Found(NamedTuple):
    path: Path
    owner: tuple[str, str] | None
    """The cluster's id and the topic. None until a dashboard that records them reaches Kafka."""
    reached_at: dict[str, float]
    instances: set[str]
    filings: int


def describe_cluster(settings: Settings, admin: Any) -> Cluster:
    described, typed = admin.describe_cluster(), _addresses(settings)
    advertised = {_address(f"{each['host']}:{each['port']}") for each in described["brokers"]}
    return Cluster(described.get("cluster_id") or ",".join(sorted(typed)), typed | advertised)


def likely_history(settings: Settings) -> Path:
    """The history to show until Kafka answers: that of the cluster last seen at these addresses."""
    if settings.dashboard_data_dir:
        return prepare_history(settings.dashboard_data_dir.expanduser() / FILE_NAME)
    found, addresses = list(_histories()), _addresses(settings)
    sightings = [
        (each.reached_at[address], each.path)
        for each in found
        if each.owner and each.owner[1] == settings.enriched_topic
        for address in addresses & each.reached_at.keys()
    ]
    path = max(sightings)[1] if sightings else _named_after_brokers(settings, found)
    return prepare_history(path or _path(settings.kafka_bootstrap_servers, settings))


def history_of(cluster: Cluster, instance: str, settings: Settings) -> Path:
    """The only history that may be written. `instance` is the topic's name and id."""
    if settings.dashboard_data_dir:
        return likely_history(settings)
    owner = cluster.id, settings.enriched_topic
    while True:  # A dashboard of another cluster may be claiming the same file.
        found = list(_histories())
        owned = [each for each in found if each.owner == owner]
        if not owned and has_topic_id(instance):
            owned = [each for each in found if not each.owner and instance in each.instances]
        typed = _path(settings.kafka_bootstrap_servers, settings)
        best = max(owned, key=lambda each: (each.path == typed, each.filings), default=None)
        path = best.path if best else _named_after_brokers(settings, found)
        path = prepare_history(path or _path(f"cluster {cluster.id}", settings))
        if _claim(path, owner, cluster.addresses):
            return path


def _claim(path: Path, owner: tuple[str, str], addresses: Iterable[str]) -> bool:
    with connected(path) as database, database:
        database.execute("BEGIN IMMEDIATE")
        database.execute("INSERT OR IGNORE INTO owner VALUES (1, ?, ?)", owner)
        if database.execute("SELECT cluster, topic FROM owner").fetchone() != owner:
            return False
        database.executemany(
            "REPLACE INTO addresses VALUES (?, ?)", [(each, time.time()) for each in addresses]
        )
    return True


def _named_after_brokers(settings: Settings, found: list[_Found]) -> Path | None:
    """An unclaimed history under the brokers as typed, or else the only one under a respelling."""
    unclaimed = {each.path: each.filings for each in found if not each.owner}
    typed = _path(settings.kafka_bootstrap_servers, settings)
    if not unclaimed.get(typed) and any(unclaimed.values()):
        paths = {_path(each, settings) for each in islice(_spellings(settings), _MAX_SPELLINGS)}
        if len(respelt := [each for each in paths if unclaimed.get(each)]) == 1:
            return respelt[0]
    return typed if typed in unclaimed else None


def _spellings(settings: Settings) -> Iterator[str]:
    def names(broker: str) -> list[str]:
        host, _, port = _address(broker).rpartition(":")
        return [f"{name}:{port}" for name in _LOOPBACK_NAMES] if host == "localhost" else [broker]

    choices = map(names, settings.kafka_bootstrap_servers.split(","))
    return map(",".join, chain.from_iterable(map(permutations, product(*choices))))


def _addresses(settings: Settings) -> frozenset[str]:
    return frozenset(map(_address, settings.kafka_bootstrap_servers.split(",")))


def _address(broker: str) -> str:
    broker = broker.strip().lower()
    host, colon, port = broker.rpartition(":")
    if not colon or not port.isdecimal():
        host, port = broker, _DEFAULT_PORT
    return f"{'localhost' if host in _LOOPBACK_NAMES else host}:{port}"


def _path(kafka: str, settings: Settings) -> Path:
    digest = hashlib.sha256(f"{kafka}/{settings.enriched_topic}".encode()).hexdigest()
    return user_data_path("patentstream") / f"dashboard-{digest[:12]}" / FILE_NAME


def _histories() -> Iterator[_Found]:
    for path in sorted(user_data_path("patentstream").glob(f"dashboard-*/{FILE_NAME}")):
        try:
            yield _inspect(path)
        except sqlite3.Error as error:
            details = {"history": str(path), "reason": str(error)}
            log.warning("a history is unreadable", extra=details)


def _inspect(path: Path) -> _Found:
    with connected(path) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_schema")}

        def rows(columns: str, table: str) -> list[Any]:
            select = f"SELECT {columns} FROM {table}"
            return list(database.execute(select)) if table in tables else []

        return _Found(
            path,
            owner=next(iter(rows("cluster, topic", "owner")), None),
            reached_at=dict(rows("address, reached_at", "addresses")),
            instances={lane.rpartition(":")[0] for (lane,) in rows("lane", "positions")},
            filings=sum(count for (count,) in rows("count(*)", "filings")),
        )
