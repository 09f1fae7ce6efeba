"""Decodes an enriched event into msgspec structs, which are generated from the pydantic classes.

An event is about 85 objects. As pydantic models they take five times as long to parse, which makes
the dashboard's ingest 40% slower. The pydantic classes remain the definition, and what users get.
"""

from functools import cache
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args, get_origin

import msgspec
from pydantic import BaseModel

from patentstream_models.events.enriched import EnrichedFiling


class EventStruct(msgspec.Struct):
    """An event or a part of one. It has its model's fields and JSON, but no pydantic methods."""

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    if TYPE_CHECKING:  # the fields exist only at run time

        def __getattr__(self, field: str) -> Any: ...


AnyEvent = EnrichedFiling | EventStruct
"""For code that only reads fields. mypy checks their names and types against `EnrichedFiling`."""


def _with_structs(kind: Any) -> Any:
    if (origin := get_origin(kind)) is Annotated:
        return _with_structs(get_args(kind)[0])
    if origin:
        return (Union if origin is UnionType else origin)[tuple(map(_with_structs, get_args(kind)))]
    return _struct(kind) if isinstance(kind, type) and issubclass(kind, BaseModel) else kind


@cache
def _struct(model: type[BaseModel]) -> Any:
    fields: list[Any] = []
    for name, field in model.model_fields.items():
        default = [] if field.is_required() else [field.get_default(call_default_factory=True)]
        fields.append((name, _with_structs(field.annotation), *default))
    omits = any(field.exclude_if for field in model.model_fields.values())
    return msgspec.defstruct(
        model.__name__, fields, bases=(EventStruct,), kw_only=True, gc=False, omit_defaults=omits
    )


EVENT_DECODER: msgspec.json.Decoder[EventStruct] = msgspec.json.Decoder(_struct(EnrichedFiling))
