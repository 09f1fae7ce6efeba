"""Logs on standard error: lines for a person on a terminal, JSON for anything else."""

import json
import logging
import re
import sys
from datetime import UTC, datetime

from patentstream_models.errors import without_message

_REPEAT_SECONDS = 10
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message"}
# The Kafka clients quote the bytes that they cannot decode, which can be a filing.
_QUOTED_BYTES = re.compile(r"\bb['\"].*", re.DOTALL)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {k: v for k, v in vars(record).items() if k not in _STANDARD_FIELDS}
        if record.exc_info and record.exc_info[1]:
            fields["exception"] = without_message(record.exc_info[1])
            if isinstance(record.args, tuple):  # Faust also puts the exception into its message
                hidden = (
                    type(a).__name__ if isinstance(a, BaseException) else a for a in record.args
                )
                record.args = tuple(hidden)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), _QUOTED_BYTES.sub("<bytes>", record.getMessage())
        if not self._as_json:
            return " ".join([time, level, message, *(f"{k}={v!r}" for k, v in fields.items())])
        head = {"time": time, "level": level, "logger": record.name, "message": message}
        return json.dumps(head | fields, default=str)


class _Throttle(logging.Filter):
    """While a broker is down, its clients repeat the same few lines a hundred times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._last_logged: dict[tuple[object, ...], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("patentstream"):
            return True
        place: tuple[object, ...] = record.pathname, record.lineno
        if record.name == "librdkafka" and isinstance(record.args, tuple):
            place = record.args[:1]  # its facility name, as all its logs share one source line
        if record.created - self._last_logged.get(place, 0) < _REPEAT_SECONDS:
            return False
        self._last_logged[place] = record.created
        return True


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=not sys.stderr.isatty()))
    handler.addFilter(_Throttle())
    # Faust and the Kafka clients print whole records and credentials at their lower levels.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("patentstream").setLevel(level.upper())
    logging.getLogger("kafka.producer").setLevel(logging.ERROR)  # each refusal is reported anyway
    # On a busy machine it warns of "blocking the event loop" whenever its thread had to wait.
    logging.getLogger("kafka.net.selector").setLevel(logging.ERROR)
    logging.captureWarnings(True)
