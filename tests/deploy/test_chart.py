"""What the chart renders, and what it refuses. test_cluster.py runs it."""

import json
import re
import tomllib
from importlib import import_module
from itertools import permutations

import pytest
import yaml
from pydantic import ValidationError

from patentstream.settings import ENV_PREFIX, Settings
from patentstream.worker.app import LEAVE_SECONDS
from tests.deploy.chart import CHART, EVERYTHING, RefusedError, helm, render
from tests.support import REPOSITORY

LEAST = {"kafka": {"bootstrapServers": "kafka:9092"}}
SET_BY_THE_CHART = re.compile(
    r"kafka_(?!api)|triton_(url|tls|networks)|enrich_instances|inference|device|candidate|shadow_"
    r"|.*_(host|port|dir|token)$"
)


@pytest.fixture(scope="module")
def everything():
    return render()


def pod(objects, name):
    return objects["Deployment", name]["spec"]["template"]["spec"]


def container(objects, name):
    return pod(objects, name)["containers"][0]


def environment(objects, name):
    return {each["name"]: each.get("value") for each in container(objects, name)["env"]}


@pytest.mark.parametrize("values", [LEAST, EVERYTHING], ids=["least", "everything"])
def test_it_lints(values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=values)


def test_its_images_are_this_release():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]

    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]


def test_the_schema_offers_every_setting_that_the_chart_does_not_set():
    schema = json.loads((CHART / "values.schema.json").read_text())

    assert set(schema["properties"]["settings"]["properties"]) == {
        name for name in Settings.model_fields if not SET_BY_THE_CHART.match(name)
    }, "bring `settings` in values.schema.json up to date"


def test_every_variable_is_a_setting(everything):
    names = set(re.findall(rf"{ENV_PREFIX}(\w+)", json.dumps(list(everything.values()))))

    assert {name.lower() for name in names} <= set(Settings.model_fields)


def test_no_pod_is_given_the_variables_of_services(everything):
    specs = [each["spec"] for (kind, _), each in everything.items() if kind == "Pod"]
    specs += [
        each["spec"]["template"]["spec"]
        for (kind, _), each in everything.items()
        if kind in ("Deployment", "Job")
    ]

    assert [spec["enableServiceLinks"] for spec in specs] == [False] * 9


def test_one_value_moves_triton_from_the_gpu_to_the_cpu(everything):
    on_cpu = render("triton.gpus=0")

    assert container(everything, "triton")["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert [each["key"] for each in pod(everything, "triton")["tolerations"]] == ["nvidia.com/gpu"]
    assert "nvidia.com/gpu" not in json.dumps(pod(on_cpu, "triton"))
    assert environment(on_cpu, "triton")["NVIDIA_VISIBLE_DEVICES"] == "void"


def test_resources_and_tolerations_that_are_given_hold_with_a_gpu_too():
    objects = render("triton.resources.limits.memory=32Gi,triton.tolerations[0].key=pool")

    for name in "triton", "shadow":
        assert container(objects, name)["resources"] == {
            "requests": {"cpu": "2", "memory": "8192Mi"},
            "limits": {"memory": "32Gi", "nvidia.com/gpu": 1},
        }
        assert [t["key"] for t in pod(objects, name)["tolerations"]] == ["pool", "nvidia.com/gpu"]


@pytest.mark.parametrize(
    ("change", "cores", "request_mib", "limit_mib"),
    [
        ("triton.networks=none", 2, 512, 1536),
        ("triton.enrichInstances=4", 5, 2048, 4608),
        ("triton.networks=all", 2, 1536, 3584),
        ("settings.classifier=accurate", 2, 1536, 3584),
    ],
)
def test_tritons_resources_follow_from_what_it_runs(change, cores, request_mib, limit_mib):
    objects = render("triton.gpus=0", change)

    assert container(objects, "triton")["resources"] == {
        "requests": {"cpu": str(cores), "memory": f"{request_mib}Mi"},
        "limits": {"memory": f"{limit_mib}Mi"},
    }


def test_the_placement_of_the_networks_reaches_each_triton(everything):
    objects = render("triton.enrichInstances=3,triton.networks=classifier,shadow.networks=none")
    live, shadow = (environment(objects, each) for each in ("triton", "shadow"))

    assert live["PATENTSTREAM_ENRICH_INSTANCES"] == shadow["PATENTSTREAM_ENRICH_INSTANCES"] == "3"
    assert live["PATENTSTREAM_TRITON_NETWORKS"] == "classifier"
    assert shadow["PATENTSTREAM_TRITON_NETWORKS"] == "none"
    assert "PATENTSTREAM_TRITON_NETWORKS" not in environment(everything, "triton")


def test_workers_are_given_the_name_of_all_triton_replicas(everything):
    url = environment(everything, "worker")["PATENTSTREAM_TRITON_URL"]

    assert url == "patentstream-triton.patents.svc:8001"
    assert everything["Service", "triton"]["spec"]["clusterIP"] == "None"


def test_only_the_shadow_serves_the_candidate():
    objects = render(
        "settings.classifier=fast,shadow.classifier=accurate,shadow.gpus=0",
        "triton.nodeSelector.pool=models",
    )
    live, shadow, worker = (environment(objects, each) for each in ("triton", "shadow", "worker"))

    assert dict(shadow.items() - live.items()) == {
        "PATENTSTREAM_CANDIDATE": "0d56d906cd60",
        "PATENTSTREAM_CLASSIFIER": "accurate",
        "NVIDIA_VISIBLE_DEVICES": "void",
    }
    assert pod(objects, "shadow")["nodeSelector"] == {"pool": "models"}
    assert pod(objects, "shadow")["volumes"] == pod(objects, "triton")["volumes"]
    assert worker["PATENTSTREAM_SHADOW_URL"] == "patentstream-shadow.patents.svc:8001"


def test_time_limits_follow_the_settings():
    chosen = {
        "drain_seconds": 45.5,
        "model_timeout_seconds": 40,
        "dashboard_history_filings": 10**7,
    }
    deadline = Settings.model_construct(**chosen).triton_deadline_seconds

    objects = render(values=LEAST | {"settings": chosen})

    assert pod(objects, "worker")["terminationGracePeriodSeconds"] > 45.5 + LEAVE_SECONDS
    assert container(objects, "triton")["livenessProbe"]["timeoutSeconds"] > deadline
    assert pod(objects, "triton")["terminationGracePeriodSeconds"] > deadline
    for name in "worker", "triton":
        given = environment(objects, name)
        assert {key: given[ENV_PREFIX + key.upper()] for key in chosen} == {
            key: str(value) for key, value in chosen.items()
        }


def test_keda_owns_the_replicas_up_to_the_partition_count(everything):
    def most(objects):
        return objects["ScaledObject", "worker"]["spec"]["maxReplicaCount"]

    assert "replicas" not in everything["Deployment", "worker"]["spec"]
    assert most(everything) == 6
    assert most(render("keda.maxReplicas=50", "kafka.partitions=12")) == 12
    assert most(render("keda.maxReplicas=3")) == 3


def test_keda_signs_in_as_the_workers_do(everything):
    [trigger] = everything["ScaledObject", "worker"]["spec"]["triggers"]
    secrets = everything["TriggerAuthentication", "worker"]["spec"]["secretTargetRef"]
    plain = render("keda.enabled=true", values=LEAST)

    assert (trigger["metadata"]["tls"], trigger["metadata"]["sasl"]) == ("enable", "scram_sha512")
    assert trigger["metadata"]["bootstrapServers"] == "kafka-1.example:9093,kafka-2.example:9094"
    assert {each["parameter"]: each["key"] for each in secrets} == {
        "ca": "authority",
        "username": "username",
        "password": "password",
    }
    assert ("TriggerAuthentication", "worker") not in plain
    assert "authenticationRef" not in plain["ScaledObject", "worker"]["spec"]["triggers"][0]


@pytest.mark.parametrize(
    ("operator", "wanted"),
    [
        ("keda.v1alpha1", "ScaledObject"),
        ("keda.v1alpha1", "TriggerAuthentication"),
        ("prometheus_operator.v1", "ServiceMonitor"),
        ("prometheus_operator.v1", "PrometheusRule"),
    ],
)
def test_an_operators_object_fits_its_schema(everything, operator, wanted):
    """The models are generated from the operators' own definitions, and are slow to import."""
    schema = getattr(import_module(f"cloudcoil.models.{operator}"), wanted)
    [found] = (each for (kind, _), each in everything.items() if kind == wanted)

    schema.model_validate(found, extra="forbid")
    with pytest.raises(ValidationError, match="misspelt"):
        schema.model_validate(found | {"spec": found["spec"] | {"misspelt": 1}}, extra="forbid")


def test_the_rules_and_the_grafana_dashboard_arrive_unchanged(everything):
    rules = (CHART / "files" / "prometheus-rules.yaml").read_text()
    dashboard = (CHART / "files" / "grafana-dashboard.json").read_text()

    assert everything["PrometheusRule", "monitoring"]["spec"] == yaml.safe_load(rules)
    [text] = everything["ConfigMap", "monitoring"]["data"].values()
    assert json.loads(text) == json.loads(dashboard)


def test_the_service_monitor_finds_all_that_has_metrics(everything):
    monitor = everything["ServiceMonitor", "monitoring"]["spec"]

    assert {
        name
        for (kind, name), each in everything.items()
        if kind == "Service"
        and monitor["selector"]["matchLabels"].items() <= each["metadata"]["labels"].items()
        and monitor["endpoints"][0]["port"] in [port["name"] for port in each["spec"]["ports"]]
    } == {"worker", "triton", "alerts", "dashboard"}


@pytest.mark.parametrize("name", ["worker", "triton", "alerts", "dashboard"])
def test_prometheus_may_reach_the_port_that_it_scrapes(everything, name):
    ports = {
        each["name"]: each["targetPort"] for each in everything["Service", name]["spec"]["ports"]
    }
    [container] = everything["Deployment", name]["spec"]["template"]["spec"]["containers"]
    [number] = (
        each["containerPort"] for each in container["ports"] if each["name"] == ports["metrics"]
    )
    labels = {"kubernetes.io/metadata.name": "monitoring"}

    assert any(
        {"namespaceSelector": {"matchLabels": labels}} in rule["from"]
        and {"port": number} in rule["ports"]
        for rule in everything["NetworkPolicy", name]["spec"]["ingress"]
    )


def test_the_network_policies_allow_only_what_is_needed(everything):
    policies = {
        name: p["spec"] for (kind, name), p in everything.items() if kind == "NetworkPolicy"
    }

    def ports(name, way, peer):
        """Those open to a pod of the release, or, if there is no such peer, to any address."""
        side = "to" if way == "egress" else "from"
        wanted = peer and {"podSelector": policies[peer]["podSelector"]}
        return {
            port["port"]
            for rule in policies[name].get(way) or ()
            if side not in rule or wanted in rule[side]
            for port in rule["ports"]
        }

    calls = {
        (one, other, port)
        for one, other in permutations(policies, 2)
        for port in ports(one, "egress", other) & ports(other, "ingress", one)
    }

    assert all(each["policyTypes"] == ["Ingress", "Egress"] for each in policies.values())
    assert calls == {
        *((name, "triton", 8001) for name in ("worker", "dashboard", "test")),
        ("worker", "shadow", 8001),
        ("test", "worker", 9108),
    }
    assert not any(ports(name, "ingress", None) for name in policies)
    assert {name: ports(name, "egress", None) for name in policies} == {
        **{name: {53, 9093, 9094} for name in ("worker", "dashboard", "topics", "test")},
        "alerts": {53, 9093, 9094, 443},
        "triton": set(),
        "shadow": set(),
    }
    [elsewhere] = (r for r in policies["worker"]["egress"] if "namespaceSelector" in str(r))
    assert "openshift-dns" in str(elsewhere["to"])
    assert {port["port"] for port in elsewhere["ports"]} == {5353}


def test_the_longest_release_name_gives_valid_names():
    objects = render(release="r" * 53)

    assert max(len(each["metadata"]["name"]) for each in objects.values()) <= 63


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("kafka.bootstrapServers=", "Set kafka.bootstrapServers"),
        ("kafka.bootstrapServers=http://kafka:9092", "bootstrapServers"),
        ("kafka.securityProtocol=SASL_PLAINTEXT", "has no TLS"),
        ("kafka.securityProtocol=SSL", "go together"),
        ("keda.enabled=false,worker.replicas=7", "above kafka.partitions"),
        ("keda.minReplicas=7", "keda.minReplicas is above"),
        ("worker.replica=3", "replica"),
        ("settings.batchsize=3", "batchsize"),
        ("triton.networks=claims", "networks"),
        ("triton.enrichInstances=0", "enrichInstances"),
        ("settings.kafka_sasl_password=horse", "kafka_sasl_password"),
        ("dashboard.token.secretName=", "Set dashboard.token.secretName"),
        ("networkPolicy.dashboardFrom=null", "ingress controller"),
        ("shadow.candidate=", "Set shadow.candidate"),
        ("triton.models.claimName=", "set triton.models.claimName"),
        ("shadow.candidate=my-models", "candidate"),
        ("shadow.classifier=acurate", "classifier"),
        ("shadow.gpus=0", "set settings.classifier or shadow.classifier"),
        ("settings.enriched_topic=patents.filed", "must differ"),
        ("alerts.rules=", "--set-file alerts.rules"),
        ("alerts.rules=rules.yaml", "--set-file alerts.rules"),
        ("images.worker.repository=registry.example:5000/worker:1", "more than a repository"),
        (
            "shadow.enabled=false,triton.models.claimName=,settings.classifier=cnn",
            "without weights",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_cause(change, cause):
    with pytest.raises(RefusedError, match=cause):
        render(change)
