"""The conditions of a rule. Each returns the reason why an event meets it, or else None."""

from collections.abc import Callable
from functools import partial
from typing import Any

from patentstream.alerts.companies import Company
from patentstream.alerts.cpc_codes import predictable_part
from patentstream.alerts.event_facts import EventFacts
from patentstream.alerts.rules import GrantRange, Rule, ValueRange, WordLists

Condition = Callable[[EventFacts], str | None]


def conditions_of(rule: Rule) -> dict[str, Condition]:
    """The rule's conditions by their YAML keys. `words` comes last, since it is the slowest."""
    checks: dict[str, tuple[Callable[..., str | None], Any]] = {
        "company": (_company, rule.company),
        "class": (partial(_class, rule.class_probability), rule.codes),
        "claim_type": (_claim_type, rule.claim_type),
        "value": (_value, rule.value),
        "expected_grant": (_expected_grant, rule.expected_grant),
        "words": (_words, rule.words),
    }
    return {key: partial(check, wanted) for key, (check, wanted) in checks.items() if wanted}


def _company(wanted: list[Company], facts: EventFacts) -> str | None:
    for company in wanted:
        if found := facts.companies.get(company.key):
            return found
    return None


def _class(min_probability: float, codes: list[str], facts: EventFacts) -> str | None:
    for code in codes:
        if symbol := facts.office_symbols.get(code):
            return f"the office's class {symbol} is in {code.rstrip('/')}"
        if facts.class_probabilities:
            part = predictable_part(code)
            if (probability := facts.class_probabilities.get(part, 0)) >= min_probability:
                note = f" (no CPC code yet, and {code.rstrip('/')} is not predicted)"
                return f"predicted class {part} at {probability:.0%}{note if code > part else ''}"
    return None


def _claim_type(wanted: list[str], facts: EventFacts) -> str | None:
    for name in wanted:
        if name in facts.claim_of_type:
            return f"independent claim {facts.claim_of_type[name]} has the type {name}"
    return None


def _value(wanted: ValueRange, facts: EventFacts) -> str | None:
    value = facts.event.value
    if not (
        value
        and wanted.min <= value.probability <= wanted.max
        and value.low >= wanted.min_low
        and value.epistemic <= wanted.max_epistemic
        and round(value.high - value.low, 6) <= wanted.max_width
    ):
        return None
    why = f"value {value.probability:.0%} ({value.low:.0%} to {value.high:.0%})"
    if "max_epistemic" in wanted.model_fields_set:
        why += f", epistemic uncertainty {value.epistemic:.3f}"
    return why


def _expected_grant(wanted: GrantRange, facts: EventFacts) -> str | None:
    if not facts.event.grant_time:
        return None
    day = facts.event.grant_time.expected_date
    if not (wanted.start or day) <= day <= (wanted.to or day):
        return None
    if wanted.within_days is not None and (day - facts.today).days > wanted.within_days:
        return None
    return f"grant expected around {day}"


def _words(wanted: WordLists, facts: EventFacts) -> str | None:
    found = []
    for phrase in wanted.all:
        if (number := facts.claim_with(phrase)) is None:
            return None
        found.append(f'claim {number} has "{phrase.written}"')
    for phrase in wanted.any:
        if (number := facts.claim_with(phrase)) is not None:
            found.append(f'claim {number} has "{phrase.written}"')
    if wanted.any and len(found) == len(wanted.all):
        return None
    if wanted.none:
        # Without claims it is unknown whether they lack a word.
        if not facts.claim_words or any(facts.claim_with(p) is not None for p in wanted.none):
            return None
        lacking = " or ".join(f'"{phrase.written}"' for phrase in wanted.none)
        found.append(f"no independent claim has {lacking}")
    return ", ".join(found)
