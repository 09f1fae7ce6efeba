"""What the history keeps, and what the filters find in it."""

import stat
import time
from contextlib import ExitStack, suppress

import pytest
from hypothesis import given
from hypothesis import settings as budget
from hypothesis import strategies as st

from patentstream.dashboard import queries
from patentstream.dashboard.database import FORMAT, connected
from patentstream.dashboard.entries import parse_event, searched_text
from patentstream.dashboard.filters import Filter
from patentstream.dashboard.history import History
from patentstream.dashboard.location import likely_history
from patentstream.errors import InvalidInputError, SetupError
from patentstream.settings import Settings
from tests.support import REPOSITORY, encoded
from tests.workers.dashboard.events import enriched_examples, event, not_events, record


def new_history(folder):
    return likely_history(Settings.model_construct(dashboard_data_dir=folder))


def add(path, records, window=1_000, instance="topic"):
    with connected(path) as database:
        return History(database, window).add(instance, records)


def found(path, **query):
    return [each.id for each in queries.matching_events(path, Filter.of(query))]


@budget(max_examples=40)
@given(
    sent=st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from("xyz")), max_size=25),
    reads=st.lists(st.tuples(st.integers(0, 1), st.integers(0, 3), st.integers(1, 6))),
)
def test_however_two_writers_cut_and_repeat_the_log_the_last_event_of_each_id_stays(
    tmp_path_factory, sent, reads
):
    path = new_history(tmp_path_factory.mktemp("history"))
    log = [record(event(n, v, title=f"word{v}"), at) for at, (n, v) in enumerate(sent)]
    with ExitStack() as stack:
        writers = [History(stack.enter_context(connected(path)), 100) for _ in range(2)]
        for writer, back, count in [*reads, (0, 0, len(log))]:
            start = max(0, (writers[writer].position("topic", 0) or 0) - back)
            writers[writer].add("topic", log[start : start + count])

    latest = dict(sent)
    assert {n: queries.find_event(path, n).event_id[1] for n in found(path)} == latest
    for version in "xyz":
        assert set(found(path, q=f"word{version}")) == {n for n in latest if latest[n] == version}


def test_a_position_is_reset_only_if_no_other_writer_has_moved_it(tmp_path):
    path = new_history(tmp_path)
    add(path, [record(event("a"), 8)])
    with connected(path) as database:
        history = History(database, 1)
        for old, expected in (None, 9), (5, 9), (9, 0):
            history.reset_position("topic", 0, old, 0)

            assert history.position("topic", 0) == expected


def test_a_duplicate_neither_counts_nor_moves_and_a_new_version_does_both(tmp_path):
    path = new_history(tmp_path)
    for offset, each in enumerate([event("a"), event("b"), event("a")]):
        add(path, [record(each, offset)])
    assert (found(path), queries.totals(path).per_minute[-1]) == (["b", "a"], 2)

    add(path, [record(event("a", "2"), 3)])
    assert (found(path), queries.totals(path).per_minute[-1]) == (["a", "b"], 3)


def test_the_window_holds_the_latest_by_time_whichever_partition_is_read_first(tmp_path):
    path = new_history(tmp_path)
    add(path, [record(event(f"new{n}"), n, 0, 5_000) for n in range(2)], window=3)
    add(path, [record(event(f"old{n}"), n, 1, 1_000 + n) for n in range(3)], window=3)
    add(path, [record(event("new0", "stale"), 3, 1, 2_000)], window=3)

    assert found(path) == found(path, q="emitter") == ["new1", "new0", "old2"]
    assert queries.find_event(path, "new0").event_id == "new01"
    with connected(path) as database:
        for table in "events", "words('emitter')":
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (3,)


def test_wrong_clocks_and_crowded_milliseconds_lose_nothing(tmp_path):
    path = new_history(tmp_path)
    crowd = [record(event(str(n), claims=[]), n, timestamp=7) for n in range(1_002)]
    add(path, [*crowd, record(event("future"), 1_002, timestamp=2**62)], window=2_000)
    add(path, [record(event("untimed"), 1_003, timestamp=-1)], window=2_000)

    assert found(path) == ["untimed", "future", *map(str, reversed(range(1_002)))]
    assert queries.totals(path).newest.timestamp() <= time.time()


def test_what_is_no_event_is_passed_over_and_a_released_event_is_not(tmp_path):
    released = (REPOSITORY / "tests/released/enriched-1.json").read_bytes()
    records = [record(value, at) for at, value in enumerate([released, *not_events()])]

    path = new_history(tmp_path)

    assert add(path, records) == records[1:]
    assert len(found(path)) == 1
    with connected(path) as database:
        assert History(database, 1).position("topic", 0) == len(records)


def test_only_the_owner_can_read_the_default_history(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    path = likely_history(Settings.model_construct())
    with connected(path) as database:
        History(database, 1).add("topic", [record(event("a"), 0)])
        modes = [stat.S_IMODE(each.stat().st_mode) for each in path.parent.iterdir()]

    assert path.is_relative_to(tmp_path)
    assert (stat.S_IMODE(path.parent.stat().st_mode), modes) == (0o700, [0o600] * 3)
    assert likely_history(Settings.model_construct(enriched_topic="other")) != path


def test_a_damaged_history_says_what_to_do(tmp_path):
    new_history(tmp_path).write_bytes(b"not a database" * 100)
    with pytest.raises(SetupError, match="delete it"):
        new_history(tmp_path)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    by_id = {each["id"][-2:]: each for each in enriched_examples()}

    def changed(name, number, value, **fields):
        chance = value and by_id[number]["value"] | {"probability": value}
        return by_id[number] | {"id": name, "value": chance, "applicants": None} | fields

    events = [
        changed("US20230000001A1", "01", 0.696, assignee="Nestlé S.A.", cpc=["A01G25/02"]),
        changed("kinase", "07", 0.2, applicants=["Intel Corporation", "B"], cpc=["H04L4/00"]),
        changed("battery", "18", 0.9, assignee="Intellectual Ventures", cpc=["Y02E60/10"]),
        changed("packets", "19", None, assignee="INTEL CORP.", cpc=["G06F1/00", "H04L47/10"]),
    ]
    events[1] |= {"application_number": "17364781", "title": "A general kinase inhibitor"}
    events[2] |= {"application_number": "EP1234567"}
    events[3] |= {"title": "A satellite's generator of CO₂ from (4-chloro)-phenyl"}
    path = new_history(tmp_path_factory.mktemp("history"))
    add(path, [record(each, at) for at, each in enumerate(events)])
    return path


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"q": "BATTERIES"}, ["battery"]),
        ({"q": "us20230000001"}, ["US20230000001A1"]),
        ({"q": "pyrazolo*"}, ["kinase"]),
        ({"q": "\u201csolid electrolyte\u201d"}, ["battery"]),
        ({"q": '"electrolyte lithium"'}, []),
        ({"q": "heteroaryl"}, ["kinase"]),
        ({"q": "kinase OR satellite"}, ["packets", "kinase"]),
        ({"q": "intel AND -satellite"}, ["kinase"]),
        ({"q": "US 2023/0000001 A1 or 20230000001"}, ["US20230000001A1"]),
        ({"q": "17/364,781"}, ["kinase"]),
        ({"q": "EP 1 234 567"}, ["battery"]),
        ({"q": "electroly*"}, ["battery"]),
        ({"q": "generator"}, ["packets"]),
        ({"q": "co2 4"}, ["packets"]),
        ({"q": "selfhealing"}, ["battery"]),
        ({"q": "(4-chloro)-phenyl - generators"}, ["packets"]),
        ({"q": "intel NOT satellite"}, ["kinase"]),
        ({"q": "(intel AND satellite) or lithium"}, ["packets", "battery"]),
        ({"q": "\u2013(intel OR lithium"}, ["US20230000001A1"]),
        ({"class": "c07 or H01"}, ["battery", "kinase"]),
        ({"cpc": "H04L 47/00"}, ["packets"]),
        ({"cpc": "H04L0047 / 10"}, ["packets"]),
        ({"company": "intelle* or nestle"}, ["battery", "US20230000001A1"]),
        ({"class": " h "}, ["packets", "battery"]),
        ({"class": "c07d, H01"}, ["battery", "kinase"]),
        ({"cpc": "h04l 47/10"}, ["packets"]),
        ({"cpc": "H04L4"}, ["kinase"]),
        ({"cpc": "Y02"}, ["battery"]),
        ({"company": "Intel, Inc."}, ["packets", "kinase"]),
        ({"company": "nestle; ventures"}, ["battery", "US20230000001A1"]),
        ({"claim_type": "composition", "company": "intel"}, ["kinase"]),
        ({"value_from": "70%"}, ["battery", "US20230000001A1"]),
        ({"value_from": "", "value_to": "69"}, ["kinase"]),
        ({"order": "value"}, ["battery", "US20230000001A1", "kinase", "packets"]),
    ],
)
def test_filters(stocked, query, expected):
    listing = queries.listing(stocked, Filter.of(query))

    assert [row.entry.id for row in listing.rows] == found(stocked, **query) == expected
    assert listing.by_subclass.total() == len(expected)


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ({"q": "colo?r"}, "only at its end"),
        ({"q": "*phenyl"}, "only at its end"),
        ({"q": "(" * 200}, "brackets"),
        ({"value_from": "0.7"}, "whole percent"),
    ],
)
def test_what_would_find_something_else_than_was_meant_is_refused(query, advice):
    with pytest.raises(InvalidInputError, match=advice):
        Filter.of(query)


_FORMULAS = st.recursive(
    st.sampled_from(["intel", "lithium", "kinase", "satellite"]),
    lambda inner: (
        st.builds("(not {})".format, inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=5,
).filter(lambda formula: formula.count("(") <= 8)


@budget(max_examples=40)
@given(_FORMULAS)
def test_a_boolean_search_means_what_it_does_in_python(stocked, formula):
    having = {word: found(stocked, q=word) for word in ("intel", "lithium", "kinase", "satellite")}

    def holds(name):
        return eval(formula, {word: name in names for word, names in having.items()})

    assert found(stocked, q=formula) == list(filter(holds, found(stocked)))


def test_the_deepest_search_allowed_is_one_that_the_index_takes(stocked):
    assert found(stocked, q="kinase -x y OR -z OR -(" * 8 + "kinase") == ["kinase"]


def test_the_indexed_text_changes_only_with_the_format():
    """Told to forget another text than it was given, the index is damaged."""
    fields = {"title": "Søren's CO₂ ﬁlter", "abstract": "Non-io\u00adnic™", "assignee": "É"}
    odd = event("US-1234567-B2", **fields, application_number=None, applicants=None, claims=[])

    text = searched_text(parse_event(encoded(odd))).strip().replace(" | ", "|")

    expected = "us 1234567 b2|us1234567b2|1234567|soren s co2 filter|non ionic|nonionic|e"
    assert (FORMAT, text) == (1, expected)


@pytest.mark.parametrize("order", ["newest", "value"])
def test_pages_follow_each_other_without_gap_or_repeat(tmp_path, order):
    path, value = new_history(tmp_path), event("a")["value"]
    values = [None, None, value, value | {"probability": 0.1}]
    add(path, [record(event(str(n), value=values[n % 4]), n) for n in range(160)])

    pages = [queries.listing(path, Filter(order=order))]
    while pages[-1].has_more:
        last = pages[-1].rows[-1]
        after = Filter(order=order, before=last.key, below=last.entry.value)
        pages.append(queries.listing(path, after))

    assert [row.entry.id for page in pages for row in page.rows] == found(path, order=order)


def test_a_listing_is_made_anew_only_when_the_history_has_changed(tmp_path):
    path = new_history(tmp_path)
    add(path, [record(event("a"), 0)])
    first = queries.listing(path, Filter())
    assert queries.listing(path, Filter()) is first

    add(path, [record(event("older"), 0, partition=1, timestamp=1)])
    assert len(queries.listing(path, Filter()).rows) == 2


_SYNTAX = st.lists(st.sampled_from([*"\"'*-:^(){}%[\0 ;é", " OR ", "NOT ", "NEAR(", "a", "text"]))


@given(
    st.sampled_from(["q", "class", "cpc", "company", "value_from", "before", "below"]),
    _SYNTAX.map("".join) | st.text(),
)
def test_whatever_is_typed_is_searched_for_or_refused(stocked, field, text):
    with suppress(InvalidInputError):
        assert queries.listing(stocked, Filter.of({field: text})).by_subclass.total() <= 4
