import random

import pytest
import torch

import patentstream
from patentstream_models.errors import TrainingDataError
from patentstream_models.repository import store
from patentstream_models.training import classified
from patentstream_models.training.value.examples import read_examples
from patentstream_models.training.value.layers import FlipoutLinear
from patentstream_models.value.label import Label
from tests.models.outcomes import NoClassifier, ask, command, row, valuer


def licensed(rows):
    """The larger the family, the likelier a licence."""
    chance = random.Random(0)
    for number in range(rows):
        size = chance.randrange(1, 30)
        label = "High" if chance.random() < size / 30 else "low"
        fields = {"family_size": size, "num_claims": chance.randrange(1, 40)}
        yield {"id": f"p{number}", **fields, "outcome": {"licensed": label}}


def test_flipout_perturbs_each_row_differently_and_without_bias():
    torch.manual_seed(0)
    layer = FlipoutLinear(6, 3)
    rows = torch.ones(20_000, 6)

    outputs = layer(rows)

    assert len(outputs.unique(dim=0)) > 100
    assert torch.allclose(outputs.mean(0), rows[0] @ layer.mean, atol=2e-3)


def test_the_papers_network_learns_a_label_of_the_users(tmp_path):
    options = ["--preset", "paper", "--label", "licensed", "--meaning", "it is licensed"]

    manifest = command("train", "value", "-", "--output", tmp_path, *options, rows=licensed(600))

    filings = [{"id": "a", "num_claims": 9, "family_size": size} for size in (2, 28, None)]
    small, large, unknown = (e.value for e in patentstream.enrich(filings, models_dir=tmp_path))
    tensors = store.load("value", tmp_path).tensors
    assert [tensors[f"layers.{at}.mean"].shape for at in range(3)] == [(10, 6), (6, 4), (4, 1)]
    assert manifest["metrics"]["auc"] > 0.7
    assert (large.label, large.meaning) == ("licensed", "it is licensed")
    assert small.probability < 0.3 < 0.7 < large.probability
    assert unknown.high - unknown.low > 2 * (large.high - large.low)
    assert {"num_inventors", "section", "text"} <= set(large.unused_factors)


@pytest.mark.parametrize(
    ("spelled", "high"),
    [(True, True), (" HIGH ", True), (1.0, True), ("no", False), (0, False), ("", None)],
)
def test_a_label_may_be_spelled_in_the_usual_ways(spelled, high):
    assert Label.named("outcome.sold").is_high(row(outcome={"sold": spelled})) is high


def test_a_label_that_is_neither_high_nor_low_is_refused():
    with pytest.raises(TrainingDataError, match=r"`outcome\.sold` of 'row-\d+' .* not '3'"):
        Label.named("sold").is_high(row(outcome={"sold": 3}))


def test_of_too_many_rows_a_sample_of_all_files_is_kept(monkeypatch):
    monkeypatch.setattr(classified, "MAX_SAMPLE_ROWS", 100)
    high, low = (
        [row(claims=["1. A pump."], outcome={"renewed_8y": label}) for _ in range(rows)]
        for rows, label in ((750, True), (250, False))
    )

    examples = read_examples([high, high, low], Label(), NoClassifier())

    assert len({each.row.id for each in examples}) == len(examples) == 100
    assert sum(each.high for each in examples) == pytest.approx(75, abs=10)
    assert {(each.row.claims, each.row.num_claims) for each in examples} == {(None, 1)}


def test_the_high_and_the_low_rows_may_come_in_files_of_their_own():
    high, low = (
        [row(num_claims=claims + at % 20, outcome={"renewed_8y": label}) for at in range(150)]
        for claims, label in ((15, True), (1, False))
    )

    model = valuer(high, low, preset="paper")

    assert ask(model, num_claims=3).probability < 0.2 < 0.8 < ask(model, num_claims=30).probability
