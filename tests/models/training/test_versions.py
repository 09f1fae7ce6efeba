"""Training and comparing from Python."""

import pytest

from patentstream_models.errors import TrainingDataError
from patentstream_models.events.filing import TrainingRow
from patentstream_models.repository import store
from patentstream_models.repository.selection import DEFAULTS
from patentstream_models.training.claim_type import examples
from patentstream_models.training.common import Trained, is_held_out
from patentstream_models.training.value.train import recipe
from patentstream_models.training.versions import comparison
from patentstream_models.training.versions.recipe import Recipe
from patentstream_models.training.versions.train import train_and_save

ROWS = [TrainingRow(id=str(at), title=f"Pot {at}", claims=["A pot."]) for at in range(400)]


def test_a_model_is_trained_and_compared_with_the_live_one(tmp_path, capsys):
    rows = [
        TrainingRow(id=str(at), family_size=at % 20 + 1, outcome={"sold": at % 20 < 10})
        for at in range(400)
    ]

    new = train_and_save(recipe(label="sold", preset="paper"), {"mine": rows}, tmp_path)

    assert store.load("value", tmp_path).version == new.manifest.version
    assert new.previous == store.load("value").version
    assert new.comparison.rows == sum(map(is_held_out, rows))
    assert new.comparison.new["auc"] > 0.95 > new.comparison.live["auc"]
    assert [each.partition(" until")[0] for each in new.warnings] == ["No drift figure"]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("hold_out", "test"),
    [("validation", None), ("first file", None), ("withheld", None), ("refit", ROWS[:9])],
)
def test_both_versions_get_the_same_bounded_rows_that_were_not_learned(
    tmp_path, monkeypatch, hold_out, test
):
    monkeypatch.setattr(comparison, "MAX_TEST_ROWS", 9)
    learned, scored = [], []

    def train(sources, _):
        learned.extend(row for rows in sources for row in rows)
        return Trained(store.Weights({}), {})

    def score(_, rows):
        scored.append(rows)
        return {"rows": len(rows)}

    files = {"first": ROWS[:200], "second": ROWS[200:]}
    train_and_save(
        Recipe("value", DEFAULTS, train, score, bool, hold_out), files, tmp_path, test=test
    )

    before, after = scored
    assert before == after
    assert len(after) == 9
    if hold_out in ("validation", "first file"):
        assert learned == ROWS
        learned = [row for row in learned if not is_held_out(row)]
    if hold_out == "first file":
        assert all(row in files["first"] for row in after)
    assert not {row.id for row in after} & {row.id for row in learned}


def test_a_test_without_usable_rows_is_refused_before_training(tmp_path):
    with pytest.raises(TrainingDataError, match="no rows on which this model can be scored"):
        train_and_save(recipe(), {"mine": ROWS}, tmp_path, test=ROWS)


def test_the_claim_model_learns_from_a_bounded_sample(monkeypatch):
    assert examples.sample_of([*ROWS, *ROWS, TrainingRow(id="no claims")]) == ROWS

    monkeypatch.setattr(examples, "MAX_CHARS", 100_000)
    numbers = [int(row.id) for row in examples.sample_of(ROWS)]

    assert 20 < len(numbers) < 50
    assert min(numbers) < 100 < 300 < max(numbers)
