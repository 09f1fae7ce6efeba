"""The grant-time model's part of the event."""

from datetime import date

from patentstream_models.enrichment.output import Output


class GrantTime(Output):
    """Days from `filing_date`, if the application is granted at all."""

    p10_days: int
    median_days: int
    p90_days: int
    expected_date: date
