"""How far `alerts` has read the enriched topic. This is the follower's `PositionStore`."""

from pydantic import BaseModel

from patentstream.alerts.state import StateTable
from patentstream.kafka.records import Record


class _Stored(BaseModel):
    """One record holds both, so that a crash cannot leave offsets under the wrong topic id."""

    instance: str = ""
    offsets: dict[int, int] = {}


class Positions:
    def __init__(self, table: StateTable, topic: str) -> None:
        self._table, self._topic = table, topic
        if saved := table.get(topic):
            self._stored = _Stored.model_validate_json(saved)
        else:
            self._stored = _Stored(offsets=_stored_by_earlier_releases(table, topic))

    @property
    def instance(self) -> str:
        """The topic's name and id. Empty if they are not known yet."""
        return self._stored.instance

    def position(self, instance: str, partition: int) -> int | None:
        self._stored.instance = self.instance or instance
        return self._stored.offsets.get(partition) if instance == self.instance else None

    def reset_position(self, instance: str, partition: int, old: int | None, new: int) -> None:
        if instance != self.instance:
            self._stored = _Stored(instance=instance)
        self._stored.offsets[partition] = new

    def advance_past(self, record: Record) -> None:
        self._stored.offsets[record.partition] = record.offset + 1

    def forget(self) -> None:
        self._stored = _Stored()

    def save(self) -> None:
        self._table.put(self._topic, self._stored.model_dump_json().encode())
        self._table.save()


def _stored_by_earlier_releases(table: StateTable, topic: str) -> dict[int, int]:
    """They kept a record for each partition, and no topic id."""
    return {
        int(key.removeprefix(f"{topic}/")): int(value)
        for key, value in table.values.items()
        if key.startswith(f"{topic}/") and value
    }
