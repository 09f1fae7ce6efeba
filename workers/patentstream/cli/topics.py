"""The commands that inspect the Kafka topics, and have their events processed again."""

import sys
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

import click
from pydantic import ValidationError

from patentstream.cli.options import KAFKA, json_option, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import print_event, printable, say, write_line
from patentstream.settings import DEFAULT_PARTITIONS, Settings
from patentstream_models.events.enriched import EnrichedFiling


@click.command()
@click.option(
    "--from-start", is_flag=True, help="Begin with the oldest event, not the next new one."
)
@click.option("-n", "--count", type=click.IntRange(1), help="Stop after this many events.")
@json_option
@with_settings(*KAFKA)
def tail(settings: Settings, from_start: bool, count: int | None, as_json: bool) -> None:
    from patentstream.kafka import connection
    from patentstream.kafka.reading import partitions_of, poll_forever
    from patentstream.kafka.topics import require_topics

    require_topics(settings, [settings.enriched_topic])
    with suppress(KeyboardInterrupt), connection.consumer(settings) as consumer:
        consumer.assign(partitions_of(consumer, settings.enriched_topic))
        if not from_start:
            consumer.seek_to_end()
        for record in islice(poll_forever(consumer), count):
            if record.value is None:  # on standard error, so that every line of JSON is an event
                say(printable(f"{(record.key or b'').decode(errors='replace')} was deleted"))
                continue
            if as_json:
                write_line(record.value)
                sys.stdout.flush()
                continue
            try:
                print_event(EnrichedFiling.model_validate_json(record.value))
            except ValidationError:
                click.echo(f"{record.partition}:{record.offset} is not an enriched event", err=True)


@click.command()
@click.option("--create", is_flag=True, help="Create the topics that are missing.")
@click.option("--partitions", type=click.IntRange(1), default=DEFAULT_PARTITIONS, show_default=True)
@click.option("--replicas", type=click.IntRange(1), help="[default: 3, or every broker if fewer]")
@with_settings(*KAFKA, "alerts_topic", "consumer_group")
def topics(settings: Settings, create: bool, partitions: int, replicas: int | None) -> None:
    from patentstream.kafka.offsets import committed_lag, topic_sizes
    from patentstream.kafka.topics import create_topics, existing_topics, require_topics

    for name in create_topics(settings, partitions, replicas) if create else ():
        click.echo(f"Made {name}", err=True)
    require_topics(settings, settings.topics)
    shown = [*settings.topics, *existing_topics(settings, settings.alert_topics)]
    for name, sizes in topic_sizes(settings, shown).items():
        click.echo(f"{name}: {sum(sizes):,} offsets in {len(sizes)} partitions")
    click.echo(f"Committed lag of {settings.consumer_group}: {committed_lag(settings):,}")


def _utc_time(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise click.BadParameter("should be like 2027-01-31 or 2027-01-31T09:00+01:00") from None
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


@click.command()
@click.option("--to-time", callback=_utc_time, help="ISO 8601, in UTC unless it names a zone.")
@click.option("--to-offset", type=click.IntRange(0), help="0 is the start.")
@click.option(
    "--partition", type=click.IntRange(0), multiple=True, help="Only this partition. Repeatable."
)
@with_settings(*KAFKA, "consumer_group")
def rewind(
    settings: Settings, to_time: datetime | None, to_offset: int | None, partition: tuple[int, ...]
) -> None:
    """Stop the workers first, and start them afterwards."""
    from patentstream.kafka import offsets
    from patentstream.kafka.topics import require_topics

    if (to_time is None) == (to_offset is None):
        raise click.UsageError("Give either --to-time or --to-offset.")
    require_topics(settings, [settings.input_topic])
    for number, move in offsets.rewind(settings, to_time or to_offset or 0, partition).items():
        what = "from offset {:,} back to {:,}".format(*move) if move else "is read from its start"
        click.echo(f"Partition {number}: {what}")


dead_letters = click.Group("dead-letters")


@dead_letters.command("list")
@json_option
@with_settings(*KAFKA)
def list_letters(settings: Settings, as_json: bool) -> None:
    """List each dead letter: its original's PARTITION:OFFSET, time, key and reason."""
    from patentstream.kafka.topics import require_topics
    from patentstream.worker.replay import list_dead_letters, name_of

    require_topics(settings, [settings.dead_letter_topic])
    tally = Tally()
    for letter in list_dead_letters(settings, tally.unreadable):
        tally.read += 1
        if as_json:
            write_line(letter.model_dump_json().encode())
        else:
            sent = datetime.fromtimestamp(min(letter.timestamp_ms / 1000, 2**32), UTC)
            key = letter.key.data if letter.key else "-"
            click.echo(printable(f"{name_of(letter)}  {sent:%F %T}Z  {key}  {letter.reason}"))
    tally.finish("listed")


@dead_letters.command("replay")
@click.argument("names", metavar="[PARTITION:OFFSET]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Also those that were replayed before.")
@with_settings(*KAFKA, "consumer_group")
def replay_letters(settings: Settings, names: tuple[str, ...], everything: bool) -> None:
    """Send originals to the input topic again: those named, or all since the last replay."""
    from patentstream.kafka.topics import require_topics
    from patentstream.worker.replay import replay

    require_topics(settings, [settings.input_topic, settings.dead_letter_topic])
    tally = Tally()

    def pass_over(name: str, reason: str) -> None:
        say(f"passed over: {name}: {reason}")
        tally.pass_over(name, reason)

    tally.read = replay(settings, names, everything, tally.unreadable, pass_over)
    tally.finish("replayed")
