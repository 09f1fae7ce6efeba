import json
import shutil

import pytest

from patentstream_models.errors import ModelFilesError
from patentstream_models.names import MODELS
from patentstream_models.repository import store


@pytest.fixture
def root(tmp_path):
    shutil.copytree(store.SHIPPED / "value", tmp_path / "value")
    return tmp_path


@pytest.mark.parametrize("model", MODELS)
def test_each_shipped_model_names_its_data_and_none_is_a_test_file(model):
    manifest = json.loads((store.SHIPPED / model / "manifest.json").read_text())

    assert store.load(model).version == manifest["version"]
    assert manifest["metrics"]
    assert sum(file["rows"] for file in manifest["data"]) > 5_000
    assert not [file for file in manifest["data"] if "test" in file["name"]]


def test_shipped_weights_stay_small():
    assert sum(file.stat().st_size for file in store.SHIPPED.glob("*/*")) < 25e6


def test_damaged_weights_are_refused(root):
    with (root / "value" / "weights.safetensors").open("ab") as file:
        file.write(b"\0")

    with pytest.raises(ModelFilesError, match="checksum"):
        store.load("value", root)


@pytest.mark.parametrize("number", [1, 99])
def test_another_format_is_refused(root, number):
    manifest = root / "value" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": number}))

    with pytest.raises(ModelFilesError, match=f"in format {number},"):
        store.load("value", root)


def test_a_wrong_folder_does_not_fall_back_to_the_shipped_models(root):
    with pytest.raises(ModelFilesError, match="holds no models"):
        store.load("value", root / "value")
