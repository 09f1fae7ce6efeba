"""Runs a worker or a dashboard in a process of its own, and reads its status pages."""

import json
import os
import sys
from contextlib import AbstractContextManager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from patentstream.local.log_relay import MODEL_WARNINGS_IN_WORKER, LogRelay, Say
from patentstream.local.processes import Child, running
from patentstream.settings import ENV_PREFIX, Settings


def environment_of(settings: Settings) -> dict[str, str]:
    """An environment that gives a command exactly these settings, whatever our own holds."""
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith(ENV_PREFIX)}
    for name, value in settings.model_dump(exclude_defaults=True).items():
        text = value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        environment[ENV_PREFIX + name.upper()] = text
    return environment


def ask(settings: Settings, path: str) -> tuple[int, str]:
    """Gets a worker's /metrics, /healthz or /readyz."""
    return get_page(settings.metrics_host, settings.metrics_port, path)


def get_page(host: str, port: int, path: str) -> tuple[int, str]:
    """Returns the HTTP status and the body. The status is 0 where nothing answers."""
    connection = HTTPConnection(host, port, timeout=5)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    except OSError:
        return 0, ""
    finally:
        connection.close()


def service_process(name: str, settings: Settings, log: Path) -> AbstractContextManager[Child]:
    command = [sys.executable, "-P", "-m", "patentstream", name]
    return running(f"The {name}", command, log, environment_of(settings))


def wait_until_ready(worker: Child, settings: Settings, say: Say | None = None) -> None:
    """`say` is told why a start takes long."""
    warnings = LogRelay(worker.log, MODEL_WARNINGS_IN_WORKER, say)
    worker.wait_until(lambda: ask(settings, "/readyz")[0] == 200, meanwhile=warnings.pass_on)


def dashboard_status(settings: Settings) -> dict[str, Any]:
    """Empty while it does not answer."""
    status, text = get_page(settings.dashboard_host, settings.dashboard_port, "/status")
    return json.loads(text) if status == 200 else {}
