"""Enriched events of our own, and records that carry them."""

import json
import time
from functools import cache
from types import SimpleNamespace

import patentstream
from tests.support import encoded, examples

MARKUP = '<img src=x onerror="document.title=1"></textarea><script>document.title=1</script>&amp;'


@cache
def _enriched_examples():
    return [each.to_json() for each in patentstream.enrich(examples())]


def enriched_examples():
    return list(map(json.loads, _enriched_examples()))


def event(name, version="1", **fields):
    return json.loads(_enriched_examples()[0]) | {"id": name, "event_id": name + version} | fields


def source(offset, partition=0, timestamp_ms=0):
    return {"topic": "in", "partition": partition, "offset": offset, "timestamp_ms": timestamp_ms}


def source_headers(source):
    return [("patentstream_source", encoded(source))] if source else []


def record(value, offset, partition=0, timestamp=None, key=None, headers=()):
    return SimpleNamespace(
        value=encoded(value) if isinstance(value, dict) else value,
        offset=offset,
        partition=partition,
        timestamp=int(time.time() * 1000) if timestamp is None else timestamp,
        key=key,
        headers=headers,
    )


def tombstone(name, offset, source=None, **place):
    return record(None, offset, key=name.encode(), headers=source_headers(source), **place)


def not_events():
    """Some are well-formed, but hold what no page could show."""
    good = event("odd")
    return [
        None,
        b"",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"id": "a filing, not an event"}',
        encoded(good).replace(b"odd", b"\xff"),
        encoded(good | {"schema_version": 2}),
        encoded(good | {"title": "\ud800"}),
        encoded(good | {"metadata": {"a": json.loads("[" * 300 + "]" * 300)}}),
        encoded(good | {"classification": good["classification"] | {"subclasses": []}}),
        encoded(good | {"claims": [good["claims"][0] | {"types": []}]}),
        encoded(good | {"grant_time": good["grant_time"] | {"p90_days": 10**18}}),
    ]
