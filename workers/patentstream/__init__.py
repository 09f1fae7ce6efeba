"""Enriches patent filings with their class, value, claim types and grant time."""

from patentstream.api import enrich, read
from patentstream.pipeline import Rejection
from patentstream_models.enrichment import EnrichedFiling
from patentstream_models.filing import Filing

__all__ = ["EnrichedFiling", "Filing", "Rejection", "enrich", "read"]
