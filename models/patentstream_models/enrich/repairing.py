"""Repairs the optional fields of a filing that did not validate.

What has one plain meaning is read as it would be in a table's cell, and the rest is left out. A
value past a limit is handed on as it is, so that the filing is still rejected.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from patentstream_models import limits
from patentstream_models.events import spellings
from patentstream_models.events.date_spellings import plain_date
from patentstream_models.events.filing import (
    COUNT_FIELDS,
    OPTIONAL_FIELDS,
    Code,
    Count,
    Outcome,
    read_office,
)
from patentstream_models.patents.cpc import first_main_symbol

REPLACEMENT = "\N{REPLACEMENT CHARACTER}"

_valid_code = TypeAdapter[str](Code).validate_python
_valid_count = TypeAdapter[int](Count).validate_python


class _Partly(NamedTuple):
    """What is left of a value of which a part could not be read."""

    value: Any


def repair(fields: dict[str, Any], faulty: Collection[str]) -> tuple[dict[str, Any], list[str]]:
    """Returns new fields, and the names of those that could not be read in full."""
    repaired, unreadable = dict(fields), []
    for name in faulty:
        if name not in _READERS or name not in fields:
            continue
        try:
            value = _READERS[name](repaired.pop(name))
        except ValueError:
            value = _Partly(None)
        if isinstance(value, _Partly):
            unreadable.append(name)
            value = value.value
        repaired[name] = value
    if type(repaired.get("claims")) is int:  # as in a table's column "Claims"
        count = repaired.pop("claims")
        if repaired.get("num_claims") is None:
            repaired["num_claims"] = count
    return repaired, unreadable


def _text(value: Any) -> str:
    """A text or a number, even as the only item of a list."""
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in (str, int, float):
        raise ValueError
    return str(value)


def _cell(value: Any) -> str:
    if spellings.is_blank(text := _text(value).strip()):
        raise ValueError
    return text


def _count(value: Any) -> int:
    return _valid_count(spellings.count(_cell(value)))


def _code(value: Any) -> str:
    if REPLACEMENT in (text := _cell(value)):
        raise ValueError
    return _valid_code(text)


def _list(value: Any, split: Callable[[str], list[str]], read: Callable[[Any], str]) -> Any:
    """`split` divides one text into items, and `read` checks an item."""
    if isinstance(value, str):
        value = split(_cell(value))
    if not isinstance(value, list):
        raise ValueError
    if len(value) > limits.MAX_LIST_ITEMS:
        return value
    items = []
    for item in value:
        with suppress(ValueError):
            items.append(read(item))
    if len(items) == len(value):
        return items
    # An empty list would say that there are none.
    return _Partly(items or None)


def _symbols(value: Any) -> Any:
    """If a bad item stands before the main code, it may have been the main code itself."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        [value] = value
    found = _list(value, spellings.symbols, _symbol)
    if isinstance(found, _Partly):
        for item in value:
            if first_main_symbol([_symbol(item)]):  # a bad item raises
                break
    return found


def _symbol(value: Any) -> str:
    return _code("".join(_text(value).split()))


def _countries(value: Any) -> Any:
    if not isinstance(value, list):
        value = spellings.countries(_cell(value))
    return _count(value) if isinstance(value, int) else _list(value, spellings.codes, _code)


def _claims(value: Any) -> Any:
    if isinstance(value, str):
        return _cell(value)
    if not isinstance(value, list):
        return _count(value)
    if len(value) > limits.MAX_CLAIMS:
        return value
    # The stand-in is no live claim, but it keeps the index and the number of those after it.
    claims, unread = [], 0
    for claim in value:
        try:
            claims.append(_text(claim))
        except ValueError:
            claims.append(REPLACEMENT)
            unread += 1
    return _Partly(claims if unread < len(claims) else None) if unread else claims


def _metadata(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else spellings.json_object(_cell(value))


def _outcome(value: Any) -> Any:
    outcome = _metadata(value)
    try:
        Outcome.model_validate(outcome)
    except ValidationError as error:
        outcome, is_whole = dict(outcome), True
        for name in {str(fault["loc"][0]) for fault in error.errors(include_input=False)}:
            try:
                given = outcome.pop(name)
                outcome[name] = _OUTCOME_READERS[name](given)
            except KeyError, ValueError:
                is_whole = False
        return outcome if is_whole else _Partly(outcome)
    return outcome


def _field_names(value: Any) -> list[str]:
    return [name for name in OPTIONAL_FIELDS if isinstance(value, list) and name in value]


def _day(value: Any) -> object:
    return plain_date(_cell(value))


def _flag(value: Any) -> bool:
    if value in ([True], [False]):
        return bool(value[0])
    return spellings.flag(_cell(value))


_OUTCOME_READERS = {"grant_date": _day, "renewed_8y": _flag}
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("title", "abstract", "application_number", "assignee"), _text),
    **dict.fromkeys(("kind", "first_inventor_country"), _code),
    **{name: _day for name in OPTIONAL_FIELDS if name.endswith("_date")},
    **dict.fromkeys(COUNT_FIELDS, _count),
    **dict.fromkeys(("foreign_priority", "prioritized"), _flag),
    **dict.fromkeys(("cpc", "ipc"), _symbols),
    "office": lambda value: read_office(_code(value)),
    "claims": _claims,
    "parent_types": partial(_list, split=spellings.parent_types, read=_code),
    "applicants": partial(_list, split=spellings.names, read=_text),
    "family_countries": _countries,
    "metadata": _metadata,
    "unreadable": _field_names,
    "outcome": _outcome,
}
