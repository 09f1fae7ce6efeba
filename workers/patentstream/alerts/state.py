"""What `alerts` remembers between runs: the latest value of each key in a compacted topic."""

from collections.abc import Callable, Iterable, Sequence

from patentstream.kafka.records import Message, Record

Write = Callable[[Sequence[Message]], None]
"""Returns once the broker has confirmed every message. Until then, any subset may be written."""

_BUCKETS = 2**14
_HASHES_PER_BUCKET = 512
_HASH_BYTES = 8


class StateTable:
    """The state topic's keys that start with `name/`. An empty value means an absent key."""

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

    def save_all(self) -> None:
        self._changed.update(self.values)
        self.save()


class AlertState:
    def __init__(self, topic: str, records: Iterable[Record], write: Write) -> None:
        names = "fired", "held", "source", "webhook", "position"
        self._tables = tables = {name: StateTable(name, topic, write) for name in names}
        self.fired = tables["fired"]
        self.held = tables["held"]
        """For each rule, the alerts of its open digest, as JSON Lines."""
        self.sources = tables["source"]
        self.positions = tables["position"]
        self.webhooks = tables["webhook"]
        for record in records:
            name, _, key = (record.key or b"").decode(errors="replace").partition("/")
            if name in tables:
                tables[name].values[key] = record.value or b""

    def save_all(self) -> None:
        """Fills a new topic. Positions go last, since a start takes them to mean a whole state."""
        for table in self._tables.values():
            table.save_all()

    def has_fired(self, alert_key: str) -> bool:
        bucket, key_hash = _bucket_and_hash(alert_key)
        return key_hash in self.fired.get(bucket)

    def remember(self, alert_key: str) -> bool:
        """Records that an alert has fired, and returns whether its key was new.

        The key's first bits choose a bucket, which keeps the next 64 bits of its latest keys. That
        bounds memory and the topic at 64 MiB, enough for at least the latest 6 million keys.
        """
        bucket, key_hash = _bucket_and_hash(alert_key)
        hashes = self.fired.get(bucket)
        if key_hash in hashes:
            return False
        self.fired.put(bucket, (hashes + key_hash)[-_HASHES_PER_BUCKET * _HASH_BYTES :])
        return True


def _bucket_and_hash(alert_key: str) -> tuple[str, bytes]:
    return str(int(alert_key[:4], 16) % _BUCKETS), bytes.fromhex(alert_key[4:])[:_HASH_BYTES]
