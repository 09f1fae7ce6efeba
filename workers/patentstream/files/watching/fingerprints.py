"""Hashes that tell whether a file or a filing was seen before, without keeping its text."""

import base64
import gzip
import hashlib
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_CHUNK_BYTES = 2**20
_PACKED = struct.Struct("<12s8sI")


class FileDigest(NamedTuple):
    whole: str
    starts: list[str]
    """The digests of the file's first bytes, longest first. One matches if the file only grew."""


def digest_of(file: Path, earlier_sizes: Iterable[int] = ()) -> FileDigest:
    """A gzipped file has the digest of its content, so that compressing a sent file is no news."""
    with suppress(EOFError, gzip.BadGzipFile, zlib.error), gzip.open(file) as unpacked:
        return FileDigest(hashlib.file_digest(unpacked, "sha256").hexdigest(), [])
    digest, starts = hashlib.sha256(), []
    with file.open("rb") as content:
        for size in sorted(earlier_sizes):
            while chunk := content.read(min(_CHUNK_BYTES, size - content.tell())):
                digest.update(chunk)
            if content.tell() < size:
                break
            starts.append(digest.hexdigest())
        while chunk := content.read(_CHUNK_BYTES):
            digest.update(chunk)
    return FileDigest(digest.hexdigest(), starts[::-1])


class Mention(NamedTuple):
    """What a file says of one id."""

    last: bytes
    """The hash of the last record with that id, which supersedes the others."""
    times: int

    def adds_to(self, earlier: Mention | None) -> bool:
        return earlier is None or self.last != earlier.last or self.times > earlier.times


Mentions = dict[bytes, Mention]
"""By the hash of the id."""

NO_MENTION = Mention(bytes(8), 0)
"""It stands for an id that has left the file, or of which it is not known what Kafka has."""


def key_of(identity: bytes) -> bytes:
    return hashlib.sha256(identity).digest()[:12]


def mention(mentions: Mentions, key: bytes, record: bytes) -> None:
    times = mentions.get(key, NO_MENTION).times + 1
    mentions[key] = Mention(hashlib.sha256(record).digest()[:8], times)


def pack(mentions: Mentions) -> str:
    packed = b"".join(_PACKED.pack(key, *each) for key, each in mentions.items())
    return base64.b64encode(packed).decode()


def unpack(packed: str) -> Mentions:
    rows = _PACKED.iter_unpack(base64.b64decode(packed))
    return {key: Mention(last, times) for key, last, times in rows}
