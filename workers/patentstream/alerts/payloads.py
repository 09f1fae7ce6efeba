"""Builds a webhook's request: JSON signed as Standard Webhooks specifies, or a Slack message."""

import hashlib
import hmac
import html
import json
import re
from base64 import b64encode
from collections.abc import Sequence

from patentstream.alerts.events import MAX_DIGEST_ALERTS, Alert, Digest, clipped

# Slack cuts a message off at 40,000 characters, and asks for at most 4,000.
_SLACK_DIGEST_BYTES = 39_000
_SLACK_ALERT_BYTES = 3_300
_NOT_IN_A_LINE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_CUT_ENTITY = re.compile(r"&\w*$")


def json_body(event: Alert | Digest) -> bytes:
    data = event.model_dump(mode="json")
    return json.dumps({"type": event.type, "timestamp": data["time"], "data": data}).encode()


def signature_headers(key: str, body: bytes, secrets: Sequence[bytes], now: int) -> dict[str, str]:
    signed = f"{key}.{now}.".encode() + body
    digests = (hmac.digest(secret, signed, hashlib.sha256) for secret in secrets)
    return {
        "webhook-id": key,
        "webhook-timestamp": str(now),
        "webhook-signature": " ".join(f"v1,{b64encode(each).decode()}" for each in digests),
    }


def slack_body(event: Alert | Digest) -> bytes:
    if isinstance(event, Alert):
        lines = [_slack_line(event.rule, 600), *_slack_lines(event, _SLACK_ALERT_BYTES)]
    else:
        count = len(event.alerts)
        room = min(_SLACK_ALERT_BYTES, _SLACK_DIGEST_BYTES // min(count or 1, MAX_DIGEST_ALERTS))
        lines = [_slack_line(f"{event.rule}: {count} {'match' if count == 1 else 'matches'}", 600)]
        lines += [line for alert in event.alerts for line in ["", *_slack_lines(alert, room - 3)]]
    # Without markup, a title's * and _ stay as they are. Unfurling would fetch a title's URL.
    options = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return json.dumps({"text": "\n".join(lines)} | options).encode()


def _slack_lines(alert: Alert, room: int) -> list[str]:
    company = alert.assignee or next(iter(alert.applicants), None)
    what = f"{alert.id}  {clipped(alert.title or '', room // 4)}"
    heading = _slack_line(f"{what} ({company})" if company else what, room // 2)
    why = "Why: " + "; ".join(reason.text for reason in alert.reasons)
    return [heading, _slack_line(why, room - len(heading.encode()))]


def _slack_line(text: str, max_bytes: int) -> str:
    """Escapes <!channel> and <link|label>. A limit in bytes holds however Slack counts length."""
    line = html.escape(_NOT_IN_A_LINE.sub(" ", text).strip(), quote=False)
    if len(line.encode()) <= max_bytes:
        return line
    return _CUT_ENTITY.sub("", line.encode()[: max_bytes - 3].decode(errors="ignore")) + "…"
