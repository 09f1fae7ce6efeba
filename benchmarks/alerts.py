"""CPU time to check one event against 1,000 rules, with the matcher's index and without.

    python benchmarks/alerts.py ENRICHED.jsonl

The rules are drawn from the events' own companies, classes and words, so that they do match.
"""

import random
import sys
import time
from collections import Counter
from datetime import date
from itertools import islice
from pathlib import Path

from patentstream.alerts.conditions import conditions_of
from patentstream.alerts.event_facts import EventFacts
from patentstream.alerts.latest_sources import ENTRIES_PER_SEGMENT, SEGMENTS, LatestSources
from patentstream.alerts.matcher import Matcher
from patentstream.alerts.rules import Rule
from patentstream.alerts.state import StateTable
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.source import Source
from patentstream_models.process_tuning import settle_for_serving

MAX_EVENTS = 3_000
TODAY = date(2027, 1, 1)


def draw_rules(events: list[EnrichedFiling], count: int) -> list[Rule]:
    draw = random.Random(0)
    names = sorted({name for event in events for name in event.applicants or ()})
    groups = sorted({code.partition("/")[0] for event in events for code in event.cpc or ()})
    claims = (EventFacts(event, TODAY).claim_words for event in events)
    uses = Counter(word for each in claims for word in {w for _, text in each for w in text})
    words = sorted(w for w, n in uses.items() if w.isalpha() and len(w) > 4 and 2 < n < 100)
    kinds = [
        lambda: {"company": draw.sample(names, 3)},
        lambda: {"company": draw.sample(names, 10), "class": draw.choice("ABCGH")},
        lambda: {"class": draw.sample(groups, 2), "claim_type": "method"},
        lambda: {"class": draw.choice(groups)[:4], "words": draw.sample(words, 5)},
        lambda: {"words": {"any": draw.sample(words, 2), "none": draw.choice(words)}},
        lambda: {"words": [draw.choice(words)[:6] + "*", " ".join(draw.sample(words, 2))]},
        lambda: {"value": {"min": draw.uniform(0.85, 0.95)}},
    ]
    drawn = draw.choices(kinds, [4, 2, 4, 4, 3, 2, 1], k=count)
    return [Rule.model_validate({"name": str(n)} | kind()) for n, kind in enumerate(drawn)]


def measure(label: str, work, items: list) -> list:
    settle_for_serving()
    start = time.process_time()
    results = [work(item) for item in items]
    print(f"{label:34} {(time.process_time() - start) / len(items) * 1e6:7,.0f} µs an event")
    return results


def measure_staleness(events: list[EnrichedFiling]) -> None:
    """With the memory of sources full, so that each event also pushes an old one out."""
    sources = LatestSources(StateTable("source", "", write=lambda _: None))
    source = Source(topic="patents.filed", partition=0, offset=0, timestamp_ms=0)
    for number in range(SEGMENTS * ENTRIES_PER_SEGMENT):
        sources.admit(b"%d" % number, source)
    measure("Telling a stale event", lambda event: sources.admit(event.id.encode(), source), events)


def main() -> None:
    with Path(sys.argv[1]).open("rb") as file:
        lines = list(islice(file, MAX_EVENTS))
    measure("Parsing", lambda line: EnrichedFiling.model_validate_json(line).id, lines)
    events = [EnrichedFiling.model_validate_json(line) for line in lines]
    measure_staleness(events)
    rules = draw_rules(events, 1_000)
    found = {}
    for count in (10, 100, 1_000):
        matches = Matcher(rules[:count]).matches
        found[count] = measure(
            f"{count:,} rules",
            lambda event, matches=matches: [match.rule.name for match in matches(event, TODAY)],
            events,
        )
    checks = [(rule.name, conditions_of(rule).values()) for rule in rules]

    def try_each(event: EnrichedFiling) -> list[str]:
        facts = EventFacts(event, TODAY)
        return [name for name, conditions in checks if all(met(facts) for met in conditions)]

    unindexed = measure("1,000 rules, each tried in turn", try_each, events[::5])
    if unindexed != found[1_000][::5]:
        raise SystemExit("The index changes what matches.")
    mean = sum(map(len, found[1_000])) / len(events)
    print(f"{len(events):,} events, each matching {mean:.1f} of the 1,000 rules on average")


if __name__ == "__main__":
    main()
