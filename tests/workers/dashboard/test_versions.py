"""The newest version of each id stays, and a deleted filing stays away, in any order of arrival."""

import pytest
from hypothesis import given
from hypothesis import settings as budget
from hypothesis import strategies as st

from patentstream.dashboard import departures, queries
from patentstream.dashboard.database import connected
from patentstream.dashboard.filters import Filter
from tests.workers.dashboard.events import event, record, source, tombstone
from tests.workers.dashboard.test_history import add, found, new_history


def version(name, content, origin, offset, **place):
    """Equal content has an equal event_id, as in edits A, B, A. None is a deletion."""
    if content is None:
        return tombstone(name, offset, origin, **place)
    fields = {"title": f"word{content}", "claims": [], "source": origin}
    return record(event(name, content, **fields), offset, **place)


def indexed(path):
    with connected(path) as database:
        database.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, words, instance)")
        return {key for (key,) in database.execute("SELECT doc FROM terms")}


@st.composite
def deliveries(draw):
    """Inputs in any partitions, published in any order, some twice, and cut into any batches."""
    edits = st.tuples(st.sampled_from("abc"), st.sampled_from([*"xy", None]), st.integers(0, 1))
    inputs = draw(st.lists(edits, min_size=1, max_size=10))
    repeats = draw(st.lists(st.integers(0, len(inputs) - 1), max_size=6))
    batches = [[]]
    for offset, at in enumerate(draw(st.permutations([*range(len(inputs)), *repeats]))):
        name, content, partition = inputs[at]
        place = {"partition": draw(st.integers(0, 1)), "timestamp": draw(st.integers(1, 9))}
        batches[-1].append(version(name, content, source(at, partition, at), offset, **place))
        batches += [[]] if draw(st.booleans()) else []
    return {name: (content, at) for at, (name, content, _) in enumerate(inputs)}, batches


@budget(max_examples=150)
@given(deliveries())
def test_each_id_ends_on_its_last_input(tmp_path_factory, delivery):
    (last, batches), path = delivery, new_history(tmp_path_factory.mktemp("history"))
    for batch in batches:
        assert not add(path, batch)
        listing = queries.listing(path, Filter())

    kept = {name: each for name, each in last.items() if each[0]}
    events = queries.matching_events(path, Filter())
    assert {each.id: (each.title[-1], each.source.offset) for each in events} == kept
    assert {name for name in last if queries.find_event(path, name)} == set(kept)
    assert set(queries.deleted_among(path, last)) == set(last) - set(kept)
    assert listing.by_subclass.total() == queries.totals(path).filings == len(kept)
    assert indexed(path) == {row.key for row in listing.rows}
    for content in "xy":
        assert set(found(path, q=f"word{content}")) == {n for n in kept if kept[n][0] == content}


@pytest.mark.parametrize(
    ("arrivals", "expected"),
    [
        pytest.param([("x", source(1)), ("y", source(1))], "y", id="a rewind has newer models"),
        pytest.param([("x", source(1)), ("y", source(1)), ("x", source(1))], "x", id="a rollback"),
        pytest.param([("x", source(1)), ("x", source(3)), ("y", source(2))], "x", id="a late edit"),
        pytest.param([("x", source(9)), ("y", source(0, 0, 5))], "y", id="a recreated input"),
        pytest.param([("x", None), ("y", source(1)), ("x", None)], "x", id="an older worker"),
        pytest.param([("x", source(1)), (None, None)], "", id="a tombstone without a header"),
    ],
)
def test_what_wins(tmp_path, arrivals, expected):
    path = new_history(tmp_path)
    for offset, (content, origin) in enumerate(arrivals):
        add(path, [version("a", content, origin, offset)])

    assert [each.title[-1] for each in queries.matching_events(path, Filter())] == list(expected)


def test_a_deletion_leaves_the_rate_and_a_tombstone_needs_a_readable_key(tmp_path):
    path = new_history(tmp_path)
    add(path, [record(event("a"), 0)])
    unreadable = [record(None, 1), record(None, 2, key=b"\xff"), record(b"", 3, key=b"a")]
    assert (add(path, unreadable), found(path)) == (unreadable, ["a"])

    add(path, [tombstone("a", 4)])
    assert (found(path), sum(queries.totals(path).per_minute)) == ([], 0)


def test_a_stale_event_does_not_return_after_the_newer_has_left_the_window(tmp_path):
    path = new_history(tmp_path)
    add(path, [version("a", "y", source(2), 0), version("b", "x", source(3), 1)], window=1)
    add(path, [version("a", "x", source(1), 2)], window=1)
    assert (found(path), queries.deleted_among(path, "a")) == (["b"], [])

    add(path, [version("a", "y", source(2), 3)], window=1)
    assert found(path) == ["a"]


def test_only_the_latest_deletions_are_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(departures, "MIN_REMEMBERED", 3)
    path = new_history(tmp_path)
    add(path, [tombstone(name, at, source(at)) for at, name in enumerate("abcde")], window=1)

    assert (queries.deleted_among(path, "abcde"), queries.deletions_so_far(path)) == ([*"cde"], 5)
