"""The dead letter: what is published for an input that could not be enriched."""

import base64
import hashlib
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from patentstream.kafka.records import Record

PREFIX_BYTES = 128
_MAX_REASON_CHARS = 500


class Bytes(BaseModel):
    """Bytes without loss: as text where they are UTF-8, so that a person can read them."""

    encoding: Literal["utf-8", "base64"]
    data: str

    @classmethod
    def of(cls, raw: bytes) -> Self:
        try:
            return cls(encoding="utf-8", data=raw.decode())
        except UnicodeDecodeError:
            return cls(encoding="base64", data=base64.b64encode(raw).decode())

    def raw(self) -> bytes:
        return self.data.encode() if self.encoding == "utf-8" else base64.b64decode(self.data)


class Header(BaseModel):
    name: str
    value: Bytes | None


class DeadLetter(BaseModel):
    """A rejected input: where it was, why it was rejected, and what it held."""

    model_config = ConfigDict(hide_input_in_errors=True)

    schema_version: Literal[1] = 1
    reason: str
    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    size_bytes: int = Field(description="Of the whole original value")
    sha256: str = Field(description="Of the whole original value")
    truncated: bool = Field(
        description="The original did not fit: `key` and `value` are prefixes, `headers` is empty"
    )
    key: Bytes | None
    value: Bytes
    headers: list[Header]

    @classmethod
    def of(cls, record: Record, reason: str, truncated: bool = False) -> Self:
        value, end = record.value or b"", PREFIX_BYTES if truncated else None
        return cls(
            reason=reason[:_MAX_REASON_CHARS],
            topic=record.topic,
            partition=record.partition,
            offset=record.offset,
            timestamp_ms=record.timestamp,
            size_bytes=len(value),
            sha256=hashlib.sha256(value).hexdigest(),
            truncated=truncated,
            key=None if record.key is None else Bytes.of(record.key[:end]),
            value=Bytes.of(value[:end]),
            headers=[
                Header(name=name, value=None if raw is None else Bytes.of(raw))
                for name, raw in (() if truncated else record.headers)
            ],
        )
