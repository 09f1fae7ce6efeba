import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from patentstream_models.errors import ModelFilesError
from patentstream_models.names import MODELS
from patentstream_models.repository import live_versions, store
from patentstream_models.serving.rollout import roll_out
from tests.rollout_tools import new_version, save, with_wrong_checksum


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


def test_only_the_shipped_claim_model_loads_in_format_1(root):
    version = new_version(root, 1, "claim_type")
    manifest = root / "claim_type" / "versions" / version / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 1}))

    with pytest.raises(ModelFilesError, match="in format 1,"):
        store.load("claim_type", root)


def test_a_damaged_model_stays_an_error_until_it_is_trained_again(root):
    (root / "value" / "manifest.json").write_text("{")
    new_version(root, 1, "claim_type")
    with pytest.raises(ModelFilesError, match="does not hold a readable model"):
        store.load("value", root)

    assert new_version(root, 1) == store.load("value", root).version


def test_a_model_that_was_damaged_for_a_while_is_not_replaced_by_the_shipped_one(root):
    manifest, away = root / "value/manifest.json", root / "away"
    manifest.rename(away)
    new_version(root, 1, "claim_type")
    with pytest.raises(ModelFilesError, match="value unreadable is refused"):
        roll_out(root, [], [], None)

    away.rename(manifest)

    assert store.find("value", root) == root / "value"


def test_one_models_folder_that_is_copied_alone_opens_or_asks_for_a_version(tmp_path):
    first = save(tmp_path, 1)
    (tmp_path / "rollouts.json").unlink()
    assert store.load("value", tmp_path).version == first

    save(tmp_path, 2)
    (tmp_path / "rollouts.json").unlink()
    with pytest.raises(ModelFilesError, match="choose one with --use"):
        store.load("value", tmp_path)


def test_saving_a_version_again_repairs_it(root):
    version = with_wrong_checksum(root)

    assert new_version(root, "checksum") == store.load("value", root).version == version


def test_a_model_whose_folder_is_deleted_is_the_shipped_one_again(root):
    new_version(root, 1, "claim_type")

    shutil.rmtree(root / "claim_type")

    assert store.find("claim_type", root) == store.SHIPPED / "claim_type"


def test_models_that_are_saved_at_the_same_time_all_become_live(tmp_path):
    def save_several(model):
        return [save(tmp_path, number, model) for number in range(10)][-1]

    with ThreadPoolExecutor() as pool:
        latest = dict(zip(MODELS, pool.map(save_several, MODELS), strict=True))

    assert live_versions.live(tmp_path) == latest


@pytest.mark.parametrize("writes", range(3))
def test_a_crash_while_saving_leaves_the_old_version_live(tmp_path, monkeypatch, writes):
    old = save(tmp_path, 1)
    allowed = iter([store.atomic_write] * writes)
    for module in store, live_versions:
        monkeypatch.setattr(module, "atomic_write", lambda path: next(allowed)(path))

    with pytest.raises(StopIteration):
        save(tmp_path, 2)

    assert store.load("value", tmp_path).version == old


def test_the_shipped_weights_keep_no_history(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SHIPPED", tmp_path)
    save(tmp_path, 1), save(tmp_path, 2)

    files = {file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.*")}
    assert files == {"value/manifest.json", "value/weights.safetensors"}


def test_a_wrong_folder_does_not_fall_back_to_the_shipped_models(root):
    with pytest.raises(ModelFilesError, match="holds no models"):
        store.load("value", root / "value")
