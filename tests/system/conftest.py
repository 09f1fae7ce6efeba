"""Servers that the system tests share. Each test gets topics and a group of its own."""

import uuid
from contextlib import ExitStack

import pytest

from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.builtin_cluster import BUILTIN_API_VERSION, builtin_cluster
from patentstream.local.processes import free_port
from patentstream.local.services import service_process, wait_until_ready
from patentstream.local.triton_install import why_no_triton
from patentstream.local.triton_server import triton_server
from patentstream.settings import Settings
from tests.kafka_tools import why_no_apache_kafka


@pytest.fixture(scope="package")
def kafka_address(tmp_path_factory):
    """None where Apache Kafka cannot run."""
    if why_no_apache_kafka():
        yield None
        return
    with apache_kafka(port := free_port(), tmp_path_factory.mktemp("kafka")):
        yield f"127.0.0.1:{port}"


@pytest.fixture(scope="package")
def triton_metrics_port():
    return free_port()


@pytest.fixture(scope="package")
def inference(tmp_path_factory, triton_metrics_port):
    """The settings that reach the models: on Triton where it can run."""
    if why_no_triton():
        yield {"inference": "in-process"}
        return
    folder, settings = tmp_path_factory.mktemp("triton"), Settings.model_construct()
    with triton_server(port := free_port(), folder, settings, metrics_port=triton_metrics_port):
        yield {"triton_url": f"127.0.0.1:{port}"}


@pytest.fixture
def settings(kafka_address, inference):
    name = uuid.uuid4().hex[:8]
    settings = Settings.model_construct(
        **inference,
        input_topic=f"{name}.in",
        enriched_topic=f"{name}.out",
        dead_letter_topic=f"{name}.dead",
        consumer_group=name,
        metrics_port=free_port(),
    )
    if kafka_address:
        settings.kafka_bootstrap_servers = kafka_address
        create_topics(settings, partitions=3)
        yield settings
        return
    with builtin_cluster(settings.topics) as address:
        settings.kafka_bootstrap_servers = address
        settings.kafka_api_version = BUILTIN_API_VERSION
        yield settings


@pytest.fixture
def start_worker(settings, tmp_path):
    with ExitStack() as stack:

        def start():
            worker = stack.enter_context(
                service_process("worker", settings, tmp_path / "worker.log")
            )
            wait_until_ready(worker, settings)
            return worker

        yield start
