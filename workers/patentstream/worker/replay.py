"""Lists dead letters, and sends their originals to the input topic again."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import CorruptRecordError
from pydantic import ValidationError

from patentstream.errors import InvalidInputError
from patentstream.kafka import connection
from patentstream.kafka.reading import partitions_of, until_present_end
from patentstream.kafka.records import Message, Record
from patentstream.kafka.sending import Sender
from patentstream.kafka.sources import SOURCE_HEADER, source_header, source_in
from patentstream.settings import Settings
from patentstream.worker.dead_letter import DeadLetter
from patentstream.worker.superseded import RejectedInput, find_superseded
from patentstream_models.enrich.parsing import filing_id_in
from patentstream_models.events.filing import id_in_key
from patentstream_models.events.source import Source

Report = Callable[[str, str], None]
"""Takes the name of a dead letter, and a reason."""


def name_of(letter: DeadLetter) -> str:
    """A dead letter is named by the partition and offset of its original in the input topic."""
    return f"{letter.partition}:{letter.offset}"


def list_dead_letters(settings: Settings, on_failure: Report) -> Iterator[DeadLetter]:
    with connection.consumer(settings) as consumer:
        consumer.assign(partitions_of(consumer, settings.dead_letter_topic))
        for record in until_present_end(consumer):
            if letter := _parse(record, on_failure):
                yield letter


def replay(
    settings: Settings,
    names: Collection[str],
    everything: bool,
    on_failure: Report,
    on_superseded: Report,
) -> int:
    """Sends the named letters, or all, or else those since the last replay. Returns their number.

    Progress is kept as the offsets of a consumer group. A letter that cannot be sent is reported,
    and stays in its topic to be replayed by name.
    """
    resumes = not names and not everything
    group = None if names else f"{settings.consumer_group}.replay"
    with (
        connection.consumer(settings, group) as letters,
        connection.consumer(settings) as inputs,
        connection.producer(settings) as producer,
    ):
        letters.assign(partitions := partitions_of(letters, settings.dead_letter_topic))
        if not resumes:
            letters.seek_to_beginning()
        starts = {each: letters.position(each) for each in partitions}

        # 1. Choose the letters. Only their places are kept, since they can be many and large.
        chosen: dict[tuple[int, int], RejectedInput] = {}
        reached, unseen = {}, set(names)
        for record in until_present_end(letters):
            reached[TopicPartition(record.topic, record.partition)] = record.offset + 1
            if (letter := _parse(record, on_failure)) and (not names or name_of(letter) in names):
                unseen.discard(name_of(letter))
                try:
                    original = _original(letter, inputs, settings)
                except InvalidInputError as error:
                    on_failure(name_of(letter), str(error))
                    continue
                chosen[record.partition, record.offset] = _input_of(letter, original)
        for name in sorted(unseen):
            on_failure(name, "there is no such dead letter")

        # 2. Find those whose sender has since corrected or deleted the filing.
        superseded = find_superseded(inputs, settings.input_topic, chosen.values())

        # 3. Send the others. A letter is there twice if a worker was killed, or a replay failed.
        seen: set[Source] = set()
        failed: list[str] = []

        def fail(name: str, reason: str) -> None:
            failed.append(name)
            on_failure(name, reason)

        sender = Sender(producer, fail)
        for each, start in starts.items():
            letters.seek(each, start)
        for record in until_present_end(letters):
            version = chosen.get((record.partition, record.offset))
            if not version or version.source in seen:
                continue
            seen.add(version.source)
            name = name_of(letter := DeadLetter.model_validate_json(record.value or b""))
            if later := superseded.get(version.source):
                on_superseded(name, f"the input at {later.partition}:{later.offset} supersedes it")
                continue
            try:
                message = _with_source(_original(letter, inputs, settings), version.source)
                sender.send(name, message, letter.partition)
            except InvalidInputError as error:
                fail(name, str(error))
        sender.flush()
        if group and reached:
            letters.commit({tp: OffsetAndMetadata(at, "", -1) for tp, at in reached.items()})
    return len(seen - superseded.keys()) - len(failed)


def _parse(record: Record, on_failure: Report) -> DeadLetter | None:
    try:
        return DeadLetter.model_validate_json(record.value or b"")
    except ValidationError:
        on_failure(f"{record.topic}:{record.partition}:{record.offset}", "is not a dead letter")
        return None


def _input_of(letter: DeadLetter, original: Message) -> RejectedInput:
    place = Source.model_validate(letter, from_attributes=True)
    name = filing_id_in(original.value or b"") or id_in_key(original.key)
    return RejectedInput(name, source_in(original.headers) or place)


def _with_source(message: Message, source: Source) -> Message:
    """Names the original's place, so that a correction sent during the replay still wins."""
    others = [each for each in message.headers if each[0] != SOURCE_HEADER]
    return message._replace(headers=[*others, source_header(source)])


def _original(letter: DeadLetter, consumer: Any, settings: Settings) -> Message:
    if letter.topic != settings.input_topic:
        raise InvalidInputError(f"came from {letter.topic}; name that topic with --input-topic")
    # kafka-python cannot write a null header value.
    if not letter.truncated:
        headers = [(each.name, each.value.raw() if each.value else b"") for each in letter.headers]
        key = letter.key.raw() if letter.key else None
        return Message(letter.topic, key, letter.value.raw(), headers)
    partition = TopicPartition(letter.topic, letter.partition)
    consumer.assign([partition])
    consumer.seek(partition, letter.offset)
    try:
        record = next(until_present_end(consumer), None)
    except CorruptRecordError as error:
        raise InvalidInputError(
            "holds only a prefix, and the original cannot be decoded"
        ) from error
    if not record or hashlib.sha256(record.value or b"").hexdigest() != letter.sha256:
        raise InvalidInputError(
            f"holds only a prefix, and {letter.topic} no longer has the original"
        )
    headers = [(name, value or b"") for name, value in record.headers]
    return Message(letter.topic, record.key, record.value or b"", headers)
