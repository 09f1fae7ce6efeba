"""Finds the rules that an event meets, without trying them all.

An inverted index lists each rule under the terms of one of its conditions, such as its companies.
An event is tried against the rules under its own terms, and those with no condition to index.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from patentstream.alerts.conditions import conditions_of
from patentstream.alerts.cpc_codes import predictable_part
from patentstream.alerts.event_facts import EventFacts
from patentstream.alerts.rules import Rule
from patentstream_models.events.enriched import EnrichedFiling

_TERMS_OF_EVENT: dict[str, Callable[[EventFacts], Iterable[str]]] = {
    "company": lambda facts: facts.companies,
    "office class": lambda facts: facts.office_symbols,
    "predicted class": lambda facts: facts.class_probabilities,
    "words": lambda facts: facts.clues,
    "claim type": lambda facts: facts.claim_of_type,
    "value": lambda facts: [str(int(v.probability * 100))] if (v := facts.event.value) else [],
    "always": lambda _: [""],
}


class Match(NamedTuple):
    rule: Rule
    reasons: dict[str, str]


class Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = [(rule, list(conditions_of(rule).items())) for rule in rules]
        self._indexes: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for number, rule in enumerate(rules):
            for index, terms in _terms_of_rule(rule).items():
                for term in terms:
                    self._indexes[index].setdefault(term, []).append(number)

    def matches(self, event: EnrichedFiling, today: date) -> Iterator[Match]:
        """Yields the matches in the order of the rules file."""
        facts = EventFacts(event, today)
        candidates: set[int] = set()
        for name, index in self._indexes.items():
            for term in index.keys() & _TERMS_OF_EVENT[name](facts):
                candidates.update(index[term])
        for number in sorted(candidates):
            rule, conditions = self._rules[number]
            reasons = {}
            for key, condition in conditions:
                if not (reason := condition(facts)):
                    break
                reasons[key] = reason
            else:
                yield Match(rule, reasons)


def _terms_of_rule(rule: Rule) -> dict[str, Iterable[str]]:
    """The index terms of the rule's most selective condition."""
    if rule.company:
        return {"company": [company.key for company in rule.company]}
    words = rule.words
    phrases = words and (sorted(words.all, key=lambda p: len(p.written))[-1:] or words.any)
    has_section = any(len(code) == 1 for code in rule.codes)
    if rule.codes and not (phrases and has_section):
        return {"office class": rule.codes, "predicted class": map(predictable_part, rule.codes)}
    if phrases:
        return {"words": [clue for phrase in phrases for clue in phrase.clues]}
    if rule.value:
        return {"value": map(str, range(int(rule.value.min * 100), int(rule.value.max * 100) + 1))}
    return {"claim type": rule.claim_type} if rule.claim_type else {"always": [""]}
