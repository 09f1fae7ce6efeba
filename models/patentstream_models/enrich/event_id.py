"""`event_id`: a hash of all that an answer depends on, which is the filing, weights and logic."""

import hashlib
from typing import Any

import msgspec

from patentstream_models.events.filing import Filing
from patentstream_models.features.table import Table

LOGIC_VERSION = 1
"""Raise it with any change of code that gives some filing another enriched event."""

# Sorted, and hashed only where known, so that moving or adding a field changes no id.
_FIELDS = sorted(Filing.model_fields.keys() - {"metadata"})
_Known = msgspec.defstruct("Known", [(name, Any, None) for name in _FIELDS], omit_defaults=True)
# MessagePack copies a text as it is, where JSON has to search it for what needs an escape.
_encode_fields = msgspec.msgpack.Encoder().encode
# Metadata can hold integers that are too large for MessagePack.
_encode_metadata = msgspec.json.Encoder(order="sorted").encode


def event_ids(table: Table, models: bytes) -> list[str]:
    """Hashes the parsed fields, so key order, spacing, escapes and nulls make no difference."""
    ids, logic_and_weights = [], b"%d%b" % (LOGIC_VERSION, models)
    contents = map(_encode_fields, map(_Known, *(table[field] for field in _FIELDS), strict=True))
    for content, metadata in zip(contents, table["metadata"], strict=True):
        digest = hashlib.sha256(logic_and_weights)
        digest.update(content)
        if metadata:
            digest.update(_encode_metadata(metadata))
        ids.append(digest.hexdigest()[:32])
    return ids
