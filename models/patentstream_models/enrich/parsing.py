"""From a raw event to a filing, or to the reason why it is none."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import ValidationError

from patentstream_models.enrich.decoding import UndecodableError, decode
from patentstream_models.enrich.repairing import repair
from patentstream_models.events import ignored_fields
from patentstream_models.events.filing import OPTIONAL_FIELDS, Filing
from patentstream_models.events.ignored_fields import KNOWN_FIELDS
from patentstream_models.events.results import Rejection
from patentstream_models.events.unreadable import unreadable_warning
from patentstream_models.patents.claims.splitting import split_claims

_MAX_FAULTS_SHOWN = 3
_MAX_KEYS_SEEN = 200
_SLOW_TO_SPLIT_CHARS = 100_000

RawEvent = bytes | Mapping[str, Any]


def parse_filing(event: RawEvent) -> Filing | Rejection:
    return _parse(Filing, event)[0]


def filing_id_in(event: RawEvent) -> str | None:
    """The id as a filing would have it, whatever is wrong with the other fields."""
    with suppress(UndecodableError):
        fields, damaged = decode(event, ["id"])
        if isinstance(fields, dict) and not damaged:
            with suppress(ValidationError):
                return Filing.model_validate({"id": fields.get("id")}).id or None
    return None


def parse_with_warnings[F: Filing](
    kind: type[F], event: RawEvent, keys_seen: set[str] | None = None
) -> tuple[F | Rejection, list[str]]:
    """The warnings are about the values that were left out here, and not by an earlier reader.

    The event's keys are added to `keys_seen`, until that has more than a message could list.
    """
    filing, keys, unreadable = _parse(kind, event)
    if keys_seen is not None and len(keys_seen) < _MAX_KEYS_SEEN:
        keys_seen.update(keys)
    if not unreadable or isinstance(filing, Rejection):
        return filing, []
    warnings = (unreadable_warning(name, getattr(filing, name)) for name in unreadable)
    return filing, list(filter(None, warnings))


def parse_batch(events: Iterable[bytes]) -> tuple[list[Filing | Rejection], list[bytes]]:
    """Also returns each event's ignored fields, as `ignored_fields.report` writes them."""
    filings, reports = [], []
    # The events of one feed mostly have the same keys.
    known_reports: dict[tuple[tuple[str, ...], ...], bytes] = {}
    for event in events:
        filing, fields, _ = _parse(Filing, event)
        filings.append(filing)
        invalid = () if isinstance(filing, Rejection) else filing.unreadable or ()
        if not invalid and KNOWN_FIELDS.issuperset(fields):
            reports.append(b"")
            continue
        if (key := (tuple(fields), tuple(invalid))) not in known_reports:
            unknown = [name for name in fields if name not in KNOWN_FIELDS]
            known_reports[key] = ignored_fields.report(unknown, invalid)
        reports.append(known_reports[key])
    return filings, reports


def describe_faults(error: ValidationError) -> str:
    faults = [
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        for fault in error.errors(include_input=False)[:_MAX_FAULTS_SHOWN]
    ]
    return "; ".join(faults).replace("Value error, ", "")


def _parse[F: Filing](
    kind: type[F], event: RawEvent
) -> tuple[F | Rejection, Collection[str], Sequence[str]]:
    """Returns the filing, the event's keys, and the fields that could not be read in full."""
    # In two steps, since `model_validate_json` would build the JSON's objects twice.
    try:
        fields, damaged = decode(event, _field_names(kind))
    except UndecodableError as error:
        return Rejection(str(error)), (), ()
    if not isinstance(fields, dict):
        return Rejection("a filing should be a JSON object"), (), ()
    if "id" in damaged:
        return Rejection("id: should be a text of whole Unicode characters"), fields, ()
    # A filing that needs repair is validated twice, and this is the one step that can take seconds.
    if type(claims := fields.get("claims")) is str and len(claims.strip()) > _SLOW_TO_SPLIT_CHARS:
        fields["claims"] = split_claims(claims)
    faulty = damaged
    try:
        filing: F = kind.__pydantic_validator__.validate_python(fields)
        if not damaged:
            return filing, fields, ()
    except ValidationError as error:
        faults = error.errors(include_url=False, include_context=False, include_input=False)
        faulty = {*faulty, *(str(fault["loc"][0]) for fault in faults if fault["loc"])}
    repaired, unreadable = _repaired(kind, fields, faulty, damaged)
    return repaired, fields, unreadable


def _repaired[F: Filing](
    kind: type[F], fields: dict[str, Any], faulty: Collection[str], damaged: Collection[str]
) -> tuple[F | Rejection, list[str]]:
    fields, left_out = repair(fields, faulty)
    unreadable = [name for name in _field_names(kind) if name in left_out or name in damaged]
    if listed := [name for name in unreadable if name in OPTIONAL_FIELDS]:
        earlier = fields.get("unreadable")
        fields["unreadable"] = [*earlier, *listed] if isinstance(earlier, list) else listed
    try:
        return kind.__pydantic_validator__.validate_python(fields), unreadable
    except ValidationError as error:
        return Rejection(describe_faults(_in_terms_of_json(error))), []


@cache
def _field_names(kind: type[Filing]) -> tuple[str, ...]:
    return tuple(kind.model_fields)


def _in_terms_of_json(error: ValidationError) -> ValidationError:
    """The same error, with JSON's words "array" and "object" for "list" and "dictionary"."""
    faults: Any = error.errors()[:_MAX_FAULTS_SHOWN]
    return ValidationError.from_exception_data(error.title, faults, input_type="json")
