from collections import Counter
from unittest.mock import Mock

from patentstream.worker import metrics
from patentstream.worker.ignored_field_metrics import MAX_UNKNOWN_NAMES
from patentstream.worker.instrumented_models import InstrumentedModels
from tests.support import encoded, filing


def counts():
    [family] = metrics.IGNORED_FIELDS.collect()
    totals = (each for each in family.samples if each.name.endswith("_total"))
    return Counter({(each.labels["field"], each.labels["reason"]): each.value for each in totals})


def test_a_misspelt_feed_shows_and_a_canary_does_not(models):
    events = [encoded(filing(filingdate="2021-07-01", cpc=7, outcome={}))] * 2 + [encoded(filing())]
    misspelling = Mock(enrich=models.enrich, canary=lambda: models.enrich(events))
    instrumented, before = InstrumentedModels(misspelling, Mock(), Mock()), counts()

    instrumented.enrich(events)
    instrumented.canary()

    assert counts() - before == {("filingdate", "unknown"): 2, ("cpc", "invalid"): 2}


def test_names_past_the_bound_share_a_series_and_known_fields_still_fit(models):
    events = [encoded({f"{letter}_{number}": 1}) for letter in "abc" for number in range(100)]
    instrumented, before = InstrumentedModels(models, Mock(), Mock()), counts()

    instrumented.enrich([*events, encoded(filing(cpc=7, a_0=1))])

    added = counts() - before
    assert added.pop(("(other)", "unknown")) == len(events) - MAX_UNKNOWN_NAMES
    assert added.pop(("cpc", "invalid")) == 1
    assert (len(added), added["a_0", "unknown"]) == (MAX_UNKNOWN_NAMES, 2)
