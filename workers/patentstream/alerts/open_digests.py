"""The alerts that wait in digests. Until its digest is closed, an alert can change or leave."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple, Self

from patentstream.alerts.events import MAX_DIGEST_ALERTS, Alert
from patentstream.alerts.state import StateTable

_FULL_DIGEST_BYTES = 200_000


class _Held(NamedTuple):
    filing_id: str
    keys: frozenset[str]
    time: datetime
    line: bytes

    @classmethod
    def of(cls, alert: Alert) -> Self:
        return cls(alert.id, alert.all_keys(), alert.time, alert.model_dump_json().encode() + b"\n")


class OpenDigests:
    """A digest is named by its rule, in lower case.

    Two filings of one application, such as its publication and its grant, are both held. Only the
    first is sent, and the second takes its place if it leaves.
    """

    def __init__(self, table: StateTable) -> None:
        self._table = table
        self._held: dict[str, list[_Held]] = {}
        self._names_by_filing: dict[str, set[str]] = defaultdict(set)
        for name, lines in list(table.values.items()):
            alerts = map(Alert.model_validate_json, lines.splitlines())
            self._store(name, [_Held.of(alert) for alert in alerts])

    def opened(self) -> dict[str, datetime]:
        """When each digest's oldest alert matched."""
        return {name: held[0].time for name, held in self._held.items()}

    def holding(self, filing_id: str) -> set[str]:
        return set(self._names_by_filing.get(filing_id, ()))

    def add(self, name: str, alert: Alert) -> bool:
        """Returns whether the digest had no alert about this application."""
        held, new = self._held.get(name, []), _Held.of(alert)
        related = [each for each in held if not each.keys.isdisjoint(new.keys)]
        if not any(each.filing_id == alert.id and each.keys >= new.keys for each in related):
            self._store(name, [*held, new])
        return not related

    def replace(self, name: str, filing_id: str, alert: Alert | None) -> None:
        """The new alert keeps the old one's place and time, so a change does not delay a digest."""
        held = self._held[name]
        place = next(n for n, each in enumerate(held) if each.filing_id == filing_id)
        others = [each for each in held if each.filing_id != filing_id]
        if alert:
            others.insert(place, _Held.of(alert.model_copy(update={"time": held[place].time})))
        self._store(name, others)

    def is_full(self, name: str) -> bool:
        held = self._held.get(name, [])
        has_enough = len(held) >= MAX_DIGEST_ALERTS and len(_distinct(held)) >= MAX_DIGEST_ALERTS
        return has_enough or len(self._table.get(name)) >= _FULL_DIGEST_BYTES

    def close(self, name: str) -> tuple[list[Alert], set[str]]:
        """Empties the digest. Returns one alert for each application, and the keys of all."""
        held = self._held[name]
        self._store(name, [])
        alerts = [Alert.model_validate_json(each.line) for each in _distinct(held)]
        return alerts, {key for each in held for key in each.keys}

    def _store(self, name: str, held: list[_Held]) -> None:
        before = {each.filing_id for each in self._held.pop(name, [])}
        after = {each.filing_id for each in held}
        for filing_id in after - before:
            self._names_by_filing[filing_id].add(name)
        for filing_id in before - after:
            self._names_by_filing[filing_id].remove(name)
            if not self._names_by_filing[filing_id]:
                del self._names_by_filing[filing_id]
        if held:
            self._held[name] = held
        self._table.put(name, b"".join(each.line for each in held))


def _distinct(held: list[_Held]) -> list[_Held]:
    firsts, seen = [], set[str]()
    for each in held:
        if seen.isdisjoint(each.keys):
            firsts.append(each)
        seen |= each.keys
    return firsts
