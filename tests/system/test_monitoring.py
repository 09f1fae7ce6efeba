"""The shipped rules and dashboard on a real Prometheus, which scrapes a real worker and Triton."""

import json
import math
import time

import yaml

from patentstream.inference.triton import TritonModels
from patentstream.local.builtin_cluster import BUILTIN_API_VERSION, builtin_cluster
from patentstream.local.services import ask
from patentstream.settings import Settings
from patentstream_models.drift.reference import SHARE_KEYS
from patentstream_models.repository.manifest import find_reference
from tests.kafka_tools import need_triton, produce
from tests.prometheus_tools import DASHBOARD, RULES, prometheus
from tests.support import encoded, eventually, metric, real_rows

GRAFANA_VARIABLES = {
    "$namespace": ".*",
    "$window": "8d",
    "$__range": "6h",
    "$__rate_interval": "5m",
}


def panel_queries():
    text = DASHBOARD.read_text()
    for name, value in GRAFANA_VARIABLES.items():
        text = text.replace(name, value)
    panels = json.loads(text)["panels"]
    return [
        (each["title"], target["expr"]) for each in panels for target in each.get("targets", ())
    ]


def rules_without_waiting():
    rules = yaml.safe_load(RULES.read_text())
    for group in rules["groups"]:
        group.pop("interval", None)
        for rule in group["rules"]:
            rule.pop("for", None)
    return rules


def test_triton_answers_with_the_reference_of_each_version(inference):
    need_triton()

    reply = TritonModels(Settings.model_construct(**inference)).canary()

    for (model, signal, label), share in zip(SHARE_KEYS, reply.reference_shares, strict=True):
        stored = find_reference(reply.versions[model], None)
        assert share == (stored.shares | {"missing": stored.missing})[signal][label]


def test_every_panel_has_data_and_a_feed_of_two_sections_is_drift(
    settings, start_worker, triton_metrics_port, tmp_path
):
    need_triton()
    rows = [row for row in real_rows("applications-2023/test") if row["cpc"][0][0] in "AC"]
    settings.shadow_url, settings.shadow_share = settings.triton_url, 0.2
    ports = settings.metrics_port, triton_metrics_port

    def has_data(expression):
        return any(math.isfinite(float(each["value"][1])) for each in query(expression))

    def firing():
        return {
            (each["metric"]["alertname"], each["metric"].get("signal")) for each in query("ALERTS")
        }

    with prometheus(tmp_path, ports, rules_without_waiting()) as query:
        start_worker()
        eventually(lambda: query("patentstream_reference_share"))
        assert metric(settings, "patentstream_predictions_total") == 0  # after canaries alone
        produce(settings, encoded(rows[0]))
        eventually(lambda: query("patentstream_stage_seconds_count{stage='publish'}"))

        produce(settings, *map(encoded, rows[1:]))

        eventually(lambda: query(f"patentstream_events_total >= {len(rows)}"))
        eventually(lambda: ("PatentstreamDrift", "section") in firing())
        eventually(lambda: {name for name, _ in firing()} == {"PatentstreamDrift"})
        eventually(lambda: query("increase(patentstream_shadow_comparisons_total[1h]) > 0"))
        assert [title for title, expression in panel_queries() if not has_data(expression)] == []
    assert metric(settings, "patentstream_predictions_total", signal="section") == len(rows)


def test_an_idle_topic_is_progress_and_a_dead_broker_is_not(settings, start_worker):
    def progress():
        return metric(settings, "patentstream_last_progress_timestamp_seconds")

    with builtin_cluster(settings.topics) as address:
        settings.kafka_bootstrap_servers = address
        settings.kafka_api_version = BUILTIN_API_VERSION
        worker = start_worker()
        first = eventually(progress)
        eventually(lambda: progress() > first)

    eventually(lambda: "Kafka does not answer" in ask(settings, "/readyz")[1])
    last = progress()
    time.sleep(2.5)  # an idle worker looks each second
    assert progress() == last
    worker.process.kill()
