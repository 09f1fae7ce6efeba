"""Posts one message to a webhook, and classifies the response. Its secret URL is never logged."""

import os
import re
import ssl
import time
from base64 import b64decode
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Literal, NamedTuple
from urllib import request
from urllib.parse import urlsplit

from patentstream.alerts import payloads
from patentstream.alerts.events import Alert, Digest
from patentstream.alerts.rules import WebhookSpec
from patentstream.errors import SetupError

TIMEOUT_SECONDS = 15.0
_MAX_RETRY_AFTER_SECONDS = 3_600.0
_SLACK_PAUSE_SECONDS = 1.0  # Slack takes one message a second
_MIN_SECRET_BYTES = 24
# These statuses reject one message. Any other, such as 401, 404 or 410, would hit the next one too.
_REFUSALS = (400, 409, 413, 422)


class PostResult(NamedTuple):
    outcome: Literal["delivered", "refused", "failed"]
    cause: str = ""
    wait_seconds: float = 0.0
    """The shortest pause before the next request."""


class Webhook:
    def __init__(self, name: str, spec: WebhookSpec, secrets_dir: Path | None) -> None:
        def read(variable: str) -> str:
            value = os.environ.get(variable, "")
            if not value and secrets_dir and (secrets_dir / variable).is_file():
                value = (secrets_dir / variable).read_text("utf-8-sig", errors="replace")
            if not value.strip():
                raise SetupError(
                    f"The webhook {name} needs {variable}, in the environment or in secrets_dir."
                )
            return value.strip()

        self._is_slack = spec.format == "slack"
        self._url = read(spec.url_env)
        if not _is_url(self._url):
            raise SetupError(
                f"{spec.url_env} should be an https:// or http:// URL, "
                "in ASCII and without spaces, user or password."
            )
        self._secrets = (
            _read_secrets(spec.secret_env, read(spec.secret_env)) if spec.secret_env else []
        )

    def post(self, event: Alert | Digest) -> PostResult:
        headers = {"content-type": "application/json", "user-agent": "patentstream"}
        if self._is_slack:
            body = payloads.slack_body(event)
        else:
            body = payloads.json_body(event)
            headers |= payloads.signature_headers(event.key, body, self._secrets, int(time.time()))
        try:
            # The response's body is not read: it may be endless, or repeat a secret.
            with _opener().open(
                request.Request(self._url, body, headers), None, TIMEOUT_SECONDS
            ) as reply:
                status, retry_after = reply.status, reply.headers.get("retry-after", "")
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", None)
            cause = reason if isinstance(reason, OSError) else error
            return PostResult("failed", type(cause).__name__)
        pause = _SLACK_PAUSE_SECONDS * self._is_slack
        if 200 <= status < 300:
            return PostResult("delivered", wait_seconds=pause)
        if status in _REFUSALS:
            return PostResult("refused", f"status {status}", pause)
        return PostResult("failed", f"status {status}", max(pause, _seconds_to_wait(retry_after)))


@cache
def _opener() -> request.OpenerDirector:
    """Follows no redirects, which would send a filing to an address that nobody configured."""
    opener = request.OpenerDirector()
    opener.add_handler(request.ProxyHandler())
    opener.add_handler(request.HTTPHandler())
    opener.add_handler(request.HTTPSHandler(context=ssl.create_default_context()))
    opener.add_handler(request.UnknownHandler())
    return opener


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        is_plain = bool(re.fullmatch("[!-~]+", text)) and "@" not in url.netloc
        return is_plain and url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _read_secrets(variable: str, text: str) -> list[bytes]:
    """There may be several, separated by spaces, while a secret is being rotated."""
    try:
        secrets = [b64decode(each.removeprefix("whsec_"), validate=True) for each in text.split()]
    except ValueError:
        secrets = [b""]
    if min(map(len, secrets)) < _MIN_SECRET_BYTES:
        raise SetupError(
            f"{variable} should be whsec_ and at least {_MIN_SECRET_BYTES} random bytes in base64, "
            'as from: echo "whsec_$(openssl rand -base64 32)"'
        )
    return secrets


def _seconds_to_wait(retry_after: str) -> float:
    try:
        if retry_after.strip().isdigit():
            seconds = float(retry_after)
        else:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError, OverflowError:
        return 0.0
    return min(seconds, _MAX_RETRY_AFTER_SECONDS)
