"""The grant-time model's part of the event."""

from datetime import date

from pydantic import Field

from patentstream_models.events.base import EventPart


class Chance(EventPart):
    years: int
    probability: float


class Driver(EventPart):
    name: str
    effect_days: int = Field(description="The median with the driver, less that without it")


class GrantTime(EventPart):
    """Days from `filing_date`, if the application is granted at all."""

    p10_days: int
    median_days: int
    p90_days: int
    expected_date: date = Field(description="`filing_date` plus `median_days`")
    granted_within: list[Chance] = Field(
        default_factory=list, description="The chance of a grant within 1 to 5 years of filing"
    )
    drivers: list[Driver] = Field(default_factory=list, description="Strongest first")
    pending_on: date | None = Field(
        default=None, description="The estimate assumes that there was no grant by this day"
    )
