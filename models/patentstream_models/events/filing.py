"""The input event. An absent, null or blank field is unknown, never zero."""

import math
import re
from datetime import date
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from patentstream_models import limits
from patentstream_models.events.spellings import is_blank
from patentstream_models.patents.claims.numbering import live_positions
from patentstream_models.patents.claims.splitting import split_claims
from patentstream_models.patents.document_number import parse_document_number

_MAX_DATE_CHARS = 100
_US_NAMES = ("USPTO", "USA", "U.S.", "U.S.A.", "UNITED STATES", "UNITED STATES OF AMERICA")
_OFFICE_NAMES = dict.fromkeys(_US_NAMES, "US") | {"EPO": "EP", "WIPO": "WO"}
# XML Schema lets a date without a time have a time zone.
_ZONE = re.compile(r"(?<=-\d\d)(?:Z|[-+]\d\d:\d\d)$")


def read_day(value: object) -> date:
    """Stricter than pydantic, which would take 20210701 for seconds since 1970."""
    return _day_of(str(value)[:_MAX_DATE_CHARS])


@lru_cache(maxsize=8_192)  # a week's filings have a few thousand different dates
def _day_of(text: str) -> date:
    try:
        day = date.fromisoformat(_ZONE.sub("", text.strip().replace(" ", "T").partition("T")[0]))
    except ValueError:
        raise ValueError("should be an ISO 8601 date, such as 2021-07-01") from None
    if not 1790 <= day.year < 2200:
        raise ValueError("should lie between the years 1790 and 2199")
    return day


@lru_cache(maxsize=256)
def read_office(code: str) -> str:
    """A placeholder must not pass for a foreign office, for which two models give no answer."""
    if is_blank(code) or code == "UNKNOWN" or not code[0].isalpha():
        raise ValueError("should name a patent office")
    return _OFFICE_NAMES.get(code, code)


def _without_padding(symbols: list[str]) -> list[str]:
    is_padded = (joined := "".join(symbols)).split() != [joined]
    return ["".join(each.split()) for each in symbols] if is_padded else symbols


def _nested_deeper_than(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_nested_deeper_than(child, depth - 1) for child in children)


Day = Annotated[date, BeforeValidator(read_day)]
Count = Annotated[int, Field(ge=0, le=limits.MAX_COUNT)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.MAX_NAME_CHARS)]
Code = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, max_length=40)]
Codes = Annotated[list[Code], Field(max_length=limits.MAX_LIST_ITEMS)]
Symbols = Annotated[Codes, AfterValidator(_without_padding)]
ClaimText = Annotated[str, Field(max_length=limits.MAX_CLAIM_CHARS)]
ClaimTexts = Annotated[list[ClaimText], Field(max_length=limits.MAX_CLAIMS)]


class _Input(BaseModel):
    # Filings can be confidential, and error messages reach logs.
    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            raise ValueError("a filing should be a JSON object")
        known: dict[str, Any] = {}
        for name, value in fields.items():
            if isinstance(value, str):
                if value and not value.isspace():
                    known[name] = value
            elif isinstance(value, float):
                # A data frame turns a column of whole numbers into floats once it has a gap.
                if math.isfinite(value):
                    known[name] = int(value) if value.is_integer() else value
            elif value is not None:
                # pydantic would count `true` as 1. As a text, it is refused.
                is_flag_for_count = type(value) is bool and name in COUNT_FIELDS
                known[name] = str(value) if is_flag_for_count else value
        return known


class FilingText(_Input):
    """All that the classifier and the claim model may read."""

    title: str | None = Field(None, max_length=limits.MAX_TITLE_CHARS)
    abstract: str | None = Field(None, max_length=limits.MAX_ABSTRACT_CHARS)
    claims: ClaimTexts | None = None

    @field_validator("claims", mode="before", json_schema_input_type=ClaimTexts | str | None)
    @classmethod
    def _split_one_text(cls, claims: object) -> object:
        if not isinstance(claims, str):
            return claims
        if is_blank(claims.strip()):
            raise ValueError("should be the text of claims")
        return split_claims(claims)


class FilingFacts(_Input):
    """The bibliographic fields, which the value and grant-time models may read beside the text."""

    office: Code | None = None
    kind: Code | None = None
    num_claims: Count | None = None
    filing_date: Day | None = None
    priority_date: Day | None = None
    national_stage_date: Day | None = None
    parent_types: Codes | None = None
    foreign_priority: bool | None = None
    prioritized: bool | None = None
    num_inventors: Count | None = None
    num_applicants: Count | None = None
    first_inventor_country: Code | None = None

    publication_date: Day | None = None
    cpc: Symbols | None = None
    ipc: Symbols | None = None
    num_cpc_codes: Count | None = None

    num_backward_citations: Count | None = None
    num_npl_citations: Count | None = None
    num_forward_citations: Count | None = None
    family_size: Count | None = None
    family_countries: Count | Codes | None = None

    application_number: Name | None = None
    applicants: list[Name] | None = Field(None, max_length=limits.MAX_LIST_ITEMS)
    assignee: Name | None = None

    @field_validator("office")
    @classmethod
    def _code_for_name(cls, office: str | None) -> str | None:
        return office and read_office(office)


def why_not_us_utility(facts: FilingFacts) -> str | None:
    """Why a model learned from US utility patents does not apply, if it does not."""
    return why_not_us_utility_of(facts.office, facts.kind)


def why_not_us_utility_of(office: str | None, kind: str | None) -> str | None:
    if office not in (None, "US"):
        return f"learned from US patents, and the office is {office}"
    if kind and kind[0] in "SP":
        return "learned from utility patents, and this is a design or a plant"
    return None


OPTIONAL_FIELDS = (*FilingText.model_fields, *FilingFacts.model_fields, "metadata")
COUNT_FIELDS = frozenset(name for name in OPTIONAL_FIELDS if name.startswith(("num_", "family_")))


class _FilingId(_Input):
    id: Name


class Filing(FilingFacts, FilingText, _FilingId):
    """A patent application or patent. Only `id` is required; unknown fields are ignored."""

    metadata: dict[str, Any] | None = None
    unreadable: list[str] | None = Field(
        None,
        max_length=limits.MAX_LIST_ITEMS,
        description="Fields whose values could not be read in full. Each gives a warning",
    )

    @field_validator("unreadable")
    @classmethod
    def _known_fields_once(cls, names: list[str] | None) -> list[str] | None:
        return [name for name in OPTIONAL_FIELDS if name in (names or ())] or None

    @field_validator("metadata")
    @classmethod
    def _limit_nesting(cls, metadata: dict[str, Any] | None) -> dict[str, Any] | None:
        if _nested_deeper_than(metadata, limits.MAX_METADATA_DEPTH):
            raise ValueError(f"is nested deeper than {limits.MAX_METADATA_DEPTH} levels")
        return metadata

    @model_validator(mode="after")
    def _fill_in_what_follows(self) -> Self:
        number = parse_document_number(self.id)
        # pydantic's own assignment would take as long as validating several fields.
        vars(self).update(office=self.office or number.office, kind=self.kind or number.kind)
        self.model_fields_set.update(("office", "kind"))
        if self.num_claims is None and self.claims:
            self.num_claims = len(list(live_positions(self.claims)))
        return self

    def to_json(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


def id_in_key(key: bytes | None) -> str | None:
    """A Kafka key, spelt as a filing's id would be. None if it could not be an id."""
    try:
        return Filing(id=(key or b"").decode()).id or None
    except ValueError:
        return None


class Outcome(BaseModel):
    """What happened to a filing later. Labels for training, never a model's input."""

    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)

    grant_date: Day | None = None
    renewed_8y: bool | None = None
    claim_refs: Annotated[list[Annotated[list[int], FailFast()]], FailFast()] | None = None


class TrainingRow(Filing):
    outcome: Outcome | None = None
