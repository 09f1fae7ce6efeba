"""The worker needs only the rights of a consumer and a producer, also to notice gaps."""

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from pydantic import SecretStr

from patentstream.kafka.topics import create_topics
from patentstream.local.apache_kafka import apache_kafka
from patentstream.local.processes import free_port
from patentstream.local.services import service_process, wait_until_ready
from patentstream.settings import Settings
from tests.kafka_tools import consume, need_apache_kafka, new_admin, produce, recreate_topic
from tests.support import encoded, eventually, filing, metric

LOGIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_worker="secret";'


def with_rights(open_port, sasl_port):
    """The open port's anonymous user may do anything."""
    controller = f"127.0.0.1:{free_port()}"
    clients = f"PLAINTEXT://127.0.0.1:{open_port},SASL_PLAINTEXT://127.0.0.1:{sasl_port}"
    return {
        "listeners": f"{clients},CONTROLLER://{controller}",
        "controller.quorum.voters": f"1@{controller}",
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT"
        ),
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": LOGIN,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }


def allow(settings, kind, name, operation):
    pattern, admin = ResourcePatternType.LITERAL, new_admin(settings)
    right = AclBinding(kind, name, pattern, "User:worker", "*", operation, AclPermissionType.ALLOW)
    admin.create_acls([right])[right].result(30)


def test_gaps_are_noticed_with_no_right_but_to_read_and_write(inference, tmp_path):
    need_apache_kafka()
    open_port, sasl_port = free_port(), free_port()
    owner = Settings.model_construct(kafka_bootstrap_servers=f"127.0.0.1:{open_port}")
    limited = Settings.model_construct(
        **inference,
        kafka_bootstrap_servers=f"127.0.0.1:{sasl_port}",
        kafka_security_protocol="SASL_PLAINTEXT",
        kafka_sasl_username="worker",
        kafka_sasl_password=SecretStr("secret"),
        metrics_port=free_port(),
    )
    with apache_kafka(open_port, tmp_path / "kafka", with_rights(open_port, sasl_port)):
        create_topics(owner, partitions=1)
        allow(owner, ResourceType.GROUP, owner.consumer_group, AclOperation.READ)
        allow(owner, ResourceType.TOPIC, owner.input_topic, AclOperation.READ)
        for topic in owner.topics[1:]:
            allow(owner, ResourceType.TOPIC, topic, AclOperation.WRITE)
        produce(
            owner.model_copy(update={"input_topic": owner.enriched_topic}), b"an earlier result"
        )

        with service_process("worker", limited, tmp_path / "worker.log") as worker:
            wait_until_ready(worker, limited)
            recreate_topic(owner, owner.input_topic)
            eventually(lambda: metric(limited, "patentstream_gaps_total", cause="recreated"))
            produce(owner, encoded(filing()))

            consume(owner, owner.enriched_topic, 2)
            assert metric(limited, "patentstream_gaps_total", cause="offsets_lost") == 1
