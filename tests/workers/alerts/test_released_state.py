"""The alerts and state topics as an earlier release left them.

It had fired for ten filings. Seven were sent in a digest, and three waited in the next. The
webhook `one` had taken the first and fourth alert, and refused the two between.
"""

import json

import pytest

from patentstream.alerts.events import ALERT_OR_DIGEST
from tests.support import REPOSITORY
from tests.workers.alerts.world import World, source

RELEASED = json.loads((REPOSITORY / "tests/released/alerts-topics-1.json").read_text())
IDS = [filing_id for filing_id, _ in RELEASED["filings"]]


@pytest.fixture
def world():
    world = World()
    for topic in ("alerts", "state"):
        for key, value, headers in RELEASED[topic]:
            headers = [(name, text.encode()) for name, text in headers]
            world.append(topic, key.encode(), value.encode("latin-1"), headers)
    for filing_id, number in RELEASED["filings"]:
        world.enrich(0, id=filing_id, application_number=number)
    return world


def test_its_alerts_and_digests_open_whole():
    for _, value, _ in RELEASED["alerts"]:
        assert ALERT_OR_DIGEST.validate_json(value).model_dump(mode="json") == json.loads(value)


def test_reading_and_posting_go_on_where_they_stopped(world):
    world.start(resend=True)
    assert world.positions.position("enriched:id", 0) == 10
    world.finish()

    assert [each["id"] for each in world.received["one"]] == IDS[1:3] + IDS[4:]
    [digest] = world.received["two"]
    held = next(value for key, value, _ in RELEASED["state"] if key == "held/gathered")
    assert digest["alerts"] == [json.loads(line) for line in held.splitlines()]


def test_what_has_fired_does_not_fire_again(world):
    for offset, (filing_id, number) in enumerate(RELEASED["filings"]):
        world.enrich(0, id=filing_id, application_number=number, source=source(offset))
    world.start(from_start=True)
    world.finish()

    [digest] = world.published[len(RELEASED["alerts"]) :]
    assert [alert["id"] for alert in digest["alerts"]] == IDS[7:]
