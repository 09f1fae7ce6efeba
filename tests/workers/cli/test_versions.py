"""`versions`, and what `train` prints about them."""

import json
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from patentstream.cli import models as commands
from patentstream.cli.models.repository import versions
from patentstream_models.repository import store
from tests.rollout_tools import save
from tests.support import encoded, real_rows


def test_earlier_versions_are_kept_and_can_be_used_again(tmp_path):
    shutil.copytree(store.SHIPPED / "value", tmp_path / "value")
    first, second, third = store.load("value").version, save(tmp_path, 1), save(tmp_path, 2)
    assert store.load("value", tmp_path).version == third

    listed = CliRunner().invoke(versions, [str(tmp_path), "--use", second]).stdout.splitlines()

    assert {line.split()[1] for line in listed[1:]} == {first, second, third}
    assert [line.split()[1] for line in listed if line.endswith("current")] == [second]
    assert store.load("value", tmp_path).tensors["a"] == 1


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


def test_the_help_of_train_imports_neither_torch_nor_numba():
    command = [sys.executable, "-X", "importtime", "-m", "patentstream", "train", "--help"]

    result = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "grant-time" in result.stdout
    assert not {"torch", "numba"} & set(result.stderr.split())
