"""Picks the records of a file that its earlier content did not have.

Sending the others again would undo the corrections that later files have made to them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from patentstream.files.readers import Found, Note
from patentstream.files.watching.failed import record_of
from patentstream.files.watching.fingerprints import NO_MENTION, Mentions, key_of, mention
from patentstream_models.events.filing import Filing

# Each failed record is kept as a file. Past this many, a copy of the whole file is kept.
MAX_RECORDS_KEPT = 1_000

Items = Iterable[Found[Filing] | Note]


def mentions_in(items: Items) -> Mentions:
    mentions: Mentions = {}
    for item in items:
        if isinstance(item, Found):
            _mention_filing(mentions, item.filing)
    return mentions


class News:
    """`before` is what the earlier content had, and `expected` what the present one has.

    If `expected` is empty, every record is news, and the file is read only once.
    """

    def __init__(self, before: Mentions, expected: Mentions) -> None:
        self.count = 0
        self.left_out = 0
        self.notes: list[Note] = []
        self._before = before
        self._expected = expected
        self._unchanged = {key for key in expected if not expected[key].adds_to(before.get(key))}
        self.edited = (expected.keys() & before.keys()) - self._unchanged
        self._after = {key: expected[key] for key in self._unchanged}
        self._failures = 0

    def among(self, items: Items) -> Iterator[tuple[str, Filing]]:
        seen: Mentions = {}
        for item in items:
            if isinstance(item, Note):
                self._note(item)
                continue
            key = _mention_filing(seen, item.filing)
            is_superseded = seen[key].times < self._expected.get(key, NO_MENTION).times
            if key in self._unchanged or is_superseded:
                self.left_out += 1
                self._drop_warnings(item.place)
            else:
                self.count += 1
                self._after[key] = seen[key]
                yield item.place, item.filing

    def changes(self) -> Mentions:
        """An id that seems to have left a damaged file may only be unreadable, and is kept."""
        left = () if self._failures else self._before.keys() - self._after.keys()
        return dict.fromkeys(left, NO_MENTION) | {
            key: each
            for key, each in self._after.items()
            if key in self.edited or each != self._before.get(key)
        }

    def _note(self, note: Note) -> None:
        if note.kind == "failed":
            self._failures += 1
            record = record_of(note)
            # A bad line of a growing file is reported once.
            if record or not note.breaks_off:
                key = key_of(b"failed\0" + (record or str(note).encode(errors="replace")))
                mention(self._after, key, b"")
                if key in self._before:
                    return
            if self._failures > MAX_RECORDS_KEPT:
                note = replace(note, record=None)
        self.notes.append(note)

    def _drop_warnings(self, place: str) -> None:
        while self.notes and (self.notes[-1].kind, self.notes[-1].place) == ("warning", place):
            self.notes.pop()


def _mention_filing(mentions: Mentions, filing: Filing) -> bytes:
    key = key_of(b"id\0" + filing.id.encode())
    mention(mentions, key, filing.to_json())
    return key
