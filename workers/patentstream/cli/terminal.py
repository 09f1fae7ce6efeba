"""Prints enriched events and messages for a person to read."""

import re
import sys
from collections import Counter
from collections.abc import Iterator

import click

from patentstream_models.events.classification import Classification
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.value import RENEWAL_LABEL

_NOTABLE_CLIMATE_CHANCE = 0.2
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Blanks control characters, so that a filing's text cannot inject escape sequences."""
    return _CONTROL.sub(" ", text)


def say(text: str) -> None:
    click.echo(printable(text), err=True)


def write_line(line: bytes) -> None:
    """Writes bytes, so that the output is UTF-8 whatever the locale."""
    sys.stdout.buffer.write(line + b"\n")


def print_event(event: EnrichedFiling) -> None:
    click.echo(click.style(printable(event.id), bold=True) + "  " + printable(event.title or ""))
    for label, text in _rows(event):
        click.echo(f"  {click.style(label.ljust(7), fg='cyan')} {printable(text)}")
    click.echo()


def _rows(event: EnrichedFiling) -> Iterator[tuple[str, str]]:
    if found := event.classification:
        yield from _class_rows(found)
    if value := event.value:
        interval = f"{value.low:.0%} to {value.high:.0%}"
        what = "of renewal" if value.label == RENEWAL_LABEL else f"that {value.meaning}"
        yield "value", f"{value.probability:.0%} chance {what} ({interval})"
    if event.claims:
        types = Counter(claim.types[0].type for claim in event.claims)
        yield "claims", ", ".join(f"{count} {name}" for name, count in types.items())
    if grant := event.grant_time:
        low, high = grant.p10_days / 365.25, grant.p90_days / 365.25
        yield (
            "grant",
            f"around {grant.expected_date:%Y-%m} ({low:.1f} to {high:.1f} years from filing)",
        )
    for warning in event.warnings:
        yield "note", warning


def _class_rows(found: Classification) -> Iterator[tuple[str, str]]:
    chances = [f"{each.code} {each.probability:.0%}" for each in found.subclasses[:3]]
    if label := found.subclasses[0].label:
        chances[0] += f" ({label})"
    yield "class", ", ".join(chances)
    explanation = found.explanation
    for name, words in ("because", explanation.words[:5]), ("despite", explanation.against[:3]):
        if words:
            yield name, ", ".join(word.text.lower() for word in words)
    if (climate := found.climate_probability or 0) >= _NOTABLE_CLIMATE_CHANCE:
        yield "climate", f"{climate:.0%} chance of a Y02 tag"
