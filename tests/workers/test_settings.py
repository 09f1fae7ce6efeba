import os

import pytest

from patentstream.errors import SetupError
from patentstream.settings import ENV_PREFIX, load_settings
from tests.support import run


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith(ENV_PREFIX)]:
        monkeypatch.delenv(name)


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    file = tmp_path / "settings.toml"
    file.write_text('metrics_port = 1\nbatch_size = 1\ninput_topic = "from-file"')
    monkeypatch.setenv("PATENTSTREAM_METRICS_PORT", "2")
    monkeypatch.setenv("PATENTSTREAM_BATCH_SIZE", "2")

    settings = load_settings(file, batch_size="3", input_topic=None)

    assert (settings.input_topic, settings.metrics_port, settings.batch_size) == ("from-file", 2, 3)


def test_a_password_comes_from_a_file_turns_tls_on_and_stays_hidden(tmp_path):
    (tmp_path / "PATENTSTREAM_KAFKA_SASL_PASSWORD").write_text("hunter2\n")

    settings = load_settings(secrets_dir=tmp_path, kafka_sasl_username="worker")

    assert settings.kafka_sasl_password.get_secret_value() == "hunter2"
    assert settings.kafka_protocol == "SASL_SSL"
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_credentials_in_the_environment_may_end_as_a_file_does(monkeypatch, end):
    for name in "SASL_USERNAME", "SASL_PASSWORD", "TLS_KEY_PASSWORD":
        monkeypatch.setenv(f"PATENTSTREAM_KAFKA_{name}", f"two words {end}")

    settings = load_settings()

    assert settings.kafka_sasl_username == "two words "
    assert settings.kafka_sasl_password.get_secret_value() == "two words "
    assert settings.kafka_tls_key_password.get_secret_value() == "two words "


def test_a_password_has_no_flag():
    flags = run("worker", "--help").stdout

    assert b"--kafka-sasl-username" in flags
    assert b"-password" not in flags


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"triton_url": "http://localhost:8001"}, "triton_url: should be host:port"),
        ({"kafka_bootstrap_servers": "a:9092,b"}, "kafka_bootstrap_servers: should be host:port"),
        ({"enriched_topic": "patents.filed"}, "topics must differ"),
        ({"kafka_sasl_username": "worker"}, "go together"),
        ({"kafka_tls_ca_file": __file__, "kafka_security_protocol": "PLAINTEXT"}, "has no TLS"),
        ({"triton_tls_key_file": __file__}, "go together"),
        ({"triton_networks": "value,clasifier"}, "triton_networks: must be all, none, or some of"),
        ({"triton_networks": "all,value"}, "triton_networks: must be all, none, or some of"),
        ({"enrich_instances": 0}, "enrich_instances"),
        ({"batch_sise": 3}, "batch_sise"),
    ],
)
def test_a_bad_setting_is_named(flags, message):
    with pytest.raises(SetupError, match=message):
        load_settings(**flags)
