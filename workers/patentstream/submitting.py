"""Sends the filings that were read from files to the input topic."""

from collections.abc import Callable, Iterable

from patentstream.files.readers import Found
from patentstream.kafka import connection
from patentstream.kafka.sending import Sender, filing_message
from patentstream.settings import Settings
from patentstream_models.events.filing import Filing


def submit_filings(
    settings: Settings, filings: Iterable[Found[Filing]], on_refused: Callable[[str, str], None]
) -> None:
    """Returns once the broker has confirmed every filing that is not too large for the topic."""
    # A producer for each call, so that nothing of a failed attempt stays queued.
    with connection.producer(settings) as producer:
        sender = Sender(producer, on_refused)
        for found in filings:
            sender.send(found.place, filing_message(settings.input_topic, found.filing))
        sender.flush()
