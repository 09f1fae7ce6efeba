"""Lets kafka-python read a record whose header name is not UTF-8.

The broker accepts such a record, but kafka-python would raise on it at every poll. Like Kafka's
Java client, we replace the bad bytes with U+FFFD.
"""

from typing import Any, override

from kafka.record import default_records, memory_records


class _LenientBuffer(bytearray):
    @override
    def __getitem__(self, at: Any) -> Any:
        part = super().__getitem__(at)
        return _LenientBuffer(part) if isinstance(at, slice) else part

    @override
    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(default_records.DefaultRecordBatch):  # type: ignore[misc]
    _buffer: bytearray

    @override
    def _read_msg(self) -> Any:
        try:
            return super()._read_msg()
        except UnicodeDecodeError:
            self._buffer = _LenientBuffer(self._buffer)
            return super()._read_msg()


def read_any_header_name() -> None:
    memory_records.DefaultRecordBatch = _LenientBatch
