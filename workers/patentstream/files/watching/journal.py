"""Records which files have been sent, in a way that survives a crash at any moment."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class FileState(NamedTuple):
    name: str
    """Relative to the watched folder, so that the folder can be mounted elsewhere."""
    size: int
    modified_ns: int
    changed_ns: int
    """The ctime. A copy can keep its original's modification time, but not this."""


class Journal:
    """An append-only file of JSON Lines. A file is sent to each topic once."""

    def __init__(self, path: Path, topic: str) -> None:
        self.path = path
        self._topic = topic
        self._sent: set[FileState] = set()
        with path.open("a+b") as lines:  # fails now if it cannot be written
            lines.seek(0)
            for line in lines:
                with suppress(ValueError, TypeError):  # cut by a crash: its file is sent again
                    sent_to, *state = json.loads(line)
                    if sent_to == topic:
                        self._sent.add(FileState(*state))

    def __contains__(self, state: FileState) -> bool:
        return state in self._sent

    def add(self, state: FileState) -> None:
        with self.path.open("a", encoding="ascii") as lines:
            # The line break comes first, to end a line that a crash has cut.
            lines.write("\n" + json.dumps([self._topic, *state]))
            lines.flush()
            os.fsync(lines.fileno())
        self._sent.add(state)
