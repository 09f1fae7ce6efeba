"""What the claim model learns from, and how it is scored."""

import numpy as np
import pytest
import torch
from pydantic_core import to_jsonable_python

from patentstream_models.claim_type.features import POSITIONS, read_words
from patentstream_models.claim_type.network import PADDING, forward, load_network
from patentstream_models.claim_type.predict import ClaimTyper
from patentstream_models.enrich.parsing import parse_with_warnings
from patentstream_models.errors import TrainingDataError
from patentstream_models.events.claims import TypeProbability
from patentstream_models.events.filing import Filing, TrainingRow
from patentstream_models.networks.forward import with_torch
from patentstream_models.repository import store
from patentstream_models.text.scanning import stem
from patentstream_models.training.claim_type import train as training
from patentstream_models.training.claim_type.evaluate import evaluate
from patentstream_models.training.claim_type.evaluation_row import EvaluationRow
from patentstream_models.training.claim_type.examples import questions_of, rule_labelled
from patentstream_models.training.claim_type.fit import Parameters
from patentstream_models.training.claim_type.scores import accuracies
from patentstream_models.training.common import arrays_of
from tests.models.patents.claim_tools import answers
from tests.support import examples, real_rows, to_rounding


def types(**probabilities):
    return [TypeProbability(type=name, probability=each) for name, each in probabilities.items()]


def evaluated(*rows):
    rows = [EvaluationRow(id=str(at), **row) for at, row in enumerate(rows)]
    return evaluate(store.load("claim_type"), rows)


def words_of(example, variant):
    """By position."""
    return {
        position: stem(word)
        for run in read_words(questions_of([example]), variant)
        for position, word in zip(run.position.tolist(), run.spelling.strings(), strict=True)
    }


def test_the_forward_pass_is_torchs_encoder_layer_on_numpy_and_on_torch():
    torch.manual_seed(0)
    module = Parameters(50)
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    words = torch.randint(1, 50, (70, POSITIONS)) * (torch.rand(70, POSITIONS) < 0.6)
    hidden = module.words[words] + module.positions
    hidden = module.block(hidden, src_key_padding_mask=words == PADDING)
    means = [row[kept].mean(0) for row, kept in zip(hidden, words != PADDING, strict=True)]
    expected = module.head(torch.stack(means)).detach().numpy()

    weights = store.Weights(arrays_of(module.state_dict()), {"kind": "transformer"})
    for network in load_network(weights, "cpu"), with_torch(forward, weights.tensors, "cpu"):
        np.testing.assert_allclose(network({"words": words.numpy()})["logits"], expected, atol=1e-4)


def test_the_type_word_is_hidden_in_every_field():
    filing = Filing(
        id="a",
        title="Oil pump and method",
        abstract="A pump moves oil.",
        claims=["A rotary pump for oil, the pump comprising a sealing device."],
    )

    [example] = rule_labelled([filing])

    claim = dict(enumerate(["for", "oil", "comprising", "sealing", "rotary"]))
    title, abstract = {40: "oil", 41: "and"}, {52: "move", 53: "oil"}
    assert (example.label, example.confidence) == ("apparatus", "medium")
    assert words_of(example, "claim") == claim
    assert words_of(example, "title") == claim | title
    assert words_of(example, "abstract") == claim | title | abstract


def test_the_largest_variant_learns_from_sure_labels_and_serves_any_filing(monkeypatch):
    fit, seen = training.fit, []
    monkeypatch.setattr(training, "fit", lambda some, *rest: seen.extend(some) or fit(some, *rest))
    rows = [TrainingRow(**row) for row in real_rows("applications-2023/train")[:300]]

    weights, metrics = training.train([rows], iter, ["abstract"], ["natural"])

    assert {example.confidence for example in seen} == {"high"}
    assert metrics["training_claims"] == len(seen)
    typer = ClaimTyper(weights)
    filings = [*(Filing(**each) for each in examples()), Filing(id="a", claims=["A stapler."])]
    alone = [to_jsonable_python(answers(typer, [filing])[0]) for filing in filings]
    assert to_jsonable_python(answers(typer, filings)) == to_rounding(alone)


def test_too_few_claims_to_learn_from_is_an_error():
    with pytest.raises(TrainingDataError, match="plainly name their type"):
        training.train([[TrainingRow(**each) for each in examples()]], iter, ["claim"], ["natural"])


def test_the_revised_rules_accept_a_second_type_and_a_use_as_a_method():
    found = [types(system=0.6, apparatus=0.4), types(use=1), types(medium=1), types(system=1), []]
    accepted = [["apparatus"], ["method"], ["system", "medium"], ["method"], ["method"]]

    assert accuracies(found, accepted) == {"strict": 0.2, "revised": 0.6}


def test_labelled_claims_are_scored_beside_rules_alone():
    report = evaluated(
        {"claim": "1. A pump.", "types": ["apparatus"]},
        {"claim": "A stapler comprising a housing and a pivoted lever.", "types": ["apparatus"]},
        {"claim": "A method of stapling.", "types": ["system"], "label": "process"},
        {"claim": "A pump.", "label": "process"},
    )

    assert report.figures["first_type_accepted"] == pytest.approx(2 / 3)
    assert report.figures["category_agrees"] == 0.5
    assert [
        (row["type"], row["claims"], row["together"], row["rules_alone"])
        for row in report.tables["recall_by_type"]
    ] == [("apparatus", 2, 1, 0.5), ("system", 1, 0, 0)]


def test_rows_without_claims_are_an_error():
    with pytest.raises(TrainingDataError, match="live claims, or labelled claims"):
        evaluated({"title": "A pot"})


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"claim": "A pot."}, "needs `types` or `label`"),
        ({"claim": "A pot.", "types": ["pot"]}, "types.0: Input should be 'method'"),
        ({"claim": "1. (canceled)", "label": "product"}, "empty or cancelled"),
    ],
)
def test_a_bad_labelled_claim_gets_a_reason(fields, reason):
    assert reason in parse_with_warnings(EvaluationRow, {"id": "a", **fields})[0].reason


def test_a_filings_own_label_field_is_ignored():
    row, _ = parse_with_warnings(EvaluationRow, {"id": "a", "claims": ["A pot."], "label": 7})

    assert row.label is None
