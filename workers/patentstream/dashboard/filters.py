"""Reads the filters in a page's query string, and turns them into an SQL condition."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from patentstream.dashboard.entries import plain_name
from patentstream.dashboard.search import read_search
from patentstream.errors import InvalidInputError
from patentstream_models.enrich.parsing import describe_faults
from patentstream_models.events.claims import ClaimType
from patentstream_models.patents.cpc import SECTION_LABELS, SUBCLASS_CHARS, as_prefix

_OR = re.compile(r"\s+or\s+", re.IGNORECASE)
_PADDING = re.compile(r"\s+(?=[\d/])|(?<=/)\s+")
_FOUND = "key IN (SELECT rowid FROM words WHERE words MATCH ?)"

Text = Annotated[str, Field(max_length=300)]
Percent = Annotated[int, Field(ge=0, le=100), BeforeValidator(lambda text: str(text).rstrip("% "))]


class Filter(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    q: Text = ""
    predicted: Text = Field("", alias="class")
    cpc: Text = ""
    company: Text = ""
    claim_type: ClaimType | None = None
    value_from: Percent | None = None
    value_to: Percent | None = None
    order: Literal["newest", "value"] = "newest"
    before: int | None = Field(None, ge=0, lt=2**63)
    """For keyset pagination: the key of the previous page's last filing. `below` is its value."""
    below: float | None = None

    @classmethod
    def of(cls, query: Mapping[str, str]) -> Self:
        try:
            chosen = cls.model_validate({k: v.strip() for k, v in query.items() if v.strip()})
        except ValidationError as error:
            if error.errors()[0]["loc"][0] in ("value_from", "value_to"):
                raise InvalidInputError("A value is a whole percent, from 0 to 100.") from None
            raise InvalidInputError(describe_faults(error)) from None
        chosen.condition()  # raises if the search or a CPC code cannot be read
        return chosen

    def query(self, **changes: object) -> str:
        """The query string for the first page of this view, with the given fields changed."""
        fields = self.model_dump(by_alias=True, exclude_defaults=True, exclude={"before", "below"})
        return urlencode({k: v for k, v in (fields | changes).items() if v is not None})

    @property
    def narrows(self) -> bool:
        return bool(self.query(order=None))

    @property
    def classes(self) -> list[str]:
        advice = (
            "A predicted class is a section, class or subclass, such as H, H04 or H04L. "
            "For a group or a Y tag, filter by the office's CPC."
        )
        codes = _prefixes(self.predicted, advice)
        if any(len(code) > SUBCLASS_CHARS or code[0] not in SECTION_LABELS for code in codes):
            raise InvalidInputError(advice)
        return codes

    def condition(self) -> tuple[str, list[Any]]:
        parts = list(self._conditions())
        sql = " AND ".join(f"({part})" for part, _ in parts) or "1"
        return sql, [value for _, values in parts for value in values]

    def _conditions(self) -> Iterator[tuple[str, list[Any]]]:
        if search := read_search(self.q):
            yield f"NOT {_FOUND}" if search.is_negated else _FOUND, [search.query]
        if classes := self.classes:
            yield _any_of("subclass GLOB ?", [f"{code}*" for code in classes])
        if starts := _prefixes(self.cpc, "A CPC code looks like H04L, Y02 or H04L47/10."):
            yield _any_of("instr(cpc, ?)", [f" {each}" for each in starts])
        if names := _names(self.company):
            yield _any_of("instr(companies, ?)", names)
        if self.claim_type:
            yield "instr(claim_types, ?)", [f" {self.claim_type} "]
        # Pages show whole percents, and a filing shown as 70% belongs to "from 70".
        if self.value_from is not None:
            yield "value >= ?", [(self.value_from - 0.5) / 100]
        if self.value_to is not None:
            yield "value < ?", [(self.value_to + 0.5) / 100]


def _any_of(test: str, values: list[str]) -> tuple[str, list[Any]]:
    return " OR ".join([test] * len(values)), values


def _prefixes(typed: str, advice: str) -> list[str]:
    """Splits typed text into CPC prefixes. H04L 47/10 and H04L0047/10 are one code each."""
    joined = _PADDING.sub("", _OR.sub(",", typed).upper())
    codes = re.findall(r"[^\s,;*]+", re.sub(r"(?<=\d[A-Z])0+", "", joined))
    prefixes = list(filter(None, map(as_prefix, codes)))
    if len(prefixes) < len(codes):
        raise InvalidInputError(advice)
    return prefixes


def _names(typed: str) -> list[str]:
    """The texts to find in `Entry.companies`. A comma does not separate: names can have one."""
    return [
        f" {name}" if written.rstrip().endswith("*") else f" {name} "
        for written in _OR.sub(";", typed).split(";")
        if (name := plain_name(written))
    ]
