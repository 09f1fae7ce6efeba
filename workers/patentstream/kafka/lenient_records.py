"""Lets kafka-python read a record whose header name is not UTF-8.

The broker accepts such a record, and the client would raise on it for good. Like Kafka's own
client, we put U+FFFD for the bad bytes.
"""

from typing import Any

from kafka.record import default_records, memory_records


class _LenientBuffer(bytearray):
    def __getitem__(self, at: Any) -> Any:
        part = super().__getitem__(at)
        return _LenientBuffer(part) if isinstance(at, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(default_records.DefaultRecordBatch):  # type: ignore[misc]
    _buffer: bytearray

    def _read_msg(self) -> Any:
        try:
            return super()._read_msg()
        except UnicodeDecodeError:
            self._buffer = _LenientBuffer(self._buffer)
            return super()._read_msg()


def read_any_header_name() -> None:
    memory_records.DefaultRecordBatch = _LenientBatch
