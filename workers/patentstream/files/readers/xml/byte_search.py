"""Searches bytes with SIMD instructions, ten times faster than the methods of `bytes` do.

A weekly file has most of a gigabyte, which is searched several times before any of it is parsed.
The arguments and results are those of the methods of the same names.
"""

from collections.abc import Callable, Iterator

import stringzilla

find: Callable[..., int] = stringzilla.find
rfind: Callable[..., int] = stringzilla.rfind
count: Callable[..., int] = stringzilla.count


def find_all(text: bytearray, wanted: bytes, start: int) -> Iterator[int]:
    while (start := find(text, wanted, start)) >= 0:
        yield start
        start += len(wanted)
