"""Finds, for a dry run, names that contain the words of a rule's company but do not match it.

People know a company as Bosch or Sony, and it files as Robert Bosch GmbH or Sony Group Corporation.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from patentstream.alerts.companies import keys_of
from patentstream.alerts.rules import Rule
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.patents.companies import is_legal_form, name_words
from patentstream_models.text.phrases import searchable

_MAX_SHOWN = 5


class NearNames:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._names: dict[str, dict[str, str]] = defaultdict(dict)
        """For each rule, the names by their normalised form, so that each is listed once."""
        self._keys = {rule.name: {company.key for company in rule.company} for rule in rules}
        self._by_first_word: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for rule in rules:
            for company in rule.company:
                # "Apple, Google" is read as one name, like "Becton, Dickinson". Hint at each part.
                for part in company.written.split(","):
                    if (words := name_words(part)) and not is_legal_form(part):
                        self._by_first_word[words[0]].append((rule.name, searchable(words)))

    def noting(self, events: Iterable[EnrichedFiling]) -> Iterator[EnrichedFiling]:
        for event in events:
            for name in [*(event.applicants or ()), event.assignee or ""]:
                self._note(name)
            yield event

    def left_out_by(self, rule: Rule) -> str:
        names = list(self._names[rule.name].values())
        return "; ".join(names[:_MAX_SHOWN]) + "; and more" * (len(names) > _MAX_SHOWN)

    def _note(self, name: str) -> None:
        words = name_words(name)
        for word in words:
            for rule, wanted in self._by_first_word.get(word, ()):
                is_near = wanted in searchable(words) and self._keys[rule].isdisjoint(keys_of(name))
                if is_near and len(self._names[rule]) <= _MAX_SHOWN:
                    self._names[rule].setdefault("".join(words), name)
