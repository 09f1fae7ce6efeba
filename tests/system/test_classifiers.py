"""The classifiers other than the default, chosen by the setting and served by Triton."""

import json

import pytest

from patentstream.inference.in_process import InProcessModels
from patentstream.inference.triton import TritonModels
from patentstream.local.processes import free_port
from patentstream.local.triton_server import triton_server
from patentstream.settings import Settings
from patentstream_models.repository import store
from tests.kafka_tools import need_triton
from tests.support import encoded, examples, need_encoder, real_rows, run, to_rounding


@pytest.mark.parametrize(
    ("name", "networks"),
    [("accurate", "none"), ("accurate", "classifier"), ("cnn-bilstm", "classifier")],
)
def test_triton_serves_the_chosen_classifier(tmp_path, name, networks):
    need_triton()
    settings = Settings.model_construct(triton_url=f"127.0.0.1:{(port := free_port())}")
    settings.classifier, settings.triton_networks = name, networks
    if name == "accurate":
        settings.encoder_dir = need_encoder()
    else:
        settings.models_dir = tmp_path / "models"
        rows = b"\n".join(map(encoded, real_rows("applications-2023/train")[:100]))
        run(
            "train",
            "classifier",
            "-",
            "--classifier",
            name,
            "--output",
            settings.models_dir,
            stdin=rows,
        )
    events = list(map(encoded, examples()))  # more than `accurate` takes in one call

    with triton_server(port, tmp_path, settings):
        served = TritonModels(settings).enrich(events)

    in_process = InProcessModels(settings.selection).enrich(events)
    stored = store.load(f"classifier-{name}", settings.models_dir)
    assert served.versions["classifier"] == stored.version
    assert [json.loads(each.json) for each in served.results] == to_rounding(
        [json.loads(each.json) for each in in_process.results]
    )
