import shutil

import numpy as np
import pytest
import torch

from patentstream_models import extras, store
from patentstream_models.classifier import loading
from patentstream_models.classifier.accurate.encoder import Encoder
from patentstream_models.classifier.accurate.pretrained import find_pretrained
from patentstream_models.classifier.accurate.transformer import Transformer
from patentstream_models.classifier.features import read
from patentstream_models.errors import MissingExtraError, ModelFilesError
from patentstream_models.filing import Filing
from patentstream_models.selection import Selection
from tests.support import examples, need_encoder, run

FILINGS = [Filing(**fields) for fields in examples()[:4]]


@pytest.fixture(scope="module")
def pretrained():
    return find_pretrained(str(need_encoder()))


@pytest.mark.parametrize("for_relevance", [False, True])
def test_our_forward_pass_equals_that_of_transformers(pretrained, for_relevance):
    from transformers import BertModel

    ours = Transformer(pretrained.config, pretrained.tensors, rank=4)
    pieces = torch.tensor([[101, 6046, 3526, 3793, 102], [101, 10764, 102, 0, 0]])
    present = pieces > 0

    with torch.no_grad():
        found = ours(ours.embed(pieces), present, for_relevance)
        expected = BertModel.from_pretrained(need_encoder())(pieces, present).last_hidden_state

    assert found[present].numpy() == pytest.approx(expected[present].numpy(), abs=1e-4)


def test_merging_the_adapters_changes_no_output(pretrained):
    encoder = Encoder(pretrained, outputs=3, rank=4, ignored=[])
    unadapted = encoder.outputs(read(FILINGS))
    for name, tensor in encoder.trained_tensors().items():
        if name.endswith(".up"):
            tensor.normal_(std=0.05)
    adapted = encoder.outputs(read(FILINGS))

    encoder.freeze()

    assert encoder.outputs(read(FILINGS)).numpy() == pytest.approx(adapted.numpy(), abs=1e-3)
    assert (adapted - unadapted).abs().max() > 0.05


def test_relevance_is_conserved_through_the_transformer_but_for_the_biases(pretrained):
    encoder = Encoder(pretrained, outputs=1, rank=4, ignored=[])
    encoder.freeze()
    for name, parameter in encoder.named_parameters():
        if name.endswith("bias"):
            parameter.zero_()
    embedded = encoder.embed(encoder.pieces(read(FILINGS)))
    values = embedded.values.requires_grad_()

    def total(for_relevance):
        [gradient] = torch.autograd.grad(encoder(embedded, for_relevance).sum(), values)
        return (gradient * values).sum((1, 2)).detach().numpy()

    score = encoder(embedded)[:, 0].detach().numpy()
    assert total(for_relevance=True) == pytest.approx(score, abs=1e-3)
    assert total(for_relevance=False) != pytest.approx(score, abs=1e-2)


def test_the_relevance_of_words_has_the_encoders_part_and_the_terms(shipped):
    accurate = shipped("accurate")
    words = read(FILINGS)

    outputs, both = accurate.network.explained(words, accurate.contrast)
    _, of_terms = accurate.network.terms.explained(words, lambda _: accurate.contrast(outputs))

    assert outputs.numpy() == pytest.approx(accurate.network.outputs(words).numpy(), abs=1e-3)
    assert np.corrcoef(both - of_terms, of_terms)[0, 1] > 0.3


def test_an_encoder_from_a_folder_is_checked_against_the_manifest(tmp_path, shipped):
    folder = shutil.copytree(need_encoder(), tmp_path / "encoder")
    selection = Selection(classifier="accurate", encoder_dir=folder)
    assert loading.load_classifier(selection).predict(FILINGS) == shipped("accurate").predict(
        FILINGS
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
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    for folder in own:
        (tmp_path / folder).mkdir()

    assert loading.default_classifier(tmp_path if own else None) == expected


def test_the_manifest_pins_the_encoder():
    encoder = store.load("classifier-accurate").encoder

    assert len(encoder.revision) == 40
    assert len(encoder.sha256["model.safetensors"]) == 64


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)

    assert loading.default_classifier(None) == "fast"
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[accurate\]'"):
        loading.load_classifier(Selection(classifier="accurate"))
