"""The grant-time model's inputs from a batch of filings: dates, classes and words."""

from typing import NamedTuple

import numpy as np

from patentstream_models.columns.types import Days, Doubles
from patentstream_models.features.classes import Classes
from patentstream_models.features.table import Table
from patentstream_models.features.terms import Description

CLASS = "class"


class Dates(NamedTuple):
    """The dates from which pendency counts. NaT stands for an unknown one."""

    filed: Days
    national_stage: Days
    entered: Days
    """When the office received the case. For a PCT case, that is its national-stage date."""

    @classmethod
    def of(cls, table: Table) -> Dates:
        filed, national_stage = table.days("filing_date"), table.days("national_stage_date")
        return cls(filed, national_stage, np.where(national_stage > filed, national_stage, filed))


def days_between(earlier: Days, later: Days) -> Doubles:
    """NaN where either is unknown."""
    days: Doubles = (later - earlier) / np.timedelta64(1, "D")
    return days


def technology_of(table: Table, classes: Classes) -> Description:
    return Description(len(table), table.summary_words, {CLASS: classes.terms})
