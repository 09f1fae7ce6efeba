"""Passes on the few lines of a child's log that its user should see."""

import re
from collections.abc import Callable
from pathlib import Path

from patentstream_models.serving import USER_LOG_PREFIX, process

Say = Callable[[str], None]

# Triton starts each line with the letter of its level, and may put the message in quotes.
_OF_TRITON = "^[{levels}].*?" + USER_LOG_PREFIX + '(.*?)"?$'
TRITON_WARNINGS = _OF_TRITON.format(levels="W")
TRITON_ROLLOUTS = _OF_TRITON.format(levels="IE")
"""The model versions that Triton serves and refuses."""
MODEL_WARNINGS_IN_WORKER = f'"logger": "{re.escape(process.log.name)}", "message": "(.*?)"'


class LogRelay:
    def __init__(self, log: Path, pattern: str, say: Say | None, start: int = 0) -> None:
        self._log = log
        self._pattern = re.compile(pattern, re.MULTILINE)
        self._say = say
        self._position = start
        self._last = ""

    def pass_on(self) -> None:
        """Says what is new in the log, and only once where several processes log the same line."""
        if not self._say:
            return
        with self._log.open("rb") as file:
            file.seek(self._position)
            whole_lines = b"".join(file.read().rpartition(b"\n")[:2])
        self._position += len(whole_lines)
        for line in self._pattern.findall(whole_lines.decode(errors="replace")):
            if line != self._last:
                self._say(line)
            self._last = line
