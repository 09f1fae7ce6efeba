"""A Prometheus histogram that takes a whole batch of observations at once."""

from bisect import bisect_right
from collections.abc import Iterable

from prometheus_client import Histogram


class BulkHistogram(Histogram):
    def observe_all(self, amounts: Iterable[float]) -> None:
        """Like calling `observe` on each amount, without its two locks and its search for each."""
        ordered, counted = sorted(amounts), 0
        self._sum.inc(sum(ordered))
        for bound, bucket in zip(self._upper_bounds, self._buckets, strict=True):
            if (within := bisect_right(ordered, bound)) > counted:
                bucket.inc(within - counted)
                counted = within
