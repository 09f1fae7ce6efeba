"""The references stored with the models."""

import shutil

import pytest
import torch
from click.testing import CliRunner

from patentstream.cli.models.references import reference
from patentstream_models.drift.bins import SIGNALS
from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import TrainingRow
from patentstream_models.repository import store
from patentstream_models.repository.live_versions import MANIFEST, SHIPPED, live, write_steps
from patentstream_models.repository.manifest import Manifest, find_reference
from patentstream_models.repository.selection import DEFAULTS
from patentstream_models.training.common import Trained, is_held_out
from patentstream_models.training.versions.recipe import Recipe
from patentstream_models.training.versions.train import train_and_save
from tests.support import REPOSITORY, encoded, real_rows


def titles(count):
    rows = real_rows("applications-2023/train")[:count]
    return b"\n".join(encoded({"id": row["id"], "title": row["title"]}) for row in rows)


def invoke(command, *arguments, stdin):
    result = CliRunner().invoke(command, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.mark.parametrize("folder", sorted(SHIPPED.iterdir()), ids=lambda folder: folder.name)
def test_each_shipped_model_has_a_reference_of_every_signal_from_training_data(folder):
    stored = Manifest.model_validate_json((folder / MANIFEST).read_bytes()).reference

    assert stored.files == ["applications-2023/train.jsonl.gz"]
    signals = SIGNALS[folder.name.partition("-")[0]]
    assert {name: tuple(bins) for name, bins in stored.shares.items()} == {
        name: signal.bins for name, signal in signals.items()
    }


def test_a_users_reference_comes_before_the_shipped_one_and_keeps_the_version(tmp_path):
    version, mine = store.load("value").version, tmp_path / "mine"

    invoke(reference, "-", "-o", mine, "--model", "value", stdin=titles(200))

    assert live(mine) == {"value": version}
    assert store.load("value", mine).version == version
    assert find_reference(version, mine).missing["claims"] == 1
    assert find_reference(version, None).missing["claims"] == 0
    assert find_reference(store.load("classifier").version, mine).missing["claims"] == 0


def test_a_model_stored_without_a_reference_has_none_until_it_is_given_one(tmp_path):
    old = shutil.copytree(REPOSITORY / "tests/released/models-2", tmp_path / "old")
    version = store.load("classifier", old).version
    assert find_reference(version, old) is None

    invoke(reference, "-", "-o", old, stdin=titles(200))

    assert find_reference(version, old).rows == 200
    assert store.load("classifier", old).version == version


def test_a_version_keeps_its_latest_reference_through_a_rollback(tmp_path):
    shipped = find_reference(first := store.load("value").version, None)
    store.set_reference(SHIPPED / "value", tmp_path, shipped)
    changed = shipped.model_copy(update={"rows": 1})
    store.set_reference(store.find("value", tmp_path), tmp_path, changed)
    store.save(tmp_path, "value", store.Weights({"a": torch.ones(1)}), [], {})
    assert find_reference(first, tmp_path).rows == 1  # Triton may still serve it

    store.use(tmp_path, "value", first)

    assert find_reference(first, tmp_path).rows == 1


def test_a_reference_can_be_replaced_after_a_rollout(tmp_path):
    shipped = find_reference(version := store.load("value").version, None)
    store.set_reference(SHIPPED / "value", tmp_path, shipped)
    write_steps(tmp_path, [{"value": version}])

    invoke(reference, "-", "-o", tmp_path, "--model", "value", stdin=titles(200))

    assert find_reference(version, tmp_path).rows == 200


def test_too_few_distinct_filings_are_refused(tmp_path):
    with pytest.raises(TrainingDataError, match="found 150 filings, and a reference needs 200"):
        invoke(reference, "-", "-o", tmp_path, stdin=titles(150) + b"\n" + titles(150))


@pytest.mark.parametrize("model", SIGNALS)
def test_train_stores_a_reference_of_its_held_out_rows(tmp_path, model):
    grants = real_rows("grants-2007/train")[:1_200]
    rows = [TrainingRow(**row | {"claims": row["claims"][:1]}) for row in grants]

    def trainer(sources, _):
        assert [len(list(each)) for each in sources] == [len(rows)]
        return Trained(store.load(model), {})

    new = train_and_save(Recipe(model, DEFAULTS, trainer), {"grants.jsonl": rows}, tmp_path)

    stored = find_reference(new.manifest.version, tmp_path)
    assert stored.rows == sum(map(is_held_out, rows))
    assert stored.shares.keys() == SIGNALS[model].keys()
