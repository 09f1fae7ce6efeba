"""The ledger's check of how each id ends can fail."""

import pytest

from patentstream_models.events.source import Source
from tests.faults.reader import Arrival, Reader


def arrival(serial, ce_id, source_of=None):
    at = serial if source_of is None else source_of
    return Arrival("a", serial, ce_id, Source(topic="in", partition=0, offset=at, timestamp_ms=at))


@pytest.mark.parametrize(
    ("arrivals", "expected"),
    [
        pytest.param([(1, "v"), (2, "w"), (1, "x"), (2, "y")], [0, 0, 0], id="a stretch repeats"),
        pytest.param([(1, "v"), (2, "w"), (1, "x")], [0, 1, 0], id="an old event lands last"),
        pytest.param([(1, "v"), (2, "w"), (1, "x", 3)], [1, 1, 0], id="it passes for a new one"),
        pytest.param([(0, "v"), (1, "w"), (2, "v")], [1, 1, 0], id="a ce_id is used again"),
        pytest.param([(1, "v")], [1, 1, 0], id="the newest never comes"),
        pytest.param([(1, "v"), (0, "w"), (2, "x")], [0, 0, 1], id="one overtakes another"),
    ],
)
def test_each_kind_of_wrong_ending_is_counted(arrivals, expected):
    reader = Reader()

    for each in arrivals:
        reader.take(arrival(*each))

    assert list(reader.violations({"a": 2}).values()) == expected
