"""Which messages a webhook has refused, in bounded space however many they are."""

from bisect import bisect_right
from collections.abc import Iterable

MAX_RUNS = 1_000

Run = tuple[int, int]
"""The offsets of the alerts topic from the first number up to, but without, the second."""


class Refusals:
    """Sorted runs of offsets. A run may span messages that are meant for other webhooks.

    Beyond `MAX_RUNS`, the two nearest runs are joined. What was delivered between them may then be
    sent again, but no refusal is forgotten.
    """

    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = sorted(runs)

    def __contains__(self, offset: int) -> bool:
        place = bisect_right(self.runs, offset, key=lambda run: run[0])
        return place > 0 and offset < self.runs[place - 1][1]

    def append(self, offset: int, none_delivered_since: int) -> None:
        """Adds an offset beyond all others, to the last run if no delivery lies between them."""
        if self.runs and self.runs[-1][1] >= none_delivered_since:
            self.runs[-1] = self.runs[-1][0], offset + 1
        else:
            self.runs.append((offset, offset + 1))
            self._keep_bounded()

    def remove(self, start: int, end: int) -> None:
        if self.runs and start < min(end, self.runs[-1][1]):
            before = [(first, min(last, start)) for first, last in self.runs if first < start]
            after = [(max(first, end), last) for first, last in self.runs if last > end]
            self.runs = before + after
            self._keep_bounded()

    def _keep_bounded(self) -> None:
        runs = self.runs
        if len(runs) > MAX_RUNS:
            place = min(range(1, len(runs)), key=lambda n: runs[n][0] - runs[n - 1][1])
            runs[place - 1 : place + 1] = [(runs[place - 1][0], runs[place][1])]
