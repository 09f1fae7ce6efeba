"""All that `alerts` knows between runs, as the latest value of each key in a compacted topic."""

from collections.abc import Callable, Iterable, Sequence

from patentstream.kafka.records import Message, Record

Write = Callable[[Sequence[Message]], None]
"""Returns once the broker has confirmed all. If it never does, any of them may be written."""

_BUCKETS = 2**14
_MARKS_PER_BUCKET = 512
_MARK_BYTES = 8


class Table:
    """The keys that start with one name and a slash. An empty value is an absent one."""

    def __init__(self, name: str, topic: str, write: Write) -> None:
        self._name, self._topic, self._write = name, topic, write
        self.values: dict[str, bytes] = {}
        self._changed: set[str] = set()

    def get(self, key: str) -> bytes:
        return self.values.get(key, b"")

    def put(self, key: str, value: bytes) -> None:
        if value != self.get(key):
            self.values[key] = value
            self._changed.add(key)

    def save(self) -> None:
        if keys := sorted(self._changed):
            self._write(
                [Message(self._topic, f"{self._name}/{k}".encode(), self.get(k)) for k in keys]
            )
            self._changed.clear()


class State:
    def __init__(self, topic: str, records: Iterable[Record], write: Write) -> None:
        tables = {n: Table(n, topic, write) for n in ("fired", "held", "position", "webhook")}
        self.fired = tables["fired"]
        self.held = tables["held"]
        """By rule, the alerts of its open digest as JSON Lines."""
        self.positions = tables["position"]
        """By topic and partition, the next offset to check."""
        self.webhooks = tables["webhook"]
        for record in records:
            name, _, key = (record.key or b"").decode(errors="replace").partition("/")
            if name in tables:
                tables[name].values[key] = record.value or b""

    def remember(self, alert_key: str) -> bool:
        """Whether the key is new.

        Its first bits choose a bucket, which keeps the next 64 bits of its latest keys. So 64 MiB
        at most hold the latest 6 million keys or more, in memory and in the topic.
        """
        bucket, mark = str(int(alert_key[:4], 16) % _BUCKETS), bytes.fromhex(alert_key[4:])
        marks, mark = self.fired.get(bucket), mark[:_MARK_BYTES]
        if mark in marks:
            return False
        self.fired.put(bucket, (marks + mark)[-_MARKS_PER_BUCKET * _MARK_BYTES :])
        return True
