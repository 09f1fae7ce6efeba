"""Reads a user's fastText vectors.

The files are gigabytes, so they are streamed, and only the rows that are needed are kept.
"""

import gzip
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from patentstream_models.columns.types import Floats
from patentstream_models.errors import TrainingDataError

_MAGIC = 793712314
# The magic number, the vectors' width, the number of subword buckets, the shortest and the longest
# subword, and the sizes of the dictionary, of its words and of the list that only `.ftz` has.
_HEADER = struct.Struct("<i4xi28x3i12x2i12xq")
_MATRIX_HEADER = struct.Struct("<?2q")
_BYTES_AFTER_WORD = 9


def read_vectors(path: Path, words: list[str]) -> Floats:
    """Reads `.bin` or `.vec`, gzipped or not. Only `.bin` has subwords for unknown words."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    kind, read = (".bin", _read_binary) if ".bin" in suffixes else (".vec", _read_text)
    try:
        with gzip.open(path) if ".gz" in suffixes else path.open("rb") as file:
            found = read(file, words)
    except (EOFError, ValueError, gzip.BadGzipFile, struct.error, zlib.error) as error:
        raise TrainingDataError(
            f"{path} is not in fastText's {kind} format, or is cut short"
        ) from error
    if not found.any():
        raise TrainingDataError(f"{path} has none of the words of the training text")
    return found


def _read_text(file: BufferedIOBase, words: list[str]) -> Floats:
    count, width = map(int, file.readline().split())
    found = np.zeros((len(words), width), np.float32)
    wanted = {word.encode(): row for row, word in enumerate(words)}
    for _ in range(count):
        word, numbers = file.readline().split(b" ", 1)
        if word in wanted:
            found[wanted.pop(word)] = np.array(numbers.split(), np.float32)
    return found


def _read_binary(file: BufferedIOBase, words: list[str]) -> Floats:
    """A word's vector is the mean of its own row, if it has one, and the rows of its subwords."""
    header = _HEADER.unpack(file.read(_HEADER.size))
    magic, width, buckets, shortest, longest, entries, known, pruned = header
    if magic != _MAGIC or pruned > 0:
        raise ValueError
    row_of = {_read_word(file): row for row in range(entries)}
    is_quantised, rows, _ = _MATRIX_HEADER.unpack(file.read(_MATRIX_HEADER.size))
    if is_quantised:
        raise ValueError

    words_of_row = defaultdict(list)
    for at, word in enumerate(words):
        if (row := row_of.get(word.encode(), known)) < known:
            words_of_row[row].append(at)
        for subword in _subwords(word, shortest, longest) if buckets else ():
            words_of_row[known + _hash(subword) % buckets].append(at)
    sums, counts = np.zeros((len(words), width), np.float32), np.zeros((len(words), 1), np.float32)
    for row in range(rows):
        vector = np.frombuffer(file.read(4 * width), "<f4", width)
        for at in words_of_row.get(row, ()):
            sums[at] += vector
            counts[at] += 1
    sums /= np.maximum(counts, 1)
    return sums


def _read_word(file: BufferedIOBase) -> bytes:
    word = b""
    while (byte := file.read(1)) != b"\0":
        if not byte:
            raise EOFError
        word += byte
    file.read(_BYTES_AFTER_WORD)
    return word


def _subwords(word: str, shortest: int, longest: int) -> Iterator[str]:
    marked = f"<{word}>"
    for size in range(max(shortest, 1), longest + 1):
        starts = range(1, len(marked) - 1) if size == 1 else range(len(marked) - size + 1)
        yield from (marked[start : start + size] for start in starts)


def _hash(subword: str) -> int:
    """32-bit FNV-1a as fastText computes it, which is over signed bytes."""
    state = 2166136261
    for byte in memoryview(subword.encode()).cast("b"):
        state = (state ^ byte) * 16777619 & 0xFFFFFFFF
    return state
