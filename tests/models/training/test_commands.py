"""Training through the command."""

import json

import pytest

import patentstream
from patentstream_models.repository import store
from tests.support import encoded, examples, real_rows, run


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("classifier", "applications-2023/train"),
        ("claim_type", "applications-2023/train"),
        ("value", "renewals/train"),
        ("grant_time", "grants-2007/train"),
    ],
)
def test_a_model_trained_by_the_command_replaces_the_shipped_one(tmp_path, model, data):
    rows = b"\n".join(map(encoded, real_rows(data)[:800]))

    output = run("train", model.replace("_", "-"), "-", "--output", tmp_path, stdin=rows).stdout

    manifest = json.loads(output)
    [event] = patentstream.enrich(examples()[:1], models_dir=tmp_path)
    assert manifest["data"] == [{"name": "-", "rows": 800}]
    assert getattr(event.models, model) == manifest["version"] != store.load(model).version
    assert event.warnings == []
