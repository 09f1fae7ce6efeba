"""Checks that a contender did all four jobs on every filing, whatever its code looks like."""

import re
from collections import Counter

CLAIM_TYPES = {"method", "use", "composition", "process", "apparatus", "system", "medium"}
# The office's markup has slips of its own, so this is asked of all claims together.
MIN_DEPENDENCY_AGREEMENT = 0.98
_NO_LIVE_CLAIM = re.compile(r"(?i)[\W\d]*(cancel|delet|$)")


def faults(rows, events):
    """What is wrong, in words. Duplicates are allowed, and each of them is checked."""
    row_of = {row["id"]: row for row in rows}
    found, lost, agreement = [], set(row_of), Counter()
    for event in events:
        lost.discard(event.get("id"))
        if not (row := row_of.get(event.get("id"))):
            found.append(f"{event.get('id')}: was never sent")
        elif wrong := [name for name in _IS_SOUND if not _is_sound(name, row, event)]:
            found.append(f"{row['id']}: missing or wrong {', '.join(wrong)}")
        else:
            agreement.update(_agrees_with_markup(row, claim) for claim in event["claims"])
    if agreement[True] < MIN_DEPENDENCY_AGREEMENT * agreement.total():
        found.append(f"{agreement[False]} of {agreement.total()} claims have wrong dependencies")
    return [f"{each}: lost" for each in sorted(lost)] + found


def require_sound(contender, rows, events):
    if found := faults(rows, events):
        raise SystemExit(f"{contender} has {len(found):,} faults: {'; '.join(found[:5])}")


def right_classes(rows, events):
    """For each of these rows that has an event, whether its main subclass comes first."""
    first = {event["id"]: event["classification"]["subclasses"][0]["code"] for event in events}
    return {row["id"]: first[row["id"]] == row["cpc"][0][:4] for row in rows if row["id"] in first}


def _is_sound(name, row, event):
    try:
        return bool(_IS_SOUND[name](row, event[name]))
    except LookupError, TypeError, ValueError:  # the part lacks a field, or is null
        return False


def _classification(row, part):
    chances = [each["probability"] for each in part["subclasses"]]
    explanation = part["explanation"]
    return (
        1 >= chances[0] >= chances[-1] >= 0
        and chances == sorted(chances, reverse=True)
        and explanation["target"] == part["subclasses"][0]["code"]
        and explanation["words"]
        and all(_points_at_itself(row, w) for w in explanation["words"] + explanation["against"])
    )


def _points_at_itself(row, word):
    field, _, index = word["field"].partition(".")
    text = row[field][int(index)] if index else row[field]
    return word["text"] and text[word["start"] : word["end"]] == word["text"]


def _value(_, part):
    return (
        0 <= part["low"] <= part["probability"] <= part["high"] <= 1
        and part["low"] < part["high"]
        and part["factors"]
        and all(factor["name"] and abs(factor["effect"]) <= 1 for factor in part["factors"])
    )


def _claims(row, claims):
    live = {at for at, text in enumerate(row["claims"]) if not _NO_LIVE_CLAIM.match(text)}
    return live <= {claim["index"] for claim in claims} <= set(range(len(row["claims"]))) and all(
        claim["types"][0]["type"] in CLAIM_TYPES
        and isinstance(claim["depends_on"], list)
        and claim["text"] == row["claims"][claim["index"]]
        for claim in claims
    )


def _grant_time(_, part):
    low, median, high = part["p10_days"], part["median_days"], part["p90_days"]
    return 0 < low <= median <= high and low < high


def _agrees_with_markup(row, claim):
    """For a range, the markup may hold only some of the numbers."""
    linked, named = set(row["outcome"]["claim_refs"][claim["index"]]), set(claim["depends_on"])
    return linked <= named and bool(linked) == bool(named)


_IS_SOUND = {
    "classification": _classification,
    "value": _value,
    "claims": _claims,
    "grant_time": _grant_time,
}
