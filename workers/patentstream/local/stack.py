"""A broker, the models, a worker and a dashboard, started together."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from patentstream.errors import SetupError
from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.back_pressure import BackPressureProxy, back_pressure_proxy
from patentstream.local.builtin_cluster import BUILTIN_API_VERSION, builtin_cluster
from patentstream.local.kafka_jars import KAFKA_VERSION
from patentstream.local.processes import Child, free_port
from patentstream.local.services import dashboard_status, service_process, wait_until_ready
from patentstream.local.triton_server import triton_server
from patentstream.settings import LOOPBACK, Settings
from patentstream_models.extras import require_accurate
from patentstream_models.repository.selection import Selection

Broker = Literal["builtin", "kafka"]
Inference = Literal["auto", "triton", "in-process"]


class Stack(NamedTuple):
    settings: Settings
    children: list[Child]
    proxy: BackPressureProxy | None
    """It stands in front of the built-in cluster. Apache Kafka needs none."""

    def require_running(self) -> None:
        for child in self.children:
            child.require_running()


@contextmanager
def local_stack(
    broker: Broker,
    inference: Inference,
    selection: Selection,
    say: Callable[[str], None],
    dashboard_port: int | None = None,
) -> Iterator[Stack]:
    # Not validated, so that the environment cannot point any of this at a real cluster.
    settings = Settings.model_construct(metrics_port=free_port(), **selection.model_dump())
    # Checked first, or the missing extra would be reported as Triton being unable to start.
    if selection.classifier == "accurate":
        require_accurate()
    children, proxy = [], None
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="patentstream-")))
        if broker == "kafka":
            children.append(stack.enter_context(apache_kafka(port := free_port(), folder)))
            settings.kafka_bootstrap_servers = f"{LOOPBACK}:{port}"
            create_topics(settings)
            say(f"Broker: Apache Kafka {KAFKA_VERSION}")
        else:
            address = stack.enter_context(builtin_cluster(settings.topics))
            proxy = stack.enter_context(back_pressure_proxy(address))
            settings.kafka_bootstrap_servers = f"{LOOPBACK}:{proxy.port}"
            settings.kafka_api_version = BUILTIN_API_VERSION
            say("Broker: librdkafka's built-in cluster (--broker kafka takes Apache Kafka)")

        settings.inference = "in-process"
        if inference != "in-process":
            try:
                triton = triton_server(port := free_port(), folder, settings, say=say)
                children.append(stack.enter_context(triton))
                settings.inference, settings.triton_url = "triton", f"{LOOPBACK}:{port}"
            except SetupError as error:
                if inference == "triton":
                    raise
                say(f"Triton cannot run here. {error}")
        say("Models: on Triton" if settings.inference == "triton" else "Models: in-process")

        worker = stack.enter_context(service_process("worker", settings, folder / "worker.log"))
        settings.dashboard_port = dashboard_port or free_port()
        settings.dashboard_data_dir = folder / "history"
        dashboard = stack.enter_context(
            service_process("dashboard", settings, folder / "dashboard.log")
        )
        wait_until_ready(worker, settings, say)
        say(f"Worker: Faust, metrics at http://{LOOPBACK}:{settings.metrics_port}/metrics")
        dashboard.wait_until(lambda: dashboard_status(settings).get("unread") is not None)
        say(f"Dashboard: http://{LOOPBACK}:{settings.dashboard_port}/")
        yield Stack(settings, [*children, worker, dashboard], proxy)
