"""Serves /metrics, /healthz and /readyz from a thread, which works even if the event loop hangs."""

import json
import socket
import threading
from collections.abc import Iterable
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from patentstream.errors import SetupError
from patentstream.health.status import Status


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: object) -> None:
        """Logs nothing, because probes come every few seconds."""


def serve_status(host: str, port: int, status: Status, port_flag: str = "--metrics-port") -> None:
    metrics = make_wsgi_app()
    probes = {"/healthz": status.why_not_healthy, "/readyz": status.why_not_ready}

    def application(environment: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        path = environment["PATH_INFO"]
        if path == "/metrics":
            page: Iterable[bytes] = metrics(environment, respond)
            return page
        if path not in probes:
            respond("404 Not Found", [("Content-Type", "text/plain")])
            return [b"Try /metrics, /healthz or /readyz\n"]
        faults = probes[path]()
        code = "503 Service Unavailable" if faults else "200 OK"
        respond(code, [("Content-Type", "application/json")])
        report = {"ok": not faults, "faults": faults, "partitions": status.partitions}
        return [json.dumps(report).encode() + b"\n"]

    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = make_server(host, port, application, Server, _QuietHandler)
    except OSError as error:
        raise SetupError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. "
            f"Check --metrics-host, and give each process on a machine its own {port_flag}."
        ) from error
    threading.Thread(target=server.serve_forever, name="status", daemon=True).start()
