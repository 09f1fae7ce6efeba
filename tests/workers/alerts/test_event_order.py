"""The newest event of a filing decides, in whatever order events and tombstones arrive."""

from contextlib import suppress
from datetime import timedelta
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from patentstream.alerts import latest_sources
from patentstream.alerts.dry_run import would_fire
from patentstream.alerts.latest_sources import LatestSources
from patentstream.alerts.rules import Rules
from patentstream.alerts.state import StateTable
from patentstream_models.events.source import is_stale
from tests.alerts_tools import event
from tests.workers.alerts.world import RULES, KilledError, World, source


def titles(world, rule):
    messages = [each for each in world.published if each["rule"] == rule]
    return [alert["title"] for each in messages for alert in each.get("alerts", [each])]


INPUTS = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from(["Acme", "Nobody", None]), st.integers(0, 1)),
    min_size=1,
    max_size=8,
)
"""In the order of sending: a filing, its company or None for a deletion, and a partition."""
KILLS = st.none() | st.tuples(st.integers(0, 5), st.integers(0, 15))


@settings(max_examples=300)
@given(inputs=INPUTS, data=st.data())
def test_a_digest_ends_on_the_newest_and_nothing_stale_fires(inputs, data):
    repeats = data.draw(st.lists(st.integers(0, len(inputs) - 1), max_size=4))
    arrivals = data.draw(st.permutations([*range(len(inputs)), *repeats]))
    world, newest, first_matches = World(), {}, {}
    for sent in arrivals:
        number, company, partition = inputs[sent]
        if company:
            world.enrich(number, company, title=str(sent), source=source(sent, partition))
        else:
            world.delete(number, source(sent, partition))
        if sent >= newest.get(number, 0):
            newest[number] = sent
            if company == "Acme":
                first_matches.setdefault(number, str(sent))
        if kill := data.draw(KILLS):
            world.kill = kill
            with suppress(KilledError):
                world.run()
            world.start()
    world.finish()

    expected = [str(sent) for sent in newest.values() if inputs[sent][1] == "Acme"]
    assert sorted(titles(world, "gathered")) == sorted(expected)
    assert set(titles(world, "single")) == set(first_matches.values())


def test_the_grant_takes_the_place_of_a_deleted_publication():
    world = World()
    for number in (1, 2):
        world.enrich(number, title="publication", source=source(number))
        world.enrich(number, id=f"grant-{number}", title="grant", source=source(10 + number))
    world.delete(1, source(20))
    world.finish()

    assert titles(world, "gathered") == ["grant", "publication"]


def test_a_correction_does_not_delay_a_digest_and_one_without_a_source_changes_nothing():
    world = World()
    for title, place in [("first", source(1)), ("corrected", source(2)), ("unknown", None)]:
        world.enrich(1, title=title, source=place)
        world.enrich(1, "Nobody")
        world.run()
        world.now += timedelta(minutes=20)
    world.run()

    assert titles(world, "gathered") == ["corrected"]


def test_a_dry_run_passes_over_stale_events():
    events = [event(source=source(2)), event(assignee="Bolt", source=source(1))]
    rules = Rules.model_construct(rules=RULES)

    assert [len(list(would_fire(rules, each))) for each in (events, events[::-1])] == [0, 1]


SOURCES = st.builds(source, st.integers(0, 5), st.integers(0, 1), st.integers(-1, 5))
STEPS = st.tuples(st.integers(0, 9), SOURCES, st.booleans())


@given(steps=st.lists(STEPS, min_size=20, max_size=80))
@patch.multiple(latest_sources, SEGMENTS=3, ENTRIES_PER_SEGMENT=4)
def test_sources_are_kept_for_exactly_the_latest_segments_across_restarts(steps):
    table = StateTable("source", "state", lambda _: None)
    sources, history = LatestSources(table), []
    for number, arriving, restart in steps:
        kept_from = max(0, (len(history) - 1) // 4 - 2) * 4
        held = dict(history[kept_from:]).get(number)
        stale = is_stale(arriving, held)
        history.append((number, held if stale else arriving))
        sources = LatestSources(table) if restart else sources

        assert sources.admit(b"%d" % number, arriving) != stale
        assert sum(map(len, table.values.values())) <= 3 * (8 + 4 * 28)
