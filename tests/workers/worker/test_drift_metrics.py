"""What a worker counts, and the references that it shows beside the counts."""

import weakref
from collections import Counter
from types import SimpleNamespace

import pytest

from patentstream.health.status import Status
from patentstream.inference.isolation import ask_canary
from patentstream.worker.drift_metrics import FORGET_SECONDS, MAX_WAITING_ROWS, DriftCollector
from patentstream.worker.instrumented_models import InstrumentedModels
from patentstream_models.drift.reference import DriftReference, reference_shares
from patentstream_models.events.canaries import CANARY
from patentstream_models.events.enriched import EnrichedFiling
from tests.support import encoded, examples

SECTIONS = DriftReference(
    rows=200, files=[], shares={"section": dict.fromkeys("ABCDEFGH", 0.125)}, missing={}
)


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def monitor(clock):
    return DriftCollector(lambda: clock.now)


def totals(monitor, name, by, **labels):
    """Those above zero."""
    found = Counter()
    for sample in (sample for family in monitor.collect() for sample in family.samples):
        if sample.name == f"patentstream_{name}" and labels.items() <= sample.labels.items():
            found[sample.labels[by]] += sample.value
    return +found


@pytest.fixture(scope="module")
def enriched(models):
    return models.enrich([CANARY.to_json()])


def with_classifier_version(enriched, version):
    return enriched._replace(versions=enriched.versions | {"classifier": version})


def test_the_counts_agree_with_the_answers_and_leave_out_canaries_and_garbage(models, monitor):
    observed = InstrumentedModels(models, Status(60), monitor)
    filings = [*examples(), {"id": "a", "claims": [], "parent_types": []}]
    events = [*map(encoded, filings), b"garbage"]

    ask_canary(observed)
    results = observed.enrich(events[:7]).results + observed.enrich(events[7:]).results

    classes = [EnrichedFiling.model_validate_json(r.json).classification for r in results[:-2]]
    sections = totals(monitor, "predictions_total", "bin", signal="section")
    assert sections == Counter(each.section.code for each in classes)
    confidences = [each.subclasses[0].probability for each in classes]
    bins = totals(monitor, "predictions_total", "bin", signal="confidence")
    assert bins["0.9+"] == sum(each >= 0.9 for each in confidences) > 0
    sums = totals(monitor, "signal_sum_total", "signal")
    assert sums["confidence"] == pytest.approx(sum(confidences))
    assert sums["unknown_words"] == pytest.approx(sum(each.unknown_word_share for each in classes))
    assert totals(monitor, "predictions_total", "model", bin="no")["classifier"] == 1
    missing = totals(monitor, "input_fields_total", "field", model="value", state="missing")
    assert missing["claims"] == missing["title"] == 1
    assert missing["parent_types"] == sum(each.get("parent_types") is None for each in filings)


def test_agreement_is_with_the_first_code_that_can_be_a_main_class(models, enriched, monitor):
    event = EnrichedFiling.model_validate_json(enriched.results[0].json)
    best, second = (each.code for each in event.classification.subclasses[:2])
    codes = [f"{best}1/00"], ["Y02E60/10", best], [second, best], ["D01B1/00"], ["H"], None
    filings = [CANARY.model_copy(update={"cpc": each}) for each in codes]

    monitor.observe(models.enrich([each.to_json() for each in filings]))

    assert set(totals(monitor, "cpc_comparisons_total", "level").values()) == {4}
    agreed = totals(monitor, "cpc_comparisons_total", "level", outcome="agree")
    assert (agreed["subclass"], agreed["best_five"]) == (2, 3)
    assert agreed["section"] == 2 + (second[0] == best[0])


def test_versions_are_counted_apart_and_one_that_is_gone_is_forgotten(enriched, monitor, clock):
    for version in "old", "new", "old", "new":
        monitor.observe(with_classifier_version(enriched, version))
    assert totals(monitor, "predictions_total", "version", signal="section") == {"old": 2, "new": 2}

    clock.now += FORGET_SECONDS
    monitor.observe(with_classifier_version(enriched, "new"))

    assert totals(monitor, "predictions_total", "version", signal="section") == {"new": 3}


def test_a_worker_that_is_never_scraped_lets_go_of_its_readings_and_counts_them(enriched, monitor):
    first = enriched._replace(readings=enriched.readings.copy())
    readings = weakref.ref(first.readings)
    monitor.observe(first)
    del first

    for _ in range(MAX_WAITING_ROWS):
        monitor.observe(enriched)

    assert readings() is None
    assert totals(monitor, "predictions_total", "signal")["section"] == MAX_WAITING_ROWS + 1


def test_each_version_shows_the_reference_that_it_last_answered_with(enriched, monitor):
    def shown_after(version, reference):
        reply = enriched._replace(reference_shares=reference_shares({"classifier": reference}))
        monitor.observe(with_classifier_version(reply, version))
        return totals(monitor, "reference_share", "version", signal="section", bin="A")

    only_a = {"section": dict.fromkeys("ABCDEFGH", 0) | {"A": 1}}
    replaced = SECTIONS.model_copy(update={"shares": only_a})

    assert shown_after("first", SECTIONS) == {"first": 0.125}
    assert shown_after("without one", None) == {"first": 0.125}
    assert shown_after("second", SECTIONS) == {"first": 0.125, "second": 0.125}
    assert shown_after("second", replaced) == {"first": 0.125, "second": 1}
    assert shown_after("first", None) == {"second": 1}


def test_a_reference_cannot_add_labels(enriched, monitor):
    odd = SECTIONS.model_copy(
        update={"shares": {"section": {"Z": 1}, "mood": {"A": 1}}, "missing": {"x": 1, "title": 1}}
    )

    monitor.observe(enriched._replace(reference_shares=reference_shares({"classifier": odd})))

    assert not totals(monitor, "reference_share", "bin")
    assert set(totals(monitor, "reference_missing_share", "field")) == {"title"}
