"""Alerts and digests arrive through kills, restarts and failing webhooks."""

from contextlib import suppress
from datetime import timedelta
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patentstream.alerts import outbox, state
from patentstream.alerts.idempotency import key_of
from patentstream.alerts.state import AlertState
from patentstream.alerts.webhook import PostResult
from tests.alerts_tools import rule
from tests.workers.alerts.world import DELIVERED, FAILED, REFUSED, RULES, KilledError, World, fired

STEPS = st.one_of(
    st.tuples(st.just("enrich"), st.integers(0, 9), st.sampled_from(["Acme", "Bolt", "Nobody"])),
    st.tuples(st.just("run"), st.integers(1, 3)),
    st.tuples(st.just("kill"), st.integers(0, 4), st.integers(0, 15)),
    st.tuples(
        st.just("answer"), st.sampled_from(["one", "two"]), st.sampled_from([DELIVERED, FAILED])
    ),
    st.tuples(st.sampled_from(["wait", "restart", "rewind"])),
)


@settings(max_examples=200)
@given(steps=st.lists(STEPS, min_size=10, max_size=30))
@patch.object(outbox, "MAX_WAITING", 2)
def test_no_failure_loses_an_alert_and_only_a_kill_repeats_one(steps):
    world, expected, was_killed = World(), set(), False
    for step in steps:
        match step:
            case "enrich", number, company:
                world.enrich(number, company)
                names = {"Acme": ["single", "gathered"], "Bolt": ["other"]}.get(company, [])
                expected |= {(name, f"17/000,{number:03}") for name in names}
            case "run", rounds:
                world.run(rounds)
            case "kill", writes, arrive:
                world.kill, was_killed = (writes, arrive), True
                with suppress(KilledError):
                    world.run(3)
                world.start()
            case "answer", name, answer:
                world.answers[name] = answer
            case ("wait",):
                world.now += timedelta(minutes=40)
            case (how,):
                world.start(from_start=how == "rewind")
    world.finish()

    for messages, rules in [
        (world.published, {"single", "gathered", "other"}),
        (world.received["one"], {"single", "other"}),
        (world.received["two"], {"single", "gathered"}),
    ]:
        assert set(fired(messages)) == {pair for pair in expected if pair[0] in rules}
        assert was_killed or len(fired(messages)) == len(set(fired(messages)))
    before = world.published
    world.start(from_start=True)
    world.finish()
    assert world.published == before


def test_a_webhook_that_is_down_holds_up_no_other_and_waits_in_the_topic():
    world = World()
    world.answers["two"] = FAILED
    for number in range(250):
        world.enrich(number)
    world.run(260)

    assert (len(world.received["one"]), world.received["two"]) == (250, [])
    assert world.outboxes[1].scanned <= outbox.MAX_WAITING
    world.finish()
    assert world.received["two"] == world.published


def test_a_failing_webhook_is_tried_ever_less_often_and_no_sooner_than_it_asks():
    world = World()
    world.answers["one"] = FAILED
    world.enrich(1)
    world.run()
    waits = [world.outboxes[0].send_next(0) for _ in range(10)]
    world.answers["one"] = PostResult("failed", wait_seconds=600)

    assert waits[0] <= 2 < 30 <= waits[-1] <= 60
    assert world.outboxes[0].send_next(0) == 600


def test_a_refused_message_blocks_nothing_and_is_sent_again_on_request():
    world = World()
    for number, answer in enumerate([DELIVERED, REFUSED, DELIVERED]):
        world.answers["one"] = answer
        world.enrich(number, "Bolt")
        world.run()
    for resend, ids in [(False, "02"), (True, "021"), (True, "021")]:
        world.start(resend=resend)
        world.finish()

        assert "".join(each["id"][-1] for each in world.received["one"]) == ids


def test_a_digest_waits_its_time_across_a_restart():
    world = World()
    for number in range(2):
        world.start(RULES[1:])
        world.enrich(number)
        world.run()
        world.now += timedelta(minutes=30)
    assert world.published == []
    world.run()

    [digest] = world.published
    assert [alert["id"] for alert in digest["alerts"]] == ["id-0", "id-1"]


@pytest.mark.parametrize("arrive", [0b0000, 0b0101, 0b1010, 0b1111])
@pytest.mark.parametrize("writes", range(4))
def test_a_kill_at_any_step_of_closing_a_digest_loses_nothing(writes, arrive):
    world = World()
    world.enrich(1)
    world.run()
    world.enrich(2)
    world.now += timedelta(hours=1)
    world.kill = writes, arrive
    with pytest.raises(KilledError):
        world.run()
    world.start()
    world.finish()

    assert len(set(fired(world.published))) == len(set(fired(world.received["two"]))) == 4


def test_a_digest_closes_early_by_count_or_size_or_when_its_rule_is_gone():
    world = World()
    world.start(RULES[1:])
    for number in range(101):
        world.enrich(number)
    world.run(40)
    world.start(RULES[2:])
    world.run()
    assert [len(each["alerts"]) for each in world.published] == [100, 1]

    world.start(RULES[1:])
    for number in range(200, 240):
        world.enrich(number, title="\1" * 5_000, applicants=["\1" * 1_000] * 50)
    world.finish()
    assert len(fired(world.published)) == 141
    assert max(len(record.value) for record in world.topics["alerts"]) < 2**18


def test_a_new_rule_sees_old_events_only_when_they_are_read_again():
    world = World()
    world.append("enriched", None, b"{not an event")
    world.append("enriched", None, None)
    world.enrich(1, "Bolt")
    world.finish()
    rules = [*RULES, rule(name="new", company="Bolt")]
    for from_start, names in [(False, ["other"]), (True, ["other", "new"])]:
        world.start(rules, from_start=from_start)
        world.finish()

        assert [each["rule"] for each in world.published] == names


@patch.object(state, "_BUCKETS", 4)
def test_memory_is_bounded_and_forgets_the_oldest_first():
    memory = AlertState("state", [], lambda _: None)
    keys = [key_of(str(number)) for number in range(5_000)]

    assert all(map(memory.remember, keys))
    assert sum(map(len, memory.fired.values.values())) == 4 * 512 * 8
    assert not any(map(memory.remember, keys[-1_500:]))
    assert memory.remember(keys[0])
