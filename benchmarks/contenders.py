"""How each contender is started, fed and read."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from benchmarks import environments, workload
from benchmarks.environments import ONE_THREAD, PEERS, borrowing, environment
from benchmarks.load import load_on
from benchmarks.usage import Peak, cpu_seconds, proportional_bytes
from patentstream.local.processes import free_port, running
from patentstream.settings import LOOPBACK
from patentstream_models.process_tuning import KEEP_FREED_MEMORY
from tests.support import REPOSITORY

_MEMORY_EVERY_SECONDS = 0.5  # reading PSS walks every page
MLSERVER_BATCH = 64


class Run(NamedTuple):
    events: list[dict]
    seconds: float
    cpu_seconds: float
    peak_bytes: int


class Contender(NamedTuple):
    label: str
    run: Callable[..., Run]
    """Takes the bench, the rows to warm up on, and the rows to time."""
    shares: int | None = None
    """For a slow contender: each round gives it another share of the held-out filings alone."""


def _timed(settings, children, warm_up, rows, decode=json.loads, window=None, **wire_format):
    pids = [child.process.pid for child in children]
    with load_on(settings, children, **wire_format) as load:
        load.wait_for_answers(warm_up[0])
        load.run(load.records(warm_up[1:]), window=window)
        records = load.records(rows)
        with Peak(partial(proportional_bytes, pids), _MEMORY_EVERY_SECONDS) as memory:
            before = cpu_seconds(pids)
            trip = load.run(records, window=window)
            cpu = cpu_seconds(pids) - before
    return Run(list(map(decode, trip.values)), trip.seconds, cpu, memory.value)


def _process(bench, name, command, variables=None):
    """With the settings of the maths libraries and of malloc that our own models have."""
    variables = os.environ | ONE_THREAD | KEEP_FREED_MEMORY | (variables or {})
    return running(name, command, bench.new_folder() / "log", variables)


def _addresses(settings):
    return settings.kafka_bootstrap_servers, settings.input_topic, settings.enriched_topic


def ours(classifier, bench, *filings):
    with (
        bench.topics(classifier=classifier) as settings,
        bench.triton(settings) as triton,
        bench.worker(settings) as worker,
    ):
        return _timed(settings, [triton, worker], *filings)


def function_alone(bench, warm_up, rows):
    folder = bench.new_folder()
    files = [workload.write_lines(folder / n, r) for n, r in [("warm-up", warm_up), ("in", rows)]]
    events, times = folder / "events", folder / "times"
    command = [sys.executable, "-m", "benchmarks.in_process", *files, events, times]
    with (
        _process(bench, "The batch function", command, {"PYTHONPATH": str(REPOSITORY)}) as child,
        Peak(partial(proportional_bytes, [child.process.pid]), _MEMORY_EVERY_SECONDS) as memory,
    ):
        if child.process.wait():
            child.require_running()
    lines = events.read_bytes().splitlines()
    return Run(list(map(json.loads, lines)), *json.loads(times.read_text()), memory.value)


def quix(bench, *filings):
    app = [environment("quix") / "bin/python", PEERS / "quix/app.py"]
    models = environments.quix_models()
    with (
        bench.topics() as settings,
        _process(bench, "Quix Streams", [*app, *_addresses(settings), models]) as child,
    ):
        return _timed(settings, [child], *filings)


def mlserver(bench, *filings):
    def request(row):
        data = [workload.as_event(row).decode()]
        tensor = {"name": "filing", "datatype": "BYTES", "shape": [1, 1], "data": data}
        return workload.as_event({"inputs": [tensor]})

    def event(response):
        return json.loads(json.loads(response)["outputs"][0]["data"][0])

    with bench.topics() as settings, _mlserver(bench, settings) as child:
        headers = [("mlserver-model", b"enrich")]
        # It has no back pressure. Given a whole backlog, it starts a task for every message, and
        # they spend its CPU competing for the producer until they time out.
        window = 2 * MLSERVER_BATCH
        return _timed(settings, [child], *filings, event, window, encode=request, headers=headers)


@contextmanager
def _mlserver(bench, settings):
    folder = bench.new_folder()
    broker, input_topic, output_topic = _addresses(settings)
    server = {
        "kafka_enabled": True,
        "kafka_servers": broker,
        "kafka_topic_input": input_topic,
        "kafka_topic_output": output_topic,
        # "Parallel Inference", in its user guide: with 0, no request is copied to another process.
        "parallel_workers": 0,
        # "MLServer Settings": it would log a line for every message.
        "debug": False,
        "logging_settings": {
            "version": 1,
            "incremental": True,
            "loggers": {"mlserver": {"level": "WARNING"}},
        },
        "host": LOOPBACK,
        **{f"{name}_port": free_port() for name in ("http", "grpc", "metrics")},
        **{f"{name}_dir": str(folder / name) for name in ("metrics", "environments")},
    }
    # "Adaptive Batching", in its user guide, says to find these two by experiment. Batches of 32
    # and 128 took more CPU.
    model = {
        "name": "enrich",
        "implementation": "runtime.Enrich",
        "max_batch_size": MLSERVER_BATCH,
        "max_batch_time": 0.1,
    }
    (folder / "settings.json").write_text(json.dumps(server))
    (folder / "model-settings.json").write_text(json.dumps(model))
    command = [environment("mlserver") / "bin/mlserver", "start", folder]
    with _process(bench, "MLServer", command, borrowing("mlserver")) as child:
        yield child


CONTENDERS = {
    "fast": Contender("patentstream, `fast`", partial(ours, "fast")),
    "quix": Contender("Quix Streams, scikit-learn", quix),
    "alone": Contender("Our batch function alone", function_alone),
    "mlserver": Contender("MLServer, our models", mlserver),
    "accurate": Contender("patentstream, `accurate`", partial(ours, "accurate"), shares=3),
}
