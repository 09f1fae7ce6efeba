"""From a raw event to a filing, or to the reason why it is none."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, from_json, to_json

from patentstream_models.events.filing import Filing
from patentstream_models.events.results import Rejection
from patentstream_models.limits import MAX_EVENT_BYTES

_MAX_FAULTS_SHOWN = 3
_MISSING_IN_PANDAS = ("NaTType", "NAType")


def parse_filing(event: bytes | Mapping[str, Any]) -> Filing | Rejection:
    return parse_as(Filing, event)


def parse_as[F: Filing](kind: type[F], event: bytes | Mapping[str, Any]) -> F | Rejection:
    try:
        if not isinstance(event, bytes) and isinstance(event, Mapping):
            event = {k: v for k, v in event.items() if type(v).__name__ not in _MISSING_IN_PANDAS}
        if not isinstance(event, bytes):
            event = to_json(event, inf_nan_mode="null", fallback=_from_array)
        if len(event) > MAX_EVENT_BYTES:
            return Rejection(
                f"the event has {len(event):,} bytes; the limit is {MAX_EVENT_BYTES:,}"
            )
        # In two steps, since `model_validate_json` would build the JSON's objects twice.
        fields = from_json(event.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys")
        filing: F = kind.__pydantic_validator__.validate_python(fields)
    except ValidationError as error:
        return Rejection(describe_faults(_in_terms_of_json(error)))
    except PydanticSerializationError, TypeError:
        return Rejection("the filing holds a value that cannot be written as JSON")
    except ValueError as error:
        return Rejection(f"Invalid JSON: {error}")
    return filing


def describe_faults(error: ValidationError) -> str:
    faults = [
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        for fault in error.errors(include_input=False)[:_MAX_FAULTS_SHOWN]
    ]
    return "; ".join(faults).replace("Value error, ", "")


def _in_terms_of_json(error: ValidationError) -> ValidationError:
    """The same error, with JSON's words "array" and "object" for "list" and "dictionary"."""
    faults: Any = error.errors()[:_MAX_FAULTS_SHOWN]
    return ValidationError.from_exception_data(error.title, faults, input_type="json")


def _from_array(value: Any) -> Any:
    """Converts numpy's arrays and scalars, in which a data frame holds lists and numbers."""
    if not hasattr(value, "tolist"):
        raise TypeError
    return value.tolist()
