"""Every setting. A flag overrides the environment, which overrides the secrets and the file."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    DirectoryPath,
    Field,
    FilePath,
    PositiveFloat,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SecretsSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from patentstream.errors import SetupError
from patentstream_models.enrich.parsing import describe_faults
from patentstream_models.names import ClassifierName
from patentstream_models.repository.selection import SELECTING_SETTINGS, DeviceName, Selection
from patentstream_models.serving.configuration import (
    DEFAULT_TIMEOUT_SECONDS,
    SERVER_SETTINGS,
    NetworkNames,
    ServerSettings,
)

ENV_PREFIX = "PATENTSTREAM_"
LOOPBACK = "127.0.0.1"
DEFAULT_PARTITIONS = 6
TOPIC_SETTINGS = ("input_topic", "enriched_topic", "dead_letter_topic", "alerts_topic")
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})")


def _address(text: str) -> str:
    match = _ADDRESS.fullmatch(text.strip())
    if not match or not 0 < int(match[1]) < 2**16:
        raise ValueError("should be host:port, without a scheme such as http://")
    return match[0]


def _addresses(text: str) -> str:
    return ",".join(map(_address, text.split(",")))


def _token(secret: SecretStr) -> SecretStr:
    token = secret.get_secret_value().strip()
    if len(token) < 16:
        raise ValueError("should have 16 characters or more")
    return SecretStr(token)


def _without_line_end(value: object) -> object:
    """A Kubernetes Secret that is made from a file keeps the file's line end."""
    return value.rstrip("\r\n") if isinstance(value, str) else value


Password = Annotated[SecretStr, BeforeValidator(_without_line_end)]
Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    kafka_bootstrap_servers: Annotated[str, AfterValidator(_addresses)] = f"{LOOPBACK}:9092"
    """Brokers as host:port, separated by commas."""
    kafka_api_version: str | None = Field(None, pattern=r"^\d+\.\d+$")
    """Only for a broker that cannot report its version. For librdkafka's built-in cluster: 2.3."""
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = None
    """PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. If unset, credentials or TLS files mean TLS."""
    kafka_tls_ca_file: FilePath | None = None
    """The CA that signed the brokers' certificates (PEM). If unset, the system's CAs."""
    kafka_tls_cert_file: FilePath | None = None
    """The client's certificate, for mutual TLS (PEM)."""
    kafka_tls_key_file: FilePath | None = None
    """The private key of kafka_tls_cert_file (PEM)."""
    kafka_tls_key_password: Password | None = None
    """The password of kafka_tls_key_file."""
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."""
    kafka_sasl_username: Annotated[str, BeforeValidator(_without_line_end)] | None = None
    """The SASL user."""
    kafka_sasl_password: Password | None = None
    """The SASL password."""

    input_topic: Topic = "patents.filed"
    """Where filings arrive."""
    enriched_topic: Topic = "patents.enriched"
    """Where enriched events go."""
    dead_letter_topic: Topic = "patents.dead-letter"
    """Where rejected events go."""
    alerts_topic: Annotated[Topic, Field(max_length=243)] = "patents.alerts"
    """Where `alerts` writes matches. Its state is in a topic of this name plus `.state`."""
    consumer_group: Topic = "patentstream"
    """The workers' Kafka consumer group. Workers in one group share the partitions."""

    inference: Literal["triton", "in-process"] = "triton"
    """Where the worker's models run: triton or in-process."""
    triton_url: Annotated[str, AfterValidator(_address)] = f"{LOOPBACK}:8001"
    """Triton's gRPC address, as host:port. Calls are spread over all addresses of the host."""
    triton_tls: bool = False
    """Use TLS to Triton. Naming any of its TLS files turns it on too."""
    triton_tls_ca_file: FilePath | None = None
    """The CA that signed Triton's certificate (PEM)."""
    triton_tls_cert_file: FilePath | None = None
    """The worker's certificate, for mutual TLS (PEM)."""
    triton_tls_key_file: FilePath | None = None
    """The private key of triton_tls_cert_file (PEM)."""
    models_dir: DirectoryPath | None = None
    """A folder written by `train`. Its models replace the shipped ones."""
    classifier: ClassifierName | None = None
    """fast, accurate, bi-lstm, cnn or cnn-bilstm. If unset, the one that you trained, or else
    accurate on a GPU and fast on a CPU."""
    encoder_dir: DirectoryPath | None = None
    """A folder with the pretrained encoder of `accurate`. If unset, it comes from Hugging Face."""
    device: DeviceName | None = None
    """Where the models run: cpu, cuda or cuda:N. If unset, the device that Triton assigns, or
    without Triton a GPU if there is one."""
    triton_networks: NetworkNames | None = None
    """Which networks Triton serves as separate models: their names, all or none. If unset, all on
    a GPU and none on a CPU."""
    enrich_instances: int = Field(1, ge=1, le=256)
    """How many batches a Triton enriches at once. Each instance takes a core."""
    candidate: str | None = None
    """Stored versions, separated by commas, that this Triton serves in place of the live ones."""
    shadow_url: Annotated[str, AfterValidator(_address)] | None = None
    """A second Triton, as host:port, whose answers a worker compares and never publishes."""
    shadow_share: float = Field(0.1, gt=0, le=1)
    """The share of the filings that also go to shadow_url."""
    model_timeout_seconds: PositiveFloat = DEFAULT_TIMEOUT_SECONDS
    """How long the models may take for a batch. Give Triton and the workers the same value."""

    batch_size: int = Field(384, ge=1, le=4_096)
    """The most events in a batch. A batch never waits to fill."""
    startup_timeout_seconds: PositiveFloat = 30.0
    """How long to wait for Kafka, the topics and Triton before giving up."""
    drain_seconds: PositiveFloat = 10.0
    """How long batches in flight may take to finish on SIGTERM or a rebalance. On SIGTERM, the
    worker exits at most 5 s after that."""
    stall_seconds: PositiveFloat = 300.0
    """/healthz fails after this long without progress or a retry, but never before twice the
    deadline of a call to Triton."""
    metrics_host: str = LOOPBACK
    """The address that /metrics, /healthz and /readyz listen on."""
    metrics_port: int = Field(9108, ge=1, le=65_535)
    """A worker's port for /metrics, /healthz and /readyz."""
    alerts_metrics_port: int = Field(9109, ge=1, le=65_535)
    """The port of `alerts` for /metrics, /healthz and /readyz."""
    dashboard_host: str = LOOPBACK
    """The address that the dashboard listens on. Any but loopback needs dashboard_token."""
    dashboard_port: int = Field(8050, ge=1, le=65_535)
    """The port that the dashboard listens on."""
    dashboard_token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    """What visitors sign in with: 16 characters or more, such as from `openssl rand -hex 16`."""
    dashboard_data_dir: Path | None = None
    """The folder of the dashboard's history. If unset, a private one in the user's data folder."""
    dashboard_history_filings: int = Field(100_000, ge=1)
    """How many of the latest filings the dashboard keeps."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """debug, info, warning or error. Libraries log warnings and errors only."""
    secrets_dir: DirectoryPath | None = None
    """A folder with one file per secret, named like its environment variable."""

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if len(set(topics := self.topics + self.alert_topics)) < len(topics):
            raise ValueError("the input, enriched, dead-letter and alerts topics must differ")
        uses_sasl = self.kafka_protocol.startswith("SASL")
        if {bool(self.kafka_sasl_username), bool(self.kafka_sasl_password)} != {uses_sasl}:
            raise ValueError(
                "kafka_sasl_username, kafka_sasl_password and a SASL protocol go together"
            )
        if self._names_kafka_tls_file and not self.kafka_protocol.endswith("SSL"):
            raise ValueError(f"a Kafka TLS file is named, but {self.kafka_protocol} has no TLS")
        for server in ("kafka", "triton"):
            cert, key = f"{server}_tls_cert_file", f"{server}_tls_key_file"
            if bool(getattr(self, cert)) != bool(getattr(self, key)):
                raise ValueError(f"{cert} and {key} go together")
        return self

    @property
    def topics(self) -> tuple[str, str, str]:
        """The topics that a worker needs."""
        return self.input_topic, self.enriched_topic, self.dead_letter_topic

    @property
    def alerts_state_topic(self) -> str:
        return f"{self.alerts_topic}.state"

    @property
    def alert_topics(self) -> tuple[str, str]:
        return self.alerts_topic, self.alerts_state_topic

    @property
    def selection(self) -> Selection:
        return Selection(**self.model_dump(include=SELECTING_SETTINGS))

    @property
    def triton_configuration(self) -> ServerSettings:
        return ServerSettings.from_settings(self.model_dump(include=SERVER_SETTINGS))

    @property
    def triton_deadline_seconds(self) -> float:
        """Long enough for Triton to report a hung model, so that a missed deadline is an outage.

        The model may time out in a merged batch, be restarted, and time out again alone.
        """
        return 3 * self.model_timeout_seconds + 15

    @property
    def triton_uses_tls(self) -> bool:
        return self.triton_tls or bool(self.triton_tls_ca_file or self.triton_tls_cert_file)

    @property
    def kafka_protocol(self) -> str:
        if self.kafka_security_protocol:
            return self.kafka_security_protocol
        if self.kafka_sasl_username:
            return "SASL_SSL"
        return "SSL" if self._names_kafka_tls_file else "PLAINTEXT"

    @property
    def _names_kafka_tls_file(self) -> bool:
        return bool(self.kafka_tls_ca_file or self.kafka_tls_cert_file)


def load_settings(config_file: Path | None = None, **flags: Any) -> Settings:
    values = EnvSettingsSource(Settings)() | {k: v for k, v in flags.items() if v is not None}
    try:
        from_file = tomllib.loads(config_file.read_text("utf-8-sig")) if config_file else {}
        secrets_dir = (from_file | values).get("secrets_dir")
        secrets = SecretsSettingsSource(Settings, secrets_dir)() if secrets_dir else {}
        return Settings(**from_file | secrets | values)
    except ValidationError as error:
        raise SetupError(f"Bad setting: {describe_faults(error)}") from None
    except SettingsError as error:
        raise SetupError(f"Bad setting: {error}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SetupError(f"{config_file} is not valid TOML: {error}") from None
