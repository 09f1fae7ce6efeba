"""Posts one message to a webhook, and classifies the response. Its secret URL is never logged."""

import os
import re
import time
from base64 import b64decode
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from patentstream.alerts import http_post, payloads
from patentstream.alerts.events import Alert, Digest
from patentstream.alerts.rules import WebhookSpec
from patentstream.errors import SetupError

TIMEOUT_SECONDS = 15.0
_MAX_RETRY_AFTER_SECONDS = 3_600.0
_SLACK_PAUSE_SECONDS = 1.0  # Slack takes one message a second
_MIN_SECRET_BYTES = 24
# These statuses reject one message. Another 4xx, such as 403, usually hits the next one too.
_REFUSALS = (400, 409, 413, 422)
_BUSY = (408, 425, 429)


class PostResult(NamedTuple):
    outcome: Literal["delivered", "refused", "failed"]
    cause: str = ""
    wait_seconds: float = 0.0
    """The shortest pause before the next request."""
    may_be_refusal: bool = False
    """The failure is a refusal if the webhook takes other messages meanwhile."""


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
            status, retry_after = http_post.post(self._url, body, headers, TIMEOUT_SECONDS)
        except http_post.NoReplyError as error:
            return PostResult("failed", str(error))
        pause = _SLACK_PAUSE_SECONDS * self._is_slack
        if 200 <= status < 300:
            return PostResult("delivered", wait_seconds=pause)
        if status in _REFUSALS:
            return PostResult("refused", f"status {status}", pause)
        return PostResult(
            "failed",
            f"status {status}",
            max(pause, _seconds_to_wait(retry_after)),
            may_be_refusal=400 <= status < 500 and status not in _BUSY,
        )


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
