"""Compares answers with their pins, and allows for what differs between CPUs."""

import json
from datetime import date
from pathlib import Path

from patentstream_models.events.results import Rejection
from tests.pinned.corpus import EVENTS

PINS = Path(__file__).with_name("answers.jsonl")
TOLERANCE = 0.001

REWRITE = "Run `python -m tests.pinned` to write the pins again."
RAISE_THE_VERSION = (
    "These answers have changed under the same event_id, so consumers would drop the new ones as "
    "duplicates. If the change is meant, raise LOGIC_VERSION in "
    f"models/patentstream_models/enrich/event_id.py. {REWRITE}"
)

# The lists that are sorted by strength: what names an item, and what its strength is.
_RANKED = {
    "subclasses": ("code", "probability"),
    "words": ("text", "relevance"),
    "against": ("text", "relevance"),
    "factors": ("name", "effect"),
    "drivers": ("name", "effect_days"),
    "types": ("type", "probability"),
}
# An item that is just strong enough to be listed may be missing on another CPU.
_LISTED_FROM = {"drivers": 7}


def answers_of(models):
    results = models.enrich(list(EVENTS.values())).results
    return {
        name: {"rejected": each.reason} if isinstance(each, Rejection) else json.loads(each.json)
        for name, each in zip(EVENTS, results, strict=True)
    }


def read_pins(path=PINS):
    return dict(map(json.loads, path.read_text().splitlines()))


def changed_under_the_same_id(pins, answers):
    """A line for each such answer, with the first place at which it differs."""
    return [
        f"{name}: {difference}"
        for name, pin in pins.items()
        if "event_id" in pin and pin["event_id"] == answers.get(name, {}).get("event_id")
        if (difference := next(differences(pin, answers[name]), None))
    ]


def rewrite_pins(answers, path=PINS):
    """A pin that still holds is kept as it is, so that small changes cannot add up unnoticed."""
    pins = read_pins(path)
    if changed := changed_under_the_same_id(pins, answers):
        raise SystemExit("\n".join([RAISE_THE_VERSION, *changed]))
    kept = {name: pins[name] for name in answers if holds(pins.get(name), answers[name])}
    path.write_text("".join(json.dumps(each) + "\n" for each in (answers | kept).items()))


def holds(pin, answer):
    return not any(differences(pin, answer))


def differences(pin, answer, place="event"):
    key = place.rpartition(".")[2]
    if isinstance(pin, dict) and isinstance(answer, dict) and pin.keys() == answer.keys():
        for name in pin:
            yield from differences(pin[name], answer[name], f"{place}.{name}")
    elif isinstance(pin, list) and isinstance(answer, list) and key in _RANKED:
        yield from _ranking_differences(pin, answer, place, key)
    elif isinstance(pin, list) and isinstance(answer, list) and len(pin) == len(answer):
        for at, pair in enumerate(zip(pin, answer, strict=True)):
            yield from differences(*pair, f"{place}.{at}")
    elif not _is_close(pin, answer, key):
        yield f"{place} was {pin!r}, and is {answer!r}"


def _ranking_differences(pin, answer, place, key):
    """Items of nearly equal strength may swap places, even across the end of the list."""
    name, strength = _RANKED[key]
    then, now = ({item[name]: item for item in each} for each in (pin, answer))
    for each in sorted(then.keys() & now.keys()):
        yield from differences(then[each], now[each], f"{place}.{each}")
    for ours, theirs, verb in (then, answer, "lost"), (now, pin, "gained"):
        edges = [_LISTED_FROM.get(key, 0)]
        if len(pin) == len(answer):
            edges += [abs(item[strength]) for item in theirs[-1:]]
        for each in sorted(ours.keys() - {item[name] for item in theirs}):
            if not any(_is_close(abs(ours[each][strength]), edge, strength) for edge in edges):
                yield f"{place} has {verb} {each!r}"
    for was, item in zip(pin, answer, strict=False):
        if not _is_close(abs(was[strength]), abs(item[strength]), strength):
            yield f"{place} has another order"


def _is_close(pin, answer, key):
    if pin is None or answer is None:
        return pin is answer
    if key == "expected_date":
        return abs((date.fromisoformat(pin) - date.fromisoformat(answer)).days) <= 1
    if key.endswith("_days"):  # these are rounded to whole days
        return abs(pin - answer) <= 1
    if isinstance(pin, float) and isinstance(answer, int | float):
        return abs(pin - answer) <= TOLERANCE
    return pin == answer
