"""Models that users trained with a release still load, and still say what they said."""

import shutil

import pytest

import patentstream
from patentstream_models.repository import live_versions, store
from tests.rollout_tools import save
from tests.support import REPOSITORY, examples, json_lines, to_rounding

RELEASED = REPOSITORY / "tests" / "released"
THEN = json_lines((RELEASED / "models-2.jsonl").read_bytes())


def essentials(event):
    """Without `event_id`, which also changes with the logic."""
    found, value, grant = event["classification"], event["value"], event["grant_time"]
    return {
        "models": event["models"],
        "subclasses": [[each["code"], each["probability"]] for each in found["subclasses"]],
        "set": found["prediction_set"],
        "value": [value["probability"], value["low"], value["high"]],
        "claims": [claim["types"][0]["type"] for claim in event["claims"]],
        "grant": [grant["p10_days"], grant["median_days"], grant["p90_days"]],
    }


@pytest.mark.parametrize("then", THEN, ids=lambda event: event["id"])
def test_released_models_give_the_same_result(then):
    filing = [each for each in examples() if each["id"] == then["id"]]

    [now] = patentstream.enrich(filing, models_dir=RELEASED / "models-2")

    assert essentials(now.model_dump(mode="json")) == to_rounding(essentials(then))


# Release d4bdb30 saved value 1, 2 and 3 and grant time 4 into each, and went back to value 2.
# Then it rolled the second folder out to value 1 and the shipped grant time.
LIVE_THEN = {
    "repository-trained": {"value": 2, "grant_time": 4},
    "repository-rolled-out": {"value": 1},
}


def live_numbers(root):
    return {model: store.load(model, root).tensors["a"] for model in live_versions.live(root)}


@pytest.mark.parametrize("name", LIVE_THEN)
def test_a_released_repository_has_the_same_live_versions_and_is_only_read(tmp_path, name):
    root = shutil.copytree(RELEASED / name, tmp_path / name)
    for path in root, *root.rglob("*"):
        path.chmod(0o555)
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}

    assert live_numbers(root) == LIVE_THEN[name]
    assert len(store.versions(root, "value")) == 3
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == before


@pytest.mark.parametrize(
    ("name", "change"), [("repository-trained", {"value": 5}), ("repository-rolled-out", {})]
)
def test_training_into_a_released_repository_goes_live_unless_rolled_out(tmp_path, name, change):
    root = shutil.copytree(RELEASED / name, tmp_path / name)

    save(root, 5)

    assert live_numbers(root) == LIVE_THEN[name] | change
    assert len(store.versions(root, "value")) == 4
