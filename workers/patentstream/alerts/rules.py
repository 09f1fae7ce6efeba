"""The rules file: what it may hold, and what counts as a mistake."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    model_validator,
)
from pydantic_core import core_schema

from patentstream.alerts.companies import Company, read_company
from patentstream.alerts.cpc_codes import read_code
from patentstream.alerts.yaml_file import KeyPath, YamlFile
from patentstream_models.events.claims import ClaimType
from patentstream_models.events.filing import Day
from patentstream_models.text.phrases import Phrase, read_phrase

_PERIOD = re.compile(r"([1-9]\d{0,6}) ?([smhdw])")
_PERIOD_NAMES = {"hourly": "1h", "daily": "1d", "weekly": "1w"}
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_MAX_PERIOD = timedelta(days=31)


def _read_period(text: str) -> timedelta:
    match = _PERIOD.fullmatch(_PERIOD_NAMES.get(text.lower(), text))
    period = match and timedelta(seconds=int(match[1]) * _SECONDS[match[2]])
    if not period or period > _MAX_PERIOD:
        raise ValueError("should be hourly, daily, weekly, or like 15m, 6h or 3d, up to 31d")
    return period


def _read_by(read: Callable[[str], object]) -> GetPydanticSchema:
    text = core_schema.str_schema(strip_whitespace=True)
    return GetPydanticSchema(lambda *_: core_schema.no_info_after_validator_function(read, text))


def _matching(pattern: str, message: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(message)
        return text

    return AfterValidator(check)


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


type OneOrMore[T] = Annotated[
    list[T], Field(min_length=1), BeforeValidator(lambda v: v if isinstance(v, list) else [v])
]
Fraction = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Phrases = OneOrMore[Annotated[Phrase, _read_by(read_phrase)]]
RuleName = Annotated[
    str,
    AfterValidator(lambda name: " ".join(name.split())),
    _matching(r"[^\x00-\x1f]{1,100}", "should be 1 to 100 characters"),
]
WebhookName = Annotated[
    str, _matching(r"[A-Za-z0-9_.-]{1,30}", "should be a webhook's name, such as legal-team")
]
Variable = Annotated[
    str,
    _matching(r"[A-Z_][A-Z0-9_]*", "should name an environment variable, such as TEAM_HOOK_URL"),
]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("is empty")
        return self


class WordLists(_Part):
    any: Phrases = []
    all: Phrases = []
    none: Phrases = []

    @model_validator(mode="before")
    @classmethod
    def _a_list_means_any(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"any": given}


class ValueRange(_Part):
    min: Fraction = 0
    max: Fraction = 1
    min_low: Fraction = 0
    max_width: Fraction = 1
    max_epistemic: Fraction = 1


class GrantRange(_Part):
    start: Day | None = Field(None, alias="from")
    to: Day | None = None
    within_days: int | None = Field(None, ge=0, le=36_500)


class Rule(_Part):
    name: RuleName
    codes: OneOrMore[Annotated[str, AfterValidator(read_code)]] = Field([], alias="class")
    class_probability: Annotated[Fraction, Field(gt=0)] = 0.5
    company: OneOrMore[Annotated[Company, _read_by(read_company)]] = []
    words: WordLists | None = None
    claim_type: OneOrMore[Annotated[ClaimType, BeforeValidator(_lower)]] = []
    value: ValueRange | None = None
    expected_grant: GrantRange | None = None
    webhook: OneOrMore[WebhookName] = []
    digest: Annotated[timedelta, _read_by(_read_period)] | None = None


class WebhookSpec(_Part):
    format: Annotated[Literal["json", "slack"], BeforeValidator(_lower)] = "json"
    url_env: Variable
    secret_env: Variable | None = None


class Rules(_Part):
    rules: list[Rule] = Field(min_length=1)
    webhooks: dict[WebhookName, WebhookSpec] = {}


def load_rules(path: Path) -> Rules:
    file = YamlFile(path)
    rules = file.read_as(Rules)
    file.report(_contradictions(rules))
    return rules


def _contradictions(rules: Rules) -> Iterator[tuple[KeyPath, str]]:
    names = set()
    for number, rule in enumerate(rules.rules):
        if rule.name.casefold() in names:
            yield ("rules", number, "name"), "an earlier rule has this name"
        names.add(rule.name.casefold())
        for key_path, message in _rule_contradictions(rule, rules):
            yield ("rules", number, *key_path), message
    for name, spec in rules.webhooks.items():
        if spec.format == "json" and not spec.secret_env:
            yield ("webhooks", name), "needs `secret_env` to sign with, or `format: slack`"
        if spec.format == "slack" and spec.secret_env:
            yield ("webhooks", name, "secret_env"), "Slack's format is not signed"


def _rule_contradictions(rule: Rule, rules: Rules) -> Iterator[tuple[KeyPath, str]]:
    value, grant = rule.value, rule.expected_grant
    if not (rule.codes or rule.company or rule.words or rule.claim_type or value or grant):
        yield (), "the rule has no condition, and would match every filing"
    if "class_probability" in rule.model_fields_set and not rule.codes:
        yield ("class_probability",), "`class_probability` needs `class`"
    if value and max(value.min, value.min_low) > value.max:
        yield ("value", "max"), "`max` is below the minimum, so nothing can match"
    if grant and grant.start and grant.to and grant.start > grant.to:
        yield ("expected_grant", "to"), "`to` is before `from`, so nothing can match"
    for number, name in enumerate(rule.webhook):
        if name not in rules.webhooks:
            yield ("webhook", number), "`webhooks` has none of this name"
