"""Finds out which dead letters the input topic has a later version or a deletion of."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from patentstream.kafka.reading import partitions_of, until_present_end
from patentstream.kafka.sources import source_in
from patentstream_models.enrich.parsing import filing_id_in
from patentstream_models.events.filing import id_in_key
from patentstream_models.events.source import Source, is_stale


class RejectedInput(NamedTuple):
    filing_id: str | None
    source: Source


def find_superseded(
    consumer: Any, topic: str, versions: Collection[RejectedInput]
) -> dict[Source, Source]:
    """Maps the source of each superseded input to the source of a later input for the same id."""
    if not (wanted := [each for each in versions if each.filing_id]):
        return {}
    _seek_to_oldest(consumer, topic, [each.source for each in wanted])
    ids, inputs = {each.filing_id for each in wanted}, defaultdict(list)
    for record in until_present_end(consumer):
        # Senders may choose any key, so it counts as the id only in a tombstone.
        name = id_in_key(record.key) if record.value is None else filing_id_in(record.value)
        if name in ids:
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
