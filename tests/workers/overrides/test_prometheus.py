import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream.overrides.prometheus import BulkHistogram


def samples(histogram):
    [family] = histogram.collect()
    return [sample.value for sample in family.samples if not sample.name.endswith("_created")]


@given(st.lists(st.sampled_from([0, 1, 2.5]) | st.floats(0, 10)))
def test_observing_all_at_once_counts_like_observing_each(amounts):
    at_once, one_by_one = (BulkHistogram("h", "", buckets=(1, 2.5), registry=None) for _ in "ab")

    at_once.observe_all(amounts)

    for amount in amounts:
        one_by_one.observe(amount)
    assert samples(at_once) == pytest.approx(samples(one_by_one))
