import signal
import threading
import time
from contextlib import suppress
from unittest.mock import Mock

import pytest

from patentstream.kafka import connection
from patentstream.settings import Settings


def test_ctrl_c_is_not_lost_in_a_client_that_catches_everything(monkeypatch):
    def connect(**_):
        with suppress(BaseException):  # as kafka-python's event loop does
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            time.sleep(2)
        return Mock()

    monkeypatch.setattr(connection, "KafkaProducer", connect)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), connection.producer(Settings.model_construct()):
            pass
    finally:
        signal.signal(signal.SIGUSR1, before)
