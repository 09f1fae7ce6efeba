"""A cluster of Apache Kafka nodes. Each can also be reached through a proxy of its own."""

from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

from patentstream.local.apache_kafka import new_cluster_id, starting_node
from patentstream.local.processes import free_port, is_listening
from patentstream.settings import Settings
from tests.faults.proxy import Proxy
from tests.kafka_tools import new_admin
from tests.support import eventually


class Ports(NamedTuple):
    direct: int
    controller: int
    proxy: int
    behind_proxy: int


class Brokers(ExitStack):
    def __init__(self, folder, count):
        super().__init__()
        self._folder, self._cluster_id = folder, new_cluster_id()
        self._ports = {n + 1: Ports(*(free_port() for _ in Ports._fields)) for n in range(count)}
        self.address = ",".join(f"127.0.0.1:{each.direct}" for each in self._ports.values())
        self.proxied_address = ",".join(f"127.0.0.1:{each.proxy}" for each in self._ports.values())
        self.nodes = {}
        self.proxies = [
            self.enter_context(closing(Proxy(each.proxy, each.behind_proxy)))
            for each in self._ports.values()
        ]

    def start(self):
        """Starts the nodes that do not run, and waits until every replica has caught up."""
        for number, ports in self._ports.items():
            if number not in self.nodes:
                folder, properties = self._folder / f"kafka-{number}", self._properties(number)
                node = starting_node(ports.direct, folder, properties, self._cluster_id, "384m")
                self.nodes[number] = self.enter_context(node)
        self.callback(self.kill_all)  # the last of a quorum would wait for the others to return
        for number, node in self.nodes.items():
            node.wait_until(partial(is_listening, self._ports[number].direct))
        self.wait_until_in_sync()

    def wait_until_in_sync(self):
        admin = new_admin(Settings.model_construct(kafka_bootstrap_servers=self.address))

        def in_sync():
            cluster = admin.list_topics(timeout=60)
            return len(cluster.brokers) == len(self.nodes) and all(
                each.leader > 0 and len(each.isrs) == len(self.nodes)
                for topic in cluster.topics.values()
                for each in topic.partitions.values()
            )

        eventually(in_sync)

    def kill(self, number):
        process = self.nodes.pop(number).process
        process.kill()
        process.wait()

    def kill_all(self):
        for number in list(self.nodes):
            self.kill(number)

    def _properties(self, number):
        own = self._ports[number]
        direct, controller = f"PLAINTEXT://127.0.0.1:{own.direct}", f"127.0.0.1:{own.controller}"
        voters = (f"{n}@127.0.0.1:{each.controller}" for n, each in self._ports.items())
        return {
            "node.id": str(number),
            "listeners": f"{direct},PROXIED://127.0.0.1:{own.behind_proxy},CONTROLLER://{controller}",
            "advertised.listeners": f"{direct},PROXIED://127.0.0.1:{own.proxy}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT"
            ),
            "controller.quorum.voters": ",".join(voters),
            "offsets.topic.replication.factor": str(len(self._ports)),
            "min.insync.replicas": str(min(2, len(self._ports))),
            "log.cleaner.dedupe.buffer.size": str(2**22),  # by default a third of this heap
            "leader.imbalance.check.interval.seconds": "10",  # a node that is back leads again
        }
