from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream_models.training.sampling import BoundedSample


@given(st.lists(st.integers(1, 20)), st.integers(0, 100))
def test_a_sample_fits_its_budget_in_order_and_is_whole_where_it_can_be(costs, budget):
    sample = BoundedSample(budget)
    for at, cost in enumerate(costs):
        sample.add(at, cost)

    kept = sample.items()

    assert kept == sorted(set(kept))
    assert sum(costs[at] for at in kept) <= budget
    assert (len(kept) == len(costs)) == (sum(costs) <= budget)


def test_only_favour_changes_an_items_chance():
    sample = BoundedSample(10_000)
    for at in range(40_000):
        sample.add(at, cost=1 + 8 * (at % 2), favour=3 if at % 4 < 2 else 1)

    kept = sample.items()

    assert fmean(kept) == pytest.approx(20_000, rel=0.05)
    assert fmean(at % 2 for at in kept) == pytest.approx(0.5, abs=0.04)
    assert fmean(at % 4 < 2 for at in kept) == pytest.approx(0.75, abs=0.04)
