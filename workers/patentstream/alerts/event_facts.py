"""The facts about an event that rules test, each computed once and only when a rule needs it."""

from datetime import date
from functools import cached_property
from itertools import chain

from patentstream.alerts import companies, cpc_codes
from patentstream_models.events.claims import Claim
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.text.phrases import Phrase, clues_in, compounds_of, searchable


class EventFacts:
    def __init__(self, event: EnrichedFiling, today: date) -> None:
        self.event = event
        self.today = today
        self._claim_texts: list[str] = []

    @cached_property
    def office_symbols(self) -> dict[str, str]:
        return cpc_codes.symbols_by_prefix([symbol for symbol in self.event.cpc or () if symbol])

    @cached_property
    def class_probabilities(self) -> dict[str, float]:
        """Empty where the office has classified the filing."""
        found = self.event.classification
        return cpc_codes.probabilities_by_code(found) if found and not self.office_symbols else {}

    @cached_property
    def companies(self) -> dict[str, str]:
        """Maps each matching `Company.key` to a text such as "assignee Acme"."""
        named = [("assignee", self.event.assignee or "")]
        named += [("applicant", name) for name in self.event.applicants or ()]
        return {key: f"{role} {name}" for role, name in named for key in companies.keys_of(name)}

    @cached_property
    def independent_claims(self) -> list[Claim]:
        return [claim for claim in self.event.claims if not claim.depends_on]

    @cached_property
    def claim_of_type(self) -> dict[str, int]:
        claims = reversed(self.independent_claims)
        return {each.type: claim.number for claim in claims for each in claim.types}

    @cached_property
    def claim_words(self) -> list[tuple[int, list[str]]]:
        claims = self.independent_claims
        return [(each.number, compounds_of(each.text)) for each in claims if each.text]

    @cached_property
    def clues(self) -> set[str]:
        return clues_in(set(chain.from_iterable(words for _, words in self.claim_words)))

    def claim_with(self, phrase: Phrase) -> int | None:
        """The number of the first independent claim that has the phrase."""
        if not self.clues.isdisjoint(phrase.clues):
            for place, (number, words) in enumerate(self.claim_words):
                if place == len(self._claim_texts):  # most phrases are found in the first claim
                    self._claim_texts.append(searchable(words))
                for form in phrase.forms:
                    if form in self._claim_texts[place]:
                        return number
        return None
