"""The events' classes as msgspec structs, for the way from a model to the topic.

An event is about 85 objects, which as pydantic models are slow to build, write and read.
The pydantic classes remain the one definition, and what users get.
"""

from functools import cache
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

import msgspec
from pydantic import BaseModel

T = TypeVar("T")

encode = msgspec.json.Encoder().encode


class _Light(msgspec.Struct):
    def to_json(self) -> bytes:
        return encode(self)


def light(kind: type[T]) -> type[T]:
    """The same fields and the same JSON. It is no subclass, and its only method is `to_json`.

    Types are checked in decoding, and not in building.
    """
    return cast(type[T], _translated(kind))


def _translated(kind: Any) -> Any:
    if (origin := get_origin(kind)) is Annotated:
        return _translated(get_args(kind)[0])
    if origin:
        arguments = tuple(map(_translated, get_args(kind)))
        return (Union if origin is UnionType else origin)[arguments]
    return _struct(kind) if isinstance(kind, type) and issubclass(kind, BaseModel) else kind


@cache
def _struct(model: type[BaseModel]) -> type[msgspec.Struct]:
    fields: list[Any] = []
    for name, field in model.model_fields.items():
        default = [] if field.is_required() else [field.get_default(call_default_factory=True)]
        fields.append((name, _translated(field.annotation), *default))
    return msgspec.defstruct(
        model.__name__,
        fields,
        bases=(_Light,),
        module=__name__,
        kw_only=True,
        gc=False,
        omit_defaults=any(field.exclude_if for field in model.model_fields.values()),
    )
