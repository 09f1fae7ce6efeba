"""Sends what is new in a folder, once and in order. Knows nothing of Kafka.

`folder` decides which file is next, and `sender` which of its filings are new, by what the
`journal` remembers. `failed` keeps what could not be sent.
"""

from patentstream.files.watching.failed import FailedRecords
from patentstream.files.watching.folder import WatchedFolder
from patentstream.files.watching.journal import Journal
from patentstream.files.watching.sender import FileSender, Sent

__all__ = ["FailedRecords", "FileSender", "Journal", "Sent", "WatchedFolder"]
