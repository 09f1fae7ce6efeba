"""Passes on the few lines of a child's log that its user should see."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

from patentstream_models.serving import NOTICE_MARK, process

Say = Callable[[str], None]

# Triton starts each line with the letter of its level, and may put the message in quotes.
_OF_TRITON = "^[{levels}].*?" + NOTICE_MARK + '(.*?)"?$'
_OF_WORKER = f'"logger": "{re.escape(process.log.name)}", "message": "(.*?)"'


class Notices:
    def __init__(self, log: Path, pattern: str, say: Say | None, start: int = 0) -> None:
        self._log = log
        self._pattern = re.compile(pattern, re.MULTILINE)
        self._say = say
        self._position = start
        self._last = ""

    @classmethod
    def warnings_of_triton(cls, log: Path, say: Say | None) -> Self:
        """For a start. The log may hold an earlier run, which is skipped."""
        start = log.stat().st_size if log.exists() else 0
        return cls(log, _OF_TRITON.format(levels="W"), say, start)

    @classmethod
    def news_of_triton(cls, log: Path, say: Say) -> Self:
        """The versions that it serves and refuses."""
        return cls(log, _OF_TRITON.format(levels="IE"), say)

    @classmethod
    def warnings_of_models_in_worker(cls, log: Path, say: Say | None) -> Self:
        return cls(log, _OF_WORKER, say)

    def pass_on(self) -> None:
        """Says what has been logged since the last call. Several processes may log the same."""
        if not self._say:
            return
        with self._log.open("rb") as file:
            file.seek(self._position)
            whole_lines = b"".join(file.read().rpartition(b"\n")[:2])
        self._position += len(whole_lines)
        for notice in self._pattern.findall(whole_lines.decode(errors="replace")):
            if notice != self._last:
                self._say(notice)
            self._last = notice
