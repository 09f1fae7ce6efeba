"""One Apache Kafka node in KRaft mode, on loopback."""

import fcntl
import json
import subprocess
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from patentstream.errors import SetupError
from patentstream.local.kafka_jars import find_java, kafka_jars
from patentstream.local.processes import Child, free_port, is_listening, require_free, running
from patentstream.settings import LOOPBACK


@contextmanager
def apache_kafka(
    port: int, folder: Path, overrides: Mapping[str, str] | None = None
) -> Iterator[Child]:
    """Topics and their records are kept in `folder`, and are there again at the next start."""
    with starting_node(port, folder, overrides or {}, new_cluster_id()) as broker:
        broker.wait_until(lambda: is_listening(port))
        yield broker


def new_cluster_id() -> str:
    return urlsafe_b64encode(uuid.uuid4().bytes).rstrip(b"=").decode()


@contextmanager
def starting_node(
    port: int, folder: Path, overrides: Mapping[str, str], cluster_id: str, heap: str = "768m"
) -> Iterator[Child]:
    """Does not wait for the node, since one of a cluster listens only once most others run."""
    require_free(port)
    java = [find_java(), "-cp", f"{kafka_jars()}/*", f"-Xmx{heap}", "-XX:+UseSerialGC"]
    folder.mkdir(parents=True, exist_ok=True)
    _require_unused(folder)
    config = folder / "server.properties"
    properties = _properties(port, folder.resolve()) | dict(overrides)
    # Java reads this file as Latin-1 with \u escapes, which is how JSON writes a string.
    config.write_text("".join(f"{k}={json.dumps(v)[1:-1]}\n" for k, v in properties.items()))
    if not (folder / "data" / "meta.properties").exists():
        _format_storage(java, config, cluster_id)
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    with running("Kafka", [*java, quiet, "kafka.Kafka", config], folder / "kafka.log") as broker:
        yield broker


def _require_unused(folder: Path) -> None:
    """A second broker would rewrite the first one's files before Kafka's own check stops it."""
    with suppress(FileNotFoundError), (folder / "data" / ".lock").open("r+") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise SetupError(f"Another broker is using {folder}.") from None


def _properties(port: int, folder: Path) -> dict[str, str]:
    controller = f"{LOOPBACK}:{free_port()}"
    return {
        "node.id": "1",
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{controller}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@{controller}",
        "log.dirs": str(folder / "data"),
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": "0",
        "offsets.topic.num.partitions": "1",
        "offsets.topic.replication.factor": "1",
        "transaction.state.log.num.partitions": "1",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
    }


def _format_storage(java: list[str], config: Path, cluster_id: str) -> None:
    arguments = ["format", f"--cluster-id={cluster_id}", f"--config={config}"]
    result = subprocess.run(
        [*java, "kafka.tools.StorageTool", *arguments], capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise SetupError(f"Kafka could not prepare its folder:\n{result.stdout}{result.stderr}")
