"""The shipped alert rules, under promtool."""

import json
import re
from itertools import batched
from pathlib import Path

import yaml

from patentstream.worker.drift_metrics import DriftCollector
from patentstream_models.serving.drift_references import ReferenceCache
from tests.prometheus_tools import RULES, promtool
from tests.support import REPOSITORY, encoded, real_rows

UNIT_TESTS = sorted(Path(__file__).parent.glob("*.test.yaml"))


def test_the_rules_pass_their_unit_tests():
    promtool("test", "rules", *UNIT_TESTS)


def test_each_alert_has_a_runbook_entry_and_is_tested_firing_and_quiet():
    groups = yaml.safe_load(RULES.read_text())["groups"]
    alerts = {rule["alert"]: rule for group in groups for rule in group["rules"] if "alert" in rule}
    tests = [test for file in UNIT_TESTS for test in yaml.safe_load(file.read_text())["tests"]]
    tested = {
        (t["alertname"], "exp_alerts" in t) for each in tests for t in each["alert_rule_test"]
    }
    entries = re.findall(r"^### (\w+)", (REPOSITORY / "docs/monitoring.md").read_text(), re.M)

    assert sorted(entries) == sorted(alerts)
    assert tested == {(name, fires) for name in alerts for fires in (True, False)}
    for name, rule in alerts.items():
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{name.lower()}"


def scraped_for_an_hour(namespace, rows, models):
    """The series of a worker that was given these filings."""
    monitor, shares = DriftCollector(), ReferenceCache(models.enricher.versions, None).shares()
    for batch in batched(map(encoded, rows), 128):
        monitor.observe(models.enrich(batch)._replace(reference_shares=shares))
    for sample in (sample for family in monitor.collect() for sample in family.samples):
        labels = {**sample.labels, "namespace": namespace}
        matchers = ", ".join(f'{name}="{value}"' for name, value in labels.items())
        yield {"series": f"{sample.name}{{{matchers}}}", "values": f"{sample.value}x15"}


def test_drift_fires_on_two_sections_and_not_on_the_whole_week_grants_or_titles(models, tmp_path):
    week = real_rows("applications-2023/test")
    feeds = {
        "week": week,
        "two-sections": [row for row in week if row["cpc"][0][0] in "AC"],
        "grants": [row | {"id": "US11000000B2", "kind": "B2"} for row in week[::5]],
        "titles": [{"id": row["id"], "title": row["title"]} for row in week],
    }
    firing = {"two-sections": "PatentstreamDrift", "titles": "PatentstreamMissingFields"}
    check = {
        "expr": 'group by (namespace, alertname) (ALERTS{alertstate="firing", namespace!=""})',
        "eval_time": "40m",
        "exp_samples": [
            {"labels": f'{{namespace="{feed}", alertname="{alert}"}}', "value": 1}
            for feed, alert in firing.items()
        ],
    }
    series = [s for name, rows in feeds.items() for s in scraped_for_an_hour(name, rows, models)]
    test = {"interval": "4m", "input_series": series, "promql_expr_test": [check]}
    suite = {"rule_files": [str(RULES)], "evaluation_interval": "2m", "tests": [test]}
    (tmp_path / "test.yaml").write_text(json.dumps(suite))

    promtool("test", "rules", tmp_path / "test.yaml")
