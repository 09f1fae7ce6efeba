"""Finds the files of a folder that are complete and not yet sent. Knows nothing of Kafka."""

from patentstream.files.watching.folder import WatchedFolder
from patentstream.files.watching.journal import Journal

__all__ = ["Journal", "WatchedFolder"]
