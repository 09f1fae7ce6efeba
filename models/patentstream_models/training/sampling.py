"""A weighted random sample of a stream in bounded memory (priority sampling)."""

import heapq
import random
from itertools import count


class BoundedSample[T]:
    """Keeps every item while their costs fit the budget, and then a seeded random choice."""

    def __init__(self, budget: int) -> None:
        self._room = budget
        self._random = random.Random(0)
        self._arrivals = count()
        self._kept: list[tuple[float, int, int, T]] = []
        self._best_dropped = 0.0

    def add(self, item: T, cost: int = 1, favour: float = 1.0) -> None:
        """`favour` multiplies the item's chance of staying."""
        priority = favour / (1 - self._random.random())
        # Otherwise cheap items would slip into the gaps that costly ones leave.
        if priority <= self._best_dropped:
            return
        heapq.heappush(self._kept, (priority, next(self._arrivals), cost, item))
        self._room -= cost
        while self._room < 0:
            self._best_dropped, _, freed, _ = heapq.heappop(self._kept)
            self._room += freed

    def items(self) -> list[T]:
        """In the order in which they came."""
        return [kept[3] for kept in sorted(self._kept, key=lambda kept: kept[1])]
