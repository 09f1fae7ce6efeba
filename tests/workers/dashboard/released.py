"""A history that the first release's dashboard wrote from Apache Kafka, with fictional filings."""

import gzip

from tests.support import REPOSITORY

FOLDER = "patentstream/dashboard-5d9a6c27b326"
"""What that release named the folder for `BROKERS` and the default topic."""
BROKERS = "127.0.0.1:43469"
INSTANCE = "patents.enriched:e327908c-42a8-48ad-888b-0356912e82b6"
IDS = {"FICTIONAL-01", "FICTIONAL-07", "FICTIONAL-18", "FICTIONAL-19"}


def released_history(folder):
    """It has read two records of partitions 0 and 1, and none of partition 2."""
    packed = (REPOSITORY / "tests/released/dashboard-history-1.sqlite.gz").read_bytes()
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / "history-1.sqlite").write_bytes(gzip.decompress(packed))
    return path
