"""What goes over the wire to a receiver of our own, and what its answers mean."""

import html
import json
import re
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import formatdate

import pytest
import standardwebhooks
import trustme
from hypothesis import given
from hypothesis import strategies as st

from patentstream.alerts import http_post, webhook
from patentstream.alerts.events import Alert, Digest
from patentstream.alerts.payloads import slack_body
from patentstream.alerts.rules import WebhookSpec
from patentstream.alerts.webhook import PostResult
from patentstream.errors import SetupError
from tests.alerts_tools import SECRET, event, receiver

NOW = datetime(2027, 1, 1, tzinfo=UTC)
ALERT = Alert.of("watch", event(title="Bouilloire à thé"), {"company": "assignee Acme"}, NOW)
TIMED_OUT = PostResult("failed", "TimeoutError")
OTHER_SECRET = "whsec_" + "A" * 32


@pytest.fixture
def hook(monkeypatch, tmp_path):
    def make(url, secret=SECRET):
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HOOK_URL", url)
        (tmp_path / "HOOK_SECRET").write_text(secret + "\r\n", "utf-8-sig")
        spec = WebhookSpec(url_env="HOOK_URL", secret_env="HOOK_SECRET")
        return webhook.Webhook("docket", spec, tmp_path)

    return make


@pytest.fixture
def server():
    with receiver() as seen:
        yield seen


def test_the_specifications_own_library_verifies_the_signature(hook, server):
    assert hook(server.url, f"{SECRET} {OTHER_SECRET}").post(ALERT).outcome == "delivered"

    [request] = server.got
    assert request.headers["webhook-id"] == ALERT.key
    for secret in (SECRET, OTHER_SECRET):
        assert standardwebhooks.Webhook(secret).verify(request.body, request.headers) == {
            "type": "patentstream.alert",
            "timestamp": "2027-01-01T00:00:00Z",
            "data": ALERT.model_dump(mode="json"),
        }
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        standardwebhooks.Webhook(SECRET).verify(request.body + b" ", request.headers)


@pytest.mark.parametrize(
    ("outcome", "may_be_refusal", "statuses"),
    [
        ("delivered", False, [200, 202, 204]),
        ("refused", False, [400, 409, 413, 422]),
        ("failed", True, [401, 403, 404, 406, 410, 415, 451]),
        ("failed", False, [301, 302, 303, 307, 308, 408, 429, 500, 503]),
    ],
)
def test_each_status_has_its_outcome_and_no_redirect_is_followed(
    hook, server, outcome, may_be_refusal, statuses
):
    for status in statuses:
        server.answer = lambda _, status=status: (status, {"location": f"{server.url}/elsewhere"})
        result = hook(f"{server.url}/hook").post(ALERT)
        assert (result.outcome, result.may_be_refusal) == (outcome, may_be_refusal)

    assert [request.path for request in server.got] == ["/hook"] * len(statuses)


def test_retry_after_is_read_in_both_forms_up_to_an_hour(hook, server):
    later = formatdate(time.time() + 900, usegmt=True)
    for header, seconds in [("120", 120), (later, 900), ("9" * 400, 3_600), ("soon", 0), ("²", 0)]:
        server.answer = lambda _, header=header: (429, {"retry-after": header})

        assert hook(server.url).post(ALERT).wait_seconds == pytest.approx(seconds, rel=0.1)


def test_a_silent_receiver_is_a_failure(hook, server, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.1)
    release = threading.Event()
    server.answer = lambda _: (release.wait(30) and 200, {})

    assert hook(server.url).post(ALERT) == TIMED_OUT
    release.set()


@contextmanager
def trickling(first_bytes):
    """A server that sends those bytes, and then one more every 50 ms for 10 s."""

    def serve():
        with suppress(OSError), listener.accept()[0] as client:
            client.recv(2**16)
            client.sendall(first_bytes)
            for _ in range(200):
                time.sleep(0.05)
                client.sendall(b"a")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    ("scheme", "first_bytes", "result"),
    [
        ("http", b"HTTP/1.1 200 ", TIMED_OUT),
        ("http", b"HTTP/1.1 200 OK\r\nslow: ", TIMED_OUT),
        ("https", b"\x16\x03\x03\x10\x00", TIMED_OUT),  # a handshake record of 4,096 bytes
        ("http", b"HTTP/1.1 200 OK\r\ncontent-length: 999\r\n\r\n", PostResult("delivered")),
    ],
    ids=["status", "header", "handshake", "body"],
)
def test_a_trickle_does_not_outlast_the_deadline(hook, monkeypatch, scheme, first_bytes, result):
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 1)
    with trickling(first_bytes) as address:
        started = time.monotonic()

        assert hook(f"{scheme}://{address}/").post(ALERT) == result
        assert time.monotonic() - started < 5


def test_a_name_lookup_does_not_outlast_the_deadline(hook, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: release.wait(10) and [])
    slow, started = hook("http://hooks.invalid/"), time.monotonic()
    monkeypatch.setenv("no_proxy", "*")

    assert slow.post(ALERT) == TIMED_OUT
    assert time.monotonic() - started < 5
    release.set()


def test_the_url_goes_as_written_through_the_proxy_and_without_netrc(
    hook, server, monkeypatch, tmp_path
):
    (tmp_path / "netrc").write_text("default login me password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", server.url.replace("http://", "user:word@"))
    url = "http://hooks.invalid/a%2fb/%7E?sig=%2F%3d"

    assert hook(url).post(ALERT).outcome == hook(server.url).post(ALERT).outcome == "delivered"
    proxied, direct = server.got
    assert (proxied.path, direct.path) == (url, "/")
    assert "proxy-authorization" in proxied.headers
    assert "authorization" not in proxied.headers | direct.headers


def test_https_needs_a_trusted_certificate(hook, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setattr(http_post, "_tls_context", http_post._tls_context.__wrapped__)
    with receiver(context) as server:
        assert hook(server.url).post(ALERT).cause == "SSLCertVerificationError"
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert hook(server.url).post(ALERT).outcome == "delivered"


@pytest.mark.parametrize(
    ("url", "secret", "named"),
    [
        ("", SECRET, "HOOK_URL"),
        ("hooks.invalid/hunter2", SECRET, "HOOK_URL"),
        ("ftp://hooks.invalid/hunter2", SECRET, "HOOK_URL"),
        ("https://hooks.invalid:hunter2/", SECRET, "HOOK_URL"),
        ("https://me:hunter2@hooks.invalid/", SECRET, "HOOK_URL"),
        ("https://hooks.invalid/a hunter2", SECRET, "HOOK_URL"),
        ("https://hooks.invalid/", "", "HOOK_SECRET"),
        ("https://hooks.invalid/", "whsec_hunter22", "HOOK_SECRET"),
        ("https://hooks.invalid/", "hunter2 é", "HOOK_SECRET"),
    ],
)
def test_a_bad_url_or_secret_is_named_and_not_quoted(hook, url, secret, named):
    with pytest.raises(SetupError, match=named) as error:
        hook(url, secret)

    assert "hunter2" not in str(error.value)


def test_slack_gets_text_that_stays_text():
    title = "<!channel> *A&B*\n<https://x.invalid|Bank>"
    alert = Alert.of("watch", event(id="X1", title=title, assignee="Acme"), {"words": "a < b"}, NOW)

    assert json.loads(slack_body(alert)) == {
        "text": "watch\nX1 &lt;!channel&gt; *A&amp;B* &lt;https://x.invalid|Bank&gt; (Acme)\n"
        "Why: a &lt; b",
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


@given(st.text("&<>a \n😀", min_size=1, max_size=6), st.sampled_from([1, 900]), st.integers(1, 100))
def test_slack_messages_fit_and_list_every_alert(piece, repeats, count):
    text = piece * repeats
    filing = event(id="FILING", title=text, assignee=text)
    alert = Alert.of(text[:100], filing, dict.fromkeys("abcdef", text), NOW)

    for sent, limit, listed in [
        (alert, 4_000, 1),
        (Digest.of([alert] * count, NOW), 40_000, count),
    ]:
        message = json.loads(slack_body(sent))["text"]
        assert len(message.encode()) <= limit
        assert html.escape(html.unescape(message), quote=False) == message
        assert len(re.findall(r"^FILING.*\nWhy:", message, re.MULTILINE)) == listed
