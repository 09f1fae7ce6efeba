"""Who gets an answer, and what an outage or a slow client costs the others."""

import socket
import time
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from patentstream.dashboard import access
from patentstream.dashboard.database import connected
from patentstream.dashboard.history import History
from patentstream.dashboard.location import likely_history
from patentstream.errors import SetupError
from patentstream.local.processes import free_port
from patentstream.settings import Settings
from patentstream_models.limits import MAX_EVENT_BYTES
from tests.support import eventually
from tests.workers.dashboard.events import event, record
from tests.workers.dashboard.site import dashboard

TOKEN = "sixteen letters, é"
NAVIGATION = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}


@pytest.fixture(scope="module")
def site(demo_settings, tmp_path_factory):
    down = {"inference": "triton", "triton_url": f"127.0.0.1:{free_port()}"}
    with dashboard(demo_settings, tmp_path_factory.mktemp("history"), **down) as site:
        yield site


@pytest.fixture(scope="module")
def locked(demo_settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    with dashboard(demo_settings, folder, dashboard_token=SecretStr(TOKEN)) as site:
        yield site


@pytest.mark.parametrize(
    ("path", "form", "headers", "status"),
    [
        ("/", None, {"Host": "localhost:9000"}, 200),
        ("/", None, {"Host": "[::1]:8050"}, 200),
        ("/", None, {"Host": "rebound.example:8050"}, 403),
        ("/", None, {"Host": "127.0.0.1.rebound.example"}, 403),
        ("/metrics", None, {"Host": "rebound.example:8050"}, 403),
        ("/deleted", {}, {"Origin": "null"}, 403),
        ("/healthz", None, {"Host": "pod.example"}, 200),
        ("/filing?id=a", None, NAVIGATION, 404),
        ("/export.csv", None, NAVIGATION, 403),
        ("/draft", {}, NAVIGATION, 403),
        ("/live", None, {"Sec_Fetch_Site": "same-site"}, 403),
        ("/", None, {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "iframe"}, 403),
        ("/draft", {}, {"Origin": "http://127.0.0.1:1"}, 403),
        ("/draft", {}, {"Origin": "null"}, 403),
        ("/draft", {}, {"Origin": "http://localhost:9", "Host": "localhost:9"}, 400),
        ("/draft", {"title": "Pot", "filing_date": "soon"}, {}, 400),
        ("/draft", {}, {"Content_Type": "multipart/form-data; boundary=a"}, 400),
        ("/?value_from=much", None, {}, 400),
        ("/export.csv?class=Z", None, {}, 400),
    ],
)
def test_without_a_token(site, path, form, headers, status):
    response = site.ask(path, form, **headers)

    assert response.status == status
    assert "default-src 'none'" in response.getheader("Content-Security-Policy")


def test_another_address_needs_a_token(demo_settings, tmp_path):
    with pytest.raises(SetupError, match="PATENTSTREAM_DASHBOARD_TOKEN"), ExitStack() as stack:
        stack.enter_context(dashboard(demo_settings, tmp_path, dashboard_host="0.0.0.0"))


@pytest.mark.parametrize("path", ["/", "/live", "/filing?id=a", "/export.csv", "/draft", "/status"])
def test_with_a_token_nothing_is_shown_without_it(locked, path):
    right = {"Authorization": f"Bearer {TOKEN}".encode(), "Host": "patents.example"}

    assert locked.ask(path).status == 401
    assert locked.ask(path, Authorization=b"Bearer \xff" + b"x" * 20).status == 401
    assert locked.ask(path, **right).status in (200, 404)
    assert locked.ask("/healthz").status == 200


def test_only_the_count_of_gaps_needs_no_token_and_only_when_asked_directly(locked):
    response = locked.ask("/metrics", Host="10.0.0.7:8050")
    [gaps, *_] = families = list(text_string_to_metric_families(response.text))

    assert {each.name.removesuffix("_created") for each in families} == {"patentstream_gaps"}
    assert {"topic": "patents.enriched", "cause": "expired"} in [s.labels for s in gaps.samples]
    assert locked.ask("/metrics", X_Forwarded_For="192.0.2.1").status == 401
    assert locked.ask("/metrics/../status").status == locked.ask("/deleted", {}).status == 401


def test_a_session_cannot_be_forged_ends_in_time_and_leads_to_no_other_site(locked, monkeypatch):
    def sign_in(target):
        response = locked.ask(f"/sign-in?next={target}", {"token": TOKEN})
        return response.getheader("Location"), response.getheader("Set-Cookie").split(";")[0]

    target, cookie = sign_in("/draft")
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)

    assert (target, locked.ask("/", Cookie=cookie).status) == ("/draft", 200)
    assert locked.ask("/", Cookie=cookie.replace("=", "=9")).status == 401
    assert locked.ask("/", Cookie=sign_in("/")[1]).status == 401
    assert {sign_in(each)[0] for each in ("//a.example", "/%5Ca.example", "/%09/a.example")} == {
        "/"
    }
    assert not locked.ask("/sign-in", {"token": TOKEN[:-1]}).getheader("Set-Cookie")


def test_while_triton_is_down_the_form_says_so_and_keeps_the_draft(site):
    response = site.ask("/draft", {"title": "Secret kettle"})

    assert response.status == 503
    assert "patentstream triton" in response.text
    assert 'value="Secret kettle"' in response.text


def test_a_draft_loses_words_invisible_marks_and_one_too_long_is_told_so(site):
    pasted = site.ask(
        "/draft", {"claims": "1. An electro\u00adlyte with:\va non\x1eionic sa\x1flt."}
    )
    too_long = site.ask("/draft", {"title": "x" * MAX_EVENT_BYTES})

    assert "1. An electrolyte with:\na non-ionic salt." in pasted.text
    assert too_long.status == 413
    assert "too long for one draft" in too_long.text


def test_without_kafka_the_history_is_served_and_a_stalled_download_holds_nobody_up(tmp_path):
    settings = Settings.model_construct(
        kafka_bootstrap_servers=f"127.0.0.1:{free_port()}",
        startup_timeout_seconds=0.2,
        dashboard_data_dir=tmp_path,
    )
    bulky = [record(event(str(n), metadata={"a": "x" * 100_000}), n) for n in range(200)]
    with (
        connected(likely_history(settings)) as database,
        dashboard(settings, tmp_path) as site,
        socket.create_connection(("127.0.0.1", site.settings.dashboard_port)) as stalled,
    ):
        History(database, 1_000).add("topic", bulky)
        stalled.sendall(b"GET /export.csv HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert stalled.recv(12) == b"HTTP/1.1 200"
        time.sleep(0.5)  # until the sockets' buffers are full
        History(database, 1_000).add("topic", [record(event("late"), 200)])

        assert len(site.ask("/export.csv?q=late").text.splitlines()) == 2
        assert database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        eventually(lambda: "Cannot connect to Kafka" in site.ask("/").text)
        assert "201 filings" in site.ask("/").text
        assert site.ask("/healthz").status == 200
