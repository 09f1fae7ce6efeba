"""Finds out which dead letters the input topic has a later version or a deletion of."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from patentstream.kafka.reading import partitions_of, until_present_end
from patentstream.kafka.sources import source_in
from patentstream_models.enrich.parsing import filing_id_in
from patentstream_models.events.source import Source, is_stale


class Input(NamedTuple):
    filing_id: str | None
    source: Source


def filing_id(value: bytes | None, key: bytes | None = None) -> str | None:
    """The id in the value. Only a tombstone's is its key, since senders may choose other keys."""
    if value is not None:
        return filing_id_in(value)
    return filing_id_in({"id": (key or b"").decode(errors="surrogateescape")})


def find_superseded(consumer: Any, topic: str, versions: Collection[Input]) -> dict[Source, Source]:
    """From the source of each version that is superseded, to that of an input which does so."""
    if not (wanted := [each for each in versions if each.filing_id]):
        return {}
    _seek_to_oldest(consumer, topic, [each.source for each in wanted])
    ids, inputs = {each.filing_id for each in wanted}, defaultdict(list)
    for record in until_present_end(consumer):
        if (name := filing_id(record.value, record.key)) in ids:
            place = {"partition": record.partition, "offset": record.offset}
            own = Source(topic=topic, timestamp_ms=record.timestamp, **place)
            inputs[name].append((own, source_in(record.headers) or own))

    superseded = {}
    for name, source in wanted:
        is_in_topic = any(own == source for own, _ in inputs[name])
        for _, other in inputs[name]:
            # Offsets say nothing in a topic that may have been recreated since the original.
            if is_in_topic and other.partition == source.partition:
                is_later = other.offset > source.offset
            else:
                is_later = is_stale(source, other) or other.timestamp_ms > source.timestamp_ms
            if is_later:
                superseded[source] = other
    return superseded


def _seek_to_oldest(consumer: Any, topic: str, sources: list[Source]) -> None:
    """Every partition is read, because a sender with another partitioner may have chosen any."""
    consumer.assign(partitions := partitions_of(consumer, topic))
    since = max(0, min(each.timestamp_ms for each in sources))
    ends = consumer.end_offsets(partitions)
    for partition, first in consumer.offsets_for_times(dict.fromkeys(partitions, since)).items():
        offsets = [each.offset for each in sources if each.partition == partition.partition]
        consumer.seek(partition, min([first.offset if first else ends[partition], *offsets]))
