import pytest

from patentstream.local.builtin_cluster import BUILTIN_API_VERSION, builtin_cluster
from patentstream.settings import Settings


@pytest.fixture(scope="module")
def demo_settings():
    """The demo's cluster. tests/system has the dashboard on Apache Kafka and Triton."""
    settings = Settings.model_construct(
        kafka_api_version=BUILTIN_API_VERSION, inference="in-process"
    )
    with builtin_cluster(settings.topics) as settings.kafka_bootstrap_servers:
        yield settings
