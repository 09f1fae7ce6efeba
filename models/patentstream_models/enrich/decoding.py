"""From an event's bytes, or from Python's values, to the fields as JSON has them."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from pydantic_core import from_json, to_json, to_jsonable_python

from patentstream_models.limits import MAX_EVENT_BYTES

_MISSING_IN_PANDAS = ("NaTType", "NAType")
SURROGATE_IN_JSON = re.compile(rb"\\u[dD][89a-fA-F]|\xed[\xa0-\xbf]")
_NOT_WRITABLE = (ValueError, TypeError, RecursionError)


class UndecodableError(Exception):
    """Its message is the reason for the rejection."""


def decode(event: object, names: Collection[str]) -> tuple[Any, Collection[str]]:
    """Returns the JSON value, and those of the fields in `names` that lost something on the way."""
    lost: Collection[str] = ()
    if not isinstance(event, bytes):
        event, lost = _as_json(event, names)
    if len(event) > MAX_EVENT_BYTES:
        raise UndecodableError(
            f"the event has {len(event):,} bytes; the limit is {MAX_EVENT_BYTES:,}"
        )
    event = event.removeprefix(b"\xef\xbb\xbf")
    try:
        return from_json(event, allow_inf_nan=False, cache_strings="keys"), lost
    except ValueError:
        fields, with_surrogates = _decode_leniently(event, names)
        return fields, [*lost, *with_surrogates]


def _decode_leniently(event: bytes, names: Collection[str]) -> tuple[Any, list[str]]:
    """NaN becomes null, and half of a surrogate pair, as a cut emoji leaves, becomes U+FFFD."""
    damaged: list[str] = []
    try:
        fields = from_json(event)
    except ValueError as error:
        try:
            if not SURROGATE_IN_JSON.search(event):
                raise
            fields, damaged = _without_surrogates(event, names)
        except ValueError, RecursionError:
            is_utf_8 = event.decode(errors="ignore").encode() == event
            reason = f"Invalid JSON: {error}" if is_utf_8 else "Invalid JSON: it is not in UTF-8"
            raise UndecodableError(reason) from None
    if b"NaN" in event or b"Infinity" in event:
        fields = from_json(to_json(fields, inf_nan_mode="null"))
    return fields, damaged


def _without_surrogates(event: bytes, names: Collection[str]) -> tuple[Any, list[str]]:
    fields = json.loads(event.decode(errors="surrogatepass"))
    mended = from_json(_as_utf_16(fields).decode("utf-16", "replace"))
    given = [name for name in names if name in fields] if isinstance(fields, dict) else []
    return mended, [name for name in given if _as_utf_16(fields[name]) != _as_utf_16(mended[name])]


def _as_utf_16(value: object) -> bytes:
    """In UTF-16, two halves that were encoded one by one are a pair again."""
    return json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")


def _as_json(event: object, names: Collection[str]) -> tuple[bytes, list[str]]:
    if isinstance(event, Mapping):
        event = {k: v for k, v in event.items() if type(v).__name__ not in _MISSING_IN_PANDAS}
    try:
        return to_json(event, inf_nan_mode="null", fallback=_from_data_frame), []
    except _NOT_WRITABLE:
        if not isinstance(event, dict):
            raise UndecodableError("a filing should be a JSON object") from None
    # The standard library can write a surrogate. A field that it cannot write either is left out.
    members, lost = [], []
    for name in filter(event.__contains__, names):
        try:
            members.append(f'"{name}":{json.dumps(event[name], default=_jsonable)}')
        except _NOT_WRITABLE:
            lost.append(name)
    return f"{{{','.join(members)}}}".encode(), lost


def _jsonable(value: Any) -> Any:
    is_missing = type(value).__name__ in _MISSING_IN_PANDAS
    if is_missing or hasattr(value, "tolist"):
        return _from_data_frame(value)
    return to_jsonable_python(value)


def _from_data_frame(value: Any) -> Any:
    """Converts numpy's arrays and scalars, in which a data frame holds lists and numbers."""
    if type(value).__name__ in _MISSING_IN_PANDAS:
        return None
    if not hasattr(value, "tolist"):
        raise TypeError
    return value.tolist()
