"""Events, rules and a webhook receiver for the tests of alerts."""

import json
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from patentstream.alerts.rules import Rule
from patentstream_models.events.enriched import EnrichedFiling
from tests.support import REPOSITORY

SECRET = "whsec_" + b64encode(b"only for tests, and 32 bytes long").decode()
_STORED = json.loads((REPOSITORY / "tests/released/enriched-1.json").read_text())
_BLANK = {
    "application_number": None,
    "title": "Kettle",
    "abstract": None,
    "applicants": None,
    "assignee": None,
    "cpc": None,
    "classification": None,
    "value": None,
    "claims": [],
    "grant_time": None,
}


def event(**fields):
    return EnrichedFiling.model_validate(_STORED | _BLANK | fields)


def claim(text, number=1, depends_on=(), types=("apparatus",)):
    return {
        "number": number,
        "index": number - 1,
        "text": text,
        "depends_on": list(depends_on),
        "decided_by": "rule",
        "category": "product",
        "types": [{"type": name, "probability": 1} for name in types],
    }


def predicted(chances, climate=None):
    section = max(chances, key=chances.get)[0]
    total = round(sum(p for code, p in chances.items() if code[0] == section), 6)
    return _STORED["classification"] | {
        "section": {"code": section, "label": "", "probability": total},
        "subclasses": [{"code": code, "probability": p} for code, p in chances.items()],
        "climate_probability": climate,
    }


def value(probability, low, high, epistemic=0.05):
    figures = {"probability": probability, "low": low, "high": high, "epistemic": epistemic}
    return _STORED["value"] | figures


def granted(day):
    return _STORED["grant_time"] | {"expected_date": day}


def rule(**keys):
    return Rule.model_validate({"name": "watch"} | keys)


@contextmanager
def receiver(tls=None):
    """Keeps each request in `got`, and replies with the status and headers from `answer`."""
    seen = SimpleNamespace(got=[], answer=lambda _: (200, {}))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): text for name, text in self.headers.items()}
            request = SimpleNamespace(path=self.path, headers=headers, body=body)
            request.status, extra = seen.answer(request)
            seen.got.append(request)
            self.send_response(request.status)
            for name, text in extra.items():
                self.send_header(name, text)
            self.end_headers()

        def do_GET(self):
            self.do_POST()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # clients time out and are killed
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        seen.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield seen
        finally:
            server.shutdown()
