"""TLS, mutual TLS and SASL, against a broker and a Triton that insist on them."""

import json

import pytest
import trustme
from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from pydantic import SecretStr

from patentstream.errors import UnavailableError
from patentstream.inference.triton import TritonModels
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.processes import free_port, running
from patentstream.local.services import environment_of, service_process, wait_until_ready
from patentstream.local.triton_server import triton_server
from patentstream.settings import Settings
from patentstream_models.events.canaries import CANARY
from tests.alerts_tools import receiver
from tests.kafka_tools import need_apache_kafka, need_triton
from tests.support import COMMAND, encoded, filing, json_lines, run
from tests.workers.dashboard.site import dashboard

PASSWORD = "correct horse"
LOGIN = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    trustme.CA().cert_pem.write_to_path(folder / "other ca")
    for name in "server", "client":
        issued = authority.issue_cert("127.0.0.1", "127.0.0.2", "triton.example")
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.crt")
        key = load_pem_private_key(issued.private_key_pem.bytes(), None)
        # Java reads only PKCS #8.
        (folder / f"{name}.key").write_bytes(
            key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
    locked = key.private_bytes(
        Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(PASSWORD.encode())
    )
    (folder / "locked client.key").write_bytes(locked)
    return folder


@pytest.fixture(scope="module")
def listeners(pem, tmp_path_factory):
    need_apache_kafka()
    ports = {name: free_port() for name in ("PLAINTEXT", "TLS", "MUTUAL", "SASL", "CONTROLLER")}
    properties = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL"
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.key": (pem / "server.key").read_text(),
        "ssl.keystore.certificate.chain": (pem / "server.crt").read_text(),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(pem / "ca"),
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": (
            f'{LOGIN}.plain.PlainLoginModule required user_ada="{PASSWORD}";'
        ),
    }
    for bits in 256, 512:
        properties[f"listener.name.sasl.scram-sha-{bits}.sasl.jaas.config"] = (
            f"{LOGIN}.scram.ScramLoginModule required;"
        )
    with apache_kafka(ports["PLAINTEXT"], tmp_path_factory.mktemp("kafka"), properties):
        admin = AdminClient({"bootstrap.servers": f"127.0.0.1:{ports['PLAINTEXT']}"})
        for mechanism in ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512:
            info = ScramCredentialInfo(mechanism, 4096)
            change = UserScramCredentialUpsertion("ada", info, PASSWORD.encode())
            admin.alter_user_scram_credentials([change])["ada"].result(30)
        yield {name: f"127.0.0.1:{port}" for name, port in ports.items()}


def secured(way, listeners, pem, **changes):
    fields = {
        "kafka_bootstrap_servers": listeners.get(way, listeners["SASL"]),
        "kafka_tls_ca_file": pem / "ca",
    }
    if way == "MUTUAL":
        fields |= {
            "kafka_tls_cert_file": pem / "client.crt",
            "kafka_tls_key_file": pem / "locked client.key",
            "kafka_tls_key_password": SecretStr(PASSWORD),
        }
    elif way != "TLS":
        fields |= {
            "kafka_sasl_mechanism": way,
            "kafka_sasl_username": "ada",
            "kafka_sasl_password": SecretStr(PASSWORD),
        }
    names = {f"{each}_topic": f"{way}.{each}" for each in ("input", "enriched", "dead_letter")}
    names["alerts_topic"] = f"{way}.alerts"
    return Settings.model_construct(
        **fields | names | changes, consumer_group=way, metrics_port=free_port()
    )


def alerts_until_one_is_posted(settings, folder):
    """A post shows that it has read events, and written and read alerts and its state."""
    (rules := folder / "rules.yaml").write_text(
        "rules: [{name: all, value: {min: 0}, webhook: chat}]\n"
        "webhooks: {chat: {format: slack, url_env: CHAT_URL}}"
    )
    command = [*COMMAND, "alerts", rules, f"--alerts-metrics-port={free_port()}"]
    with receiver() as server:
        environment = environment_of(settings) | {"CHAT_URL": server.url, "no_proxy": "127.0.0.1"}
        with running("Alerts", command, folder / "alerts.log", environment) as alerts:
            alerts.wait_until(lambda: server.got)
    return alerts.log


@pytest.mark.parametrize("way", ["TLS", "MUTUAL", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_every_command_connects(way, listeners, pem, inference, tmp_path):
    settings = secured(way, listeners, pem, **inference, log_level="debug")
    lines = encoded({"id": "empty"}) + b"\n" + encoded(filing())

    run("topics", "--create", "--partitions", 1, settings=settings)
    run("submit", "-", stdin=lines, settings=settings)
    with service_process("worker", settings, tmp_path / "worker.log") as worker:
        wait_until_ready(worker, settings)
        [event] = json_lines(run("tail", "--from-start", "-n", 1, settings=settings).stdout)

    assert event["id"] == filing()["id"]
    assert len(run("dead-letters", "list", settings=settings).stdout.splitlines()) == 1
    assert "1 replayed" in run("dead-letters", "replay", settings=settings).stderr
    assert b"from offset 2 back to 0" in run("rewind", "--to-offset", 0, settings=settings).stdout
    with dashboard(settings, tmp_path / "history") as site:
        site.wait_for(filings=1)
    for log in worker.log, alerts_until_one_is_posted(settings, tmp_path):
        assert PASSWORD not in log.read_text()
        assert filing()["title"] not in log.read_text()


def test_the_worker_trusts_the_systems_authorities(
    listeners, pem, inference, tmp_path, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(pem / "ca"))
    changes = {"kafka_tls_ca_file": None, "kafka_security_protocol": "SSL"}
    settings = secured("TLS", listeners, pem, **inference, **changes)
    settings.consumer_group, settings.input_topic = "system", "system.input"
    run("topics", "--create", "--partitions", 1, settings=settings)

    with service_process("worker", settings, tmp_path / "worker.log") as worker:
        wait_until_ready(worker, settings)

    assert "librdkafka" not in worker.log.read_text()


@pytest.mark.parametrize("fault", ["password", "authority", "no certificate"])
def test_wrong_credentials_are_refused_with_the_cause(fault, listeners, pem):
    way, changes, cause = {
        "password": (
            "PLAIN",
            {"kafka_sasl_password": SecretStr("wrong horse")},
            "authentication failed",
        ),
        "authority": ("TLS", {"kafka_tls_ca_file": pem / "other ca"}, "certificate verify failed"),
        "no certificate": ("TLS", {"kafka_bootstrap_servers": listeners["MUTUAL"]}, "(ssl)"),
    }[fault]
    settings = secured(way, listeners, pem, **changes, startup_timeout_seconds=2)

    result = run("worker", settings=settings, status=1)

    assert cause in result.stderr.lower()
    assert "Cannot connect to Kafka" in result.stderr
    assert "horse" not in result.stderr


def test_mutual_tls_to_a_triton_on_another_address(pem, tmp_path):
    need_triton()
    plain = Settings.model_construct(triton_url=f"127.0.0.2:{(port := free_port())}")
    files = {"ca": "ca", "cert": "client.crt", "key": "client.key"}
    secure = plain.model_copy(update={f"triton_tls_{k}_file": pem / v for k, v in files.items()})
    distrusting = secure.model_copy(update={"triton_tls_ca_file": pem / "other ca"})
    arguments = [
        "--grpc-address=127.0.0.2",
        "--grpc-use-ssl-mutual=true",
        f"--grpc-root-cert={pem}/ca",
        f"--grpc-server-cert={pem}/server.crt",
        f"--grpc-server-key={pem}/server.key",
    ]

    with triton_server(port, tmp_path, plain, arguments):
        [event] = TritonModels(secure).enrich([CANARY.to_json()]).results
        assert json.loads(event.json)["classification"]["section"]["code"] == "H"
        # A replica is reached by its address, and must prove the name.
        named = secure.model_copy(update={"triton_url": f"triton.example:{port}"})
        renamed = secure.model_copy(update={"triton_url": f"other.example:{port}"})
        assert TritonModels(named, secure.triton_url).canary()
        with pytest.raises(UnavailableError):
            TritonModels(renamed, secure.triton_url).canary()
        for settings in plain, distrusting:
            with pytest.raises(UnavailableError):
                TritonModels(settings).canary()
