"""A model repository's versions, and their comparison after training."""

import json
import shutil

import pytest
import torch
from click.testing import CliRunner

from patentstream.cli import models as commands
from patentstream.cli.models import comparison
from patentstream.cli.models.comparison import Comparison, Trial
from patentstream.cli.models.repository import versions
from patentstream_models.events.filing import TrainingRow
from patentstream_models.repository import store
from patentstream_models.training.claim_type import examples
from patentstream_models.training.common import is_held_out
from tests.support import encoded, real_rows

ROWS = [TrainingRow(id=str(at), title=f"Pot {at}", claims=["A pot."]) for at in range(400)]


def save(root, number):
    return store.save(root, "value", store.Weights({"a": torch.tensor([number])}), [], {}).version


def test_earlier_versions_are_kept_and_can_be_used_again(tmp_path):
    shutil.copytree(store.SHIPPED / "value", tmp_path / "value")
    first, second, third = store.load("value").version, save(tmp_path, 1), save(tmp_path, 2)
    assert store.load("value", tmp_path).version == third

    listed = CliRunner().invoke(versions, [str(tmp_path), "--use", second]).stdout.splitlines()

    assert {line.split()[1] for line in listed[1:]} == {first, second, third}
    assert [line.split()[1] for line in listed if line.endswith("current")] == [second]
    assert store.load("value", tmp_path).tensors["a"] == 1


@pytest.mark.parametrize("writes", range(4))
def test_a_crash_while_saving_leaves_the_old_version_or_the_new(tmp_path, monkeypatch, writes):
    numbers = {save(tmp_path / "other", 2): 2, save(tmp_path, 1): 1}
    allowed = iter([store.replacing] * writes)
    monkeypatch.setattr(store, "replacing", lambda path: next(allowed)(path))

    with pytest.raises(StopIteration):
        save(tmp_path, 2)

    loaded = store.load("value", tmp_path)
    assert loaded.tensors["a"] == numbers[loaded.version]


def test_the_shipped_weights_keep_no_history(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SHIPPED", tmp_path)
    save(tmp_path, 1), save(tmp_path, 2)

    assert len(list(tmp_path.rglob("*.safetensors"))) == 1


@pytest.mark.parametrize(
    ("method", "given"), [("held out", None), ("withheld", None), ("own figures", ROWS[:9])]
)
def test_both_versions_get_the_same_bounded_rows_that_were_not_learned(monkeypatch, method, given):
    monkeypatch.setattr(comparison, "MAX_TEST_ROWS", 9)
    scored = []
    trial = Trial(lambda _, rows: scored.append(rows) or {"rows": len(rows)}, bool, method)
    compared = Comparison(trial, given)

    learned = list(compared.training_rows(ROWS, 0))
    compared.show(store.Weights({}), store.Weights({}), {})

    if method == "held out":
        assert learned == ROWS
        learned = [row for row in learned if not is_held_out(row)]
    before, after = scored
    assert before == after
    assert len(after) == 9
    assert not {row.id for row in after} & {row.id for row in learned}


def test_train_prints_the_new_version_beside_the_current_one(tmp_path):
    rows = b"\n".join(map(encoded, real_rows("renewals/train")[:300]))
    arguments = ["value", "-", "--output", str(tmp_path), "--preset", "paper"]

    result = CliRunner().invoke(commands.train, arguments, rows, catch_exceptions=False)

    manifest = json.loads(result.stdout)
    table = {line.split()[0]: line.split()[1:] for line in result.stderr.splitlines() if line}
    assert table["figure"] == ["current", store.load("value").version, "new", manifest["version"]]
    assert list(map(float, table["rows"])) == [manifest["metrics"]["rows"]] * 2
    assert float(table["auc"][1]) == pytest.approx(manifest["metrics"]["auc"], abs=1e-3)
    assert table["auc"][0] != table["auc"][1]
    assert "No drift figure" in result.stderr  # too few rows are held out for a reference


def test_the_claim_model_learns_from_a_bounded_sample(monkeypatch):
    assert examples.sample_of([*ROWS, *ROWS, TrainingRow(id="no claims")]) == ROWS

    monkeypatch.setattr(examples, "MAX_CHARS", 100_000)
    numbers = [int(row.id) for row in examples.sample_of(ROWS)]

    assert 20 < len(numbers) < 50
    assert min(numbers) < 100 < 300 < max(numbers)
