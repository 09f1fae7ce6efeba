import logging
import time

import pytest
from kafka.net.selector import NetworkSelector

from patentstream.health.status import MODELS_SILENT_SECONDS, Status
from patentstream.logs import configure_logging


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def test_health_follows_progress_and_not_the_models():
    status = Status(stall_seconds=60, clock=(clock := Clock()))
    status.models_replied(ok=False)
    clock.now = 59
    assert status.why_not_healthy() == []
    clock.now = 61
    assert status.why_not_healthy() == ["no progress or retry for 61 s"]
    status.step()
    assert status.why_not_healthy() == []


def test_readiness_needs_partitions_and_models_that_answered_lately():
    status = Status(stall_seconds=60, clock=(clock := Clock()))
    assert status.why_not_ready() == ["no partitions are assigned", "the models do not answer"]
    status.partitions = [0]
    status.models_replied(ok=True)
    assert status.why_not_ready() == []
    clock.now = MODELS_SILENT_SECONDS + 1
    assert status.why_not_ready() == ["the models do not answer"]


@pytest.fixture
def root_handlers(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    yield
    logging.captureWarnings(False)


@pytest.mark.usefixtures("root_handlers")
def test_neither_quoted_bytes_nor_an_exceptions_message_reach_the_log(capsys):
    configure_logging("debug")

    logging.getLogger("kafka").error("cannot decode %r", b"secret", exc_info=KeyError("secret"))
    logging.getLogger("kafka").debug("sending secret")

    logged = capsys.readouterr().err
    assert '"message": "cannot decode <bytes>", "exception": "KeyError"' in logged
    assert "secret" not in logged


@pytest.mark.usefixtures("root_handlers")
def test_a_librarys_repeated_line_is_logged_once_and_ours_every_time(capsys):
    configure_logging("info")

    for name in ["faust", "patentstream"] * 3:
        logging.getLogger(name).error("again")

    logged = capsys.readouterr().err
    assert (logged.count("faust"), logged.count("patentstream")) == (1, 3)


@pytest.mark.usefixtures("root_handlers")
def test_a_kafka_client_that_had_to_wait_for_the_cpu_says_nothing(capsys):
    configure_logging("info")

    def slow():
        time.sleep(0.01)

    selector = NetworkSelector(slow_task_threshold_secs=0.001)
    selector.call_soon(slow)
    selector.poll(timeout_ms=0)
    selector.close()

    assert capsys.readouterr().err == ""
