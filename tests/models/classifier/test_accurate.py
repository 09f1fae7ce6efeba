import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

from patentstream_models import extras
from patentstream_models.classifier import loading
from patentstream_models.classifier.accurate.encoder import Encoder
from patentstream_models.classifier.accurate.network import AccurateNetwork
from patentstream_models.classifier.accurate.precision import FULL, HALF, REDUCED, best_precision
from patentstream_models.classifier.accurate.pretrained import find_pretrained
from patentstream_models.classifier.accurate.reader import WordPieceReader
from patentstream_models.classifier.accurate.transformer import LengthGroup, Transformer
from patentstream_models.classifier.features import STOP_WORDS, read
from patentstream_models.columns.ragged import rows_of
from patentstream_models.errors import MissingExtraError, ModelFilesError
from patentstream_models.events.filing import Filing
from patentstream_models.networks import devices
from patentstream_models.repository import store
from patentstream_models.repository.selection import Selection
from tests.models.classifier.answers import answers_of
from tests.support import examples, need_encoder, run

FILINGS = [Filing(**fields) for fields in examples()[:4]]


@pytest.fixture(scope="module")
def pretrained():
    return find_pretrained(str(need_encoder()))


@pytest.fixture(scope="module")
def pieces(pretrained):
    return lambda filings: WordPieceReader(pretrained.tokenizer, STOP_WORDS)(read(filings))


@pytest.fixture(scope="module")
def networks(pretrained):
    weights = store.load("classifier-accurate")
    return {each: AccurateNetwork(weights, pretrained, precision=each) for each in (FULL, REDUCED)}


@pytest.mark.parametrize("saved", [None, []], ids=["plain", "for relevance"])
def test_our_forward_pass_equals_that_of_transformers(pretrained, saved):
    from transformers import BertModel

    ours = Transformer(pretrained.config, safetensors.torch.load_file(pretrained.weights), rank=4)
    pieces = torch.tensor(
        [[101, 6046, 3526, 3793, 102], [101, 10764, 102, 0, 0], [101, 3526, 102, 0, 0]]
    )
    present = pieces > 0

    with torch.no_grad():
        embedded = ours.embed(pieces[present], present.nonzero()[:, 1])
        found = ours(
            embedded, [LengthGroup(rows=1, length=5), LengthGroup(rows=2, length=3)], saved
        )
        expected = BertModel.from_pretrained(need_encoder())(pieces, present).last_hidden_state

    assert found.numpy() == pytest.approx(expected[present].numpy(), abs=1e-4)


def test_merging_the_lora_weights_changes_no_output(pretrained, pieces):
    encoder = Encoder(pretrained, outputs=3, rank=4)
    unadapted = encoder.logits(pieces(FILINGS))
    for name, tensor in encoder.trained_tensors().items():
        if name.endswith(".up"):
            tensor.normal_(std=0.05)
    adapted = encoder.logits(pieces(FILINGS))

    encoder.freeze(FULL)

    assert encoder.logits(pieces(FILINGS)).numpy() == pytest.approx(adapted.numpy(), abs=1e-3)
    assert (adapted - unadapted).abs().max() > 0.05


def test_relevance_is_conserved_through_the_transformer_without_biases(pretrained, pieces):
    encoder = Encoder(pretrained, outputs=1, rank=4)
    encoder.freeze(FULL)
    for name, parameter in encoder.named_parameters():
        if name.endswith("bias"):
            parameter.zero_()
    embedded = encoder.embed(pieces(FILINGS))

    def total(explain):
        _, per_token = explain(embedded, torch.ones_like)
        return np.bincount(embedded.row, per_token)

    score = encoder(embedded)[:, 0].numpy()
    assert total(encoder.relevance) == pytest.approx(score, abs=1e-3)
    assert total(encoder.gradient_times_input) != pytest.approx(score, abs=1e-2)


def test_gradient_times_input_predicts_the_effect_of_a_slightly_weaker_token(networks, pieces):
    encoder = networks[FULL].encoder
    embedded = encoder.embed(pieces([Filing(id="a", title=FILINGS[0].title)]))

    outputs, per_token = encoder.gradient_times_input(embedded, torch.ones_like)

    strongest, weaker = per_token.abs().argmax(), embedded.values.clone()
    weaker[strongest] -= 0.01 * encoder.without_positions(embedded)[strongest]
    fall = (outputs - encoder(embedded._replace(values=weaker))).sum().item()
    assert fall == pytest.approx(0.01 * per_token[strongest].item(), rel=0.05)
    assert abs(fall) > 0.01


def explained(classifier, network, filings):
    reading = classifier.reader(read(filings))
    outputs = network.explained(reading.tensors, classifier.contrast)
    return outputs["logits"], reading.relevance(outputs)


def test_reduced_precision_stays_close_to_full(shipped, networks):
    logits, relevance = explained(shipped("accurate"), networks[REDUCED], FILINGS)

    exact_logits, exact_relevance = explained(shipped("accurate"), networks[FULL], FILINGS)
    assert 0 < np.abs(logits - exact_logits).max() < 0.05
    assert np.linalg.norm(relevance - exact_relevance) < 0.02 * np.linalg.norm(exact_relevance)


def test_a_filing_alone_gets_the_result_that_it_gets_in_a_batch(shipped, networks):
    accurate = shipped("accurate")
    filings = [Filing(id="a", title=each.title) for each in FILINGS] + FILINGS * 2
    document = rows_of(read(filings).distinct.sizes)

    for network in networks[FULL], accurate.uncalibrated.network:
        logits, relevance = explained(accurate, network, filings)
        for at in 0, 3, 4, 11:
            alone, its_relevance = explained(accurate, network, [filings[at]])
            assert alone[0] == pytest.approx(logits[at], abs=5e-5)
            assert its_relevance == pytest.approx(relevance[document == at], abs=5e-5)


@pytest.mark.parametrize(
    ("device", "has_bfloat16", "expected"),
    [("cpu", True, REDUCED), ("cpu", False, FULL), ("cuda", True, HALF)],
)
def test_precision_is_reduced_only_on_a_device_that_gains_by_it(
    monkeypatch, device, has_bfloat16, expected
):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bfloat16)

    assert best_precision(torch.device(device)) == expected


def test_a_words_relevance_is_the_sum_of_the_encoders_and_the_linear_models(shipped):
    accurate, words = shipped("accurate"), read(FILINGS)
    reading = accurate.reader(words)

    outputs = accurate.network(reading.tensors)

    of_terms, of_pieces = (
        reading.relevance(outputs | {other: 0 * outputs[other]})
        for other in ("piece_relevance", "relevance")
    )
    assert outputs["logits"] == pytest.approx(accurate.uncalibrated.logits(words), abs=1e-3)
    assert reading.relevance(outputs) == pytest.approx(of_terms + of_pieces, abs=1e-6)
    assert np.corrcoef(of_pieces, of_terms)[0, 1] > 0.3


def test_an_encoder_from_a_folder_is_checked_against_the_manifest(tmp_path, shipped):
    folder = shutil.copytree(need_encoder(), tmp_path / "encoder")
    selection = Selection(classifier="accurate", encoder_dir=folder)
    assert answers_of(loading.load_classifier(selection), FILINGS) == answers_of(
        shipped("accurate"), FILINGS
    )

    with (folder / "model.safetensors").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ModelFilesError, match=r"model\.safetensors does not match the checksum"):
        loading.load_classifier(selection)

    (folder / "tokenizer.json").unlink()
    with pytest.raises(ModelFilesError, match=r"lacks tokenizer\.json"):
        loading.load_classifier(selection)


def test_without_the_hub_the_message_says_what_to_do(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}

    result = run("enrich", "--classifier", "accurate", "-", stdin=b"", status=1, env=offline)

    assert "could not be fetched from Hugging Face" in result.stderr
    assert "encoder_dir" in result.stderr


@pytest.mark.parametrize(
    ("has_gpu", "own", "expected"),
    [
        (False, [], "fast"),
        (True, [], "accurate"),
        (True, ["value"], "accurate"),
        (True, ["classifier"], "fast"),
        (False, ["classifier-cnn"], "cnn"),
        (False, ["classifier", "classifier-accurate"], "fast"),
        (True, ["classifier", "classifier-accurate"], "accurate"),
    ],
)
def test_the_default_follows_the_machine_and_prefers_a_users_own_model(
    tmp_path, monkeypatch, has_gpu, own, expected
):
    monkeypatch.setattr(devices, "_gpus_of_driver", lambda: int(has_gpu))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(has_gpu))
    for folder in own:
        (tmp_path / folder).mkdir()

    assert loading.default_classifier(Selection(models_dir=tmp_path if own else None)) == expected


def test_the_manifest_pins_the_encoder():
    encoder = store.load("classifier-accurate").encoder

    assert len(encoder.revision) == 40
    assert len(encoder.sha256["model.safetensors"]) == 64


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: name == "torch")
    monkeypatch.setattr(devices, "_gpus_of_driver", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)

    assert loading.default_classifier(Selection()) == "fast"
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[accurate\]'"):
        loading.load_classifier(Selection(classifier="accurate"))
