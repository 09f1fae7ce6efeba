import pytest

from patentstream_models.events.source import Source, is_stale


def at(offset, timestamp_ms, partition=0, topic="in"):
    return Source(topic=topic, partition=partition, offset=offset, timestamp_ms=timestamp_ms)


@pytest.mark.parametrize(
    ("arriving", "expected"),
    [
        pytest.param(at(4, 90), True, id="an earlier record"),
        pytest.param(at(4, 100), True, id="an earlier record of the same millisecond"),
        pytest.param(at(5, 100), False, id="the same record, after a rewind"),
        pytest.param(at(6, 10), False, id="a later record from a sender whose clock is behind"),
        pytest.param(at(0, 200), False, id="a recreated topic"),
        pytest.param(at(900, 90, partition=1), True, id="earlier, from another partitioner"),
        pytest.param(at(0, 110, partition=1), False, id="later, from another partitioner"),
        pytest.param(at(900, 90, topic="other"), True, id="earlier, in another topic"),
        pytest.param(None, False, id="from a release without sources"),
    ],
)
def test_what_is_stale(arriving, expected):
    assert is_stale(arriving, held=at(5, 100)) is expected
    assert not is_stale(arriving, held=None)
