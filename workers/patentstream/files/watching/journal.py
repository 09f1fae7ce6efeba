"""Records what has been sent, in a way that survives a crash at any moment."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from patentstream.files.watching.fingerprints import NO_MENTION, FileDigest, Mentions, pack, unpack


class FileState(NamedTuple):
    name: str
    """Relative to the watched folder, so that the folder can be mounted elsewhere."""
    size: int
    modified_ns: int
    changed_ns: int
    """The ctime. A copy can keep its original's modification time, but not this."""

    @classmethod
    def of(cls, name: str, found: os.stat_result) -> FileState:
        return cls(name, found.st_size, found.st_mtime_ns, found.st_ctime_ns)

    def looks_like(self, other: FileState) -> bool:
        """A move or a change of permissions leaves the size and the modification time."""
        return (self.size, self.modified_ns) == (other.size, other.modified_ns)


@dataclass(frozen=True, eq=False, repr=False)
class FileVersion:
    """One content of a file."""

    state: FileState
    inode: int
    digest: str
    """It is empty if the file changed while it was read."""
    base: FileVersion | None
    """The content that this one was made from."""
    changes: str
    """The packed mentions that differ from the base's, so a growing file lists no filing twice."""
    is_sent: bool
    """If not, sending it was begun, and Kafka may have any of its changes."""
    number: int

    def lineage(self) -> Iterator[FileVersion]:
        version: FileVersion | None = self
        while version:
            yield version
            version = version.base

    def mentions(self) -> Mentions:
        mentions: Mentions = {}
        for version in reversed(list(self.lineage())):
            mentions |= unpack(version.changes)
        return {key: each for key, each in mentions.items() if each != NO_MENTION}


class Journal:
    """An append-only file of JSON Lines, which each topic has its own entries in.

    An entry is an object. It holds a version, or says that a file has an earlier entry's version.
    Earlier releases wrote an array of the topic and the state of a file, with no word on content.
    """

    def __init__(self, path: Path, topic: str) -> None:
        self.path = path
        self._topic = topic
        self._versions: dict[int, FileVersion] = {}
        self._by_digest: dict[str, FileVersion] = {}
        self._by_name: dict[str, tuple[FileState, FileVersion]] = {}
        self._digests_by_name: defaultdict[str, set[str]] = defaultdict(set)
        self._times_by_digest: defaultdict[str, set[int]] = defaultdict(set)
        self._without_content: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
        self._next_number = 0
        with path.open("a+b") as lines:  # fails now if it cannot be written
            lines.seek(0)
            for line in lines:
                # A line that a crash has cut is left out, and its file is sent again.
                with suppress(ValueError, TypeError, KeyError):
                    self._load(json.loads(line))

    def __contains__(self, state: FileState) -> bool:
        seen, version = self._by_name.get(state.name, (None, None))
        return seen == state and version is not None and version.is_sent

    def version_like(self, state: FileState) -> FileVersion | None:
        """The version sent under this name, if the file's size and time are still the same."""
        seen, version = self._by_name.get(state.name, (None, None))
        return version if seen and seen.looks_like(state) and version and version.is_sent else None

    def version_at(self, name: str) -> FileVersion | None:
        return self._by_name[name][1] if name in self._by_name else None

    def sizes(self) -> set[int]:
        return {version.state.size for version in self._by_digest.values()}

    def listed_without_content(self, state: FileState) -> set[str]:
        """The files of this size and modification time that an earlier release has sent."""
        return self._without_content.get((state.size, state.modified_ns), set())

    def sent_before(self, state: FileState, digest: str) -> FileVersion | None:
        """The version that makes this file old content, unless the file was edited back to it.

        A file that is moved or restored keeps its modification time, and an edit sets a new one.
        """
        known, current = self._by_digest.get(digest), self.version_at(state.name)
        was_here = current is not None and digest in self._earlier_digests(state.name, current)
        if current and was_here and not current.is_sent:
            return None
        if current and current.digest == digest:
            return current
        if not known or not known.is_sent:
            return None
        is_restored = state.modified_ns in self._times_by_digest[digest]
        return None if was_here and not is_restored else known

    def made_from(self, state: FileState, inode: int, digest: FileDigest) -> FileVersion | None:
        """The content that the file had before, under this name or, if it only grew, another."""
        current = self.version_at(state.name)
        start = next(filter(None, map(self._by_digest.get, digest.starts)), None)
        if not current or not start:
            return current or start
        is_renamed = start.inode == inode != current.inode
        is_own = start.digest in self._earlier_digests(state.name, current)
        return start if is_renamed and not is_own else current

    def add_version(
        self,
        state: FileState,
        inode: int,
        digest: str,
        base: FileVersion | None,
        changes: Mentions,
        *,
        is_sent: bool,
        listed_as: str | None = None,
    ) -> FileVersion:
        """`listed_as` is the file's name in an entry of an earlier release, which this replaces."""
        number = self._next_number
        self._append(
            {
                "file": state,
                "version": number,
                "inode": inode,
                "digest": digest,
                "base": base.number if base else None,
                "sent": is_sent,
                "listed_as": listed_as,
                "changes": pack(changes),
            }
        )
        return self._versions[number]

    def add_copy(self, state: FileState, version: FileVersion) -> None:
        self._append({"file": state, "version": version.number})

    def _earlier_digests(self, name: str, current: FileVersion) -> set[str]:
        return self._digests_by_name[name] | {version.digest for version in current.lineage()}

    def _append(self, entry: dict[str, object]) -> None:
        line = json.dumps({"topic": self._topic, **entry})
        with self.path.open("a", encoding="ascii") as lines:
            # The line break comes first, to end a line that a crash has cut.
            lines.write("\n" + line)
            lines.flush()
            os.fsync(lines.fileno())
        self._load(json.loads(line))

    def _load(self, entry: Any) -> None:
        if isinstance(entry, list):
            topic, name, size, modified_ns, _ = entry
            if topic == self._topic:
                self._without_content[size, modified_ns].add(name)
            return
        if entry["topic"] != self._topic:
            return
        state, number = FileState(*entry["file"]), entry["version"]
        self._next_number = max(self._next_number, number + 1)
        if "digest" in entry:
            base = None if entry["base"] is None else self._versions[entry["base"]]
            self._versions[number] = FileVersion(
                state,
                entry["inode"],
                entry["digest"],
                base,
                entry["changes"],
                entry["sent"],
                number,
            )
            self.listed_without_content(state).discard(entry["listed_as"])
            if entry["digest"]:
                self._by_digest[entry["digest"]] = self._versions[number]
        version = self._versions[number]
        self._by_name[state.name] = state, version
        self._digests_by_name[state.name].add(version.digest)
        self._times_by_digest[version.digest].add(state.modified_ns)
