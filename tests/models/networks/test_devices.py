"""The GPU's path, as far as a machine without one can follow it."""

import re
import subprocess
import sys
from itertools import cycle, islice

import pytest
import torch
from pydantic import ValidationError

import patentstream
from benchmarks import gpu as script
from patentstream.errors import UnavailableError
from patentstream.inference.in_process import InProcessModels
from patentstream_models.classifier.features import read
from patentstream_models.classifier.loading import default_classifier
from patentstream_models.classifier.paper.embedding import SubwordEmbedding
from patentstream_models.classifier.paper.network import PaperNetwork
from patentstream_models.errors import DeviceError
from patentstream_models.events.filing import Filing
from patentstream_models.names import CLASSIFIERS, CPU, MODELS, folder_of
from patentstream_models.networks import forward
from patentstream_models.networks.devices import find_device
from patentstream_models.repository import store
from patentstream_models.repository.selection import Selection
from patentstream_models.serving.configuration import ServerSettings
from patentstream_models.serving.copy_triton_repo import TRITON_REPO
from patentstream_models.serving.warm_up import warm_network
from patentstream_models.training.common import arrays_of
from tests.models.networks.simulated_gpu import GPU, simulated_gpu
from tests.support import REPOSITORY, examples, need_encoder

STAPLER = Filing(id="a", title="Stapler", claims=["1. A stapler."])  # which no rule settles
FILINGS = [STAPLER, *map(Filing.model_validate, examples()[:4]), *script.ODD_FILINGS]


@pytest.fixture(scope="module")
def batch(models):
    return lambda filings: (filings, models.enricher.classifier.classes(filings))


def untrained(architecture, root):
    torch.manual_seed(0)
    shipped = store.load("classifier").config
    embedding = SubwordEmbedding(1, width=4)
    torch.nn.init.normal_(embedding.table)
    network = PaperNetwork(architecture, embedding, len(shipped["labels"]))
    config = shipped | {"architecture": architecture, "words": ["stapler"], "ignored": ["the"]}
    weights = store.Weights(arrays_of(network.state_dict()), config)
    store.save(root, folder_of(architecture), weights, [], {})
    return root


@pytest.mark.parametrize("name", script.NAMES)
def test_the_gpu_gives_the_cpus_answers_with_a_fixed_number_of_transfers(name, batch, tmp_path):
    if name == "accurate":
        need_encoder()
    root = untrained(name, tmp_path) if name in CLASSIFIERS[2:] else None
    selection = Selection(models_dir=root, device="cuda")
    reference = script.load_reference(name, selection)

    with simulated_gpu() as gpu:
        model = script.load(name, selection)
        with_blank_alone = [batch(FILINGS), batch(FILINGS[-3:-2])]
        agreement = script.check(name, model, reference, with_blank_alone, str(GPU))
        transfers = []
        for size in 1, 12 if name == "accurate" else 100:
            gpu.uploads = gpu.waits = 0
            script.answer(name, model, batch(list(islice(cycle(FILINGS), size))))
            transfers.append((gpu.uploads, gpu.waits))
        if name in CLASSIFIERS:  # what `evaluate` and `train` ask
            _, reader, network = model.uncalibrated
            tensors = reader(read(FILINGS[:1])).tensors
            outputs = network.explained(tensors, model.contrast, by_gradient=True)
            assert network.logits(tensors) == pytest.approx(outputs["logits"], abs=0.02)

    assert agreement.holds, str(agreement)
    (uploads, waits), of_many = transfers
    assert (uploads, waits) == of_many
    assert 1 <= uploads <= 12
    assert 1 <= waits <= 6


@pytest.mark.parametrize("name", ["fast", *MODELS[1:]])
def test_the_simulation_notices_inputs_left_on_the_host(name, batch, monkeypatch):
    with simulated_gpu():
        model = script.load(name, Selection(device="cuda"))
        monkeypatch.setattr(forward, "to_device", lambda array, _: torch.tensor(array))

        with pytest.raises(RuntimeError, match="two devices"):
            script.answer(name, model, batch(FILINGS))


def test_the_simulation_refuses_numpy_and_counts_a_loop_over_items():
    with simulated_gpu() as gpu:
        values = torch.arange(5).to(GPU) * 2

        assert [int(each) for each in values] == [0, 2, 4, 6, 8]
        assert (gpu.uploads, gpu.waits) == (1, 5)
        with pytest.raises(TypeError):
            values.numpy()


def test_the_default_classifier_follows_the_device_and_not_the_machine():
    with simulated_gpu():
        assert (find_device(None), find_device("cpu")) == (str(GPU), CPU)
        assert default_classifier(Selection(device="cuda:0")) == "accurate"
        assert default_classifier(Selection(device="cpu")) == "fast"


def test_a_device_that_is_not_there_or_is_none_is_refused():
    with simulated_gpu(), pytest.raises(DeviceError, match=r"cuda:1.*PATENTSTREAM_DEVICE=cpu"):
        patentstream.enrich([STAPLER], device=" CUDA:1")
    with pytest.raises(ValidationError, match="must be cpu, cuda"):
        Selection(device="gpu")


def test_triton_chooses_the_device():
    told = {"model_instance_kind": "GPU", "model_instance_device_id": "3"}

    device_of_instance = ServerSettings().for_backend().device_of_network
    assert device_of_instance(told) == "cuda:3"
    assert device_of_instance(told | {"model_instance_kind": "CPU"}) == "cpu"
    for name in MODELS:
        assert "kind: KIND_AUTO" in (TRITON_REPO / name / "config.pbtxt").read_text()


@pytest.mark.parametrize("name", MODELS)
def test_the_warm_up_reaches_the_gpu_and_a_restart_returns_there(name):
    with simulated_gpu() as gpu:
        _, loaded = warm_network(name, Selection(classifier="fast", device="cuda:0"))

    assert gpu.waits
    assert loaded.selection.device == "cuda:0"


def test_in_process_no_filing_is_blamed_for_a_lack_of_gpu_memory():
    models = InProcessModels()
    sound = models.enricher.value.predict

    def short_of_memory(table, classes):
        if STAPLER.title in table["title"]:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")
        return sound(table, classes)

    models.enricher.value.predict = short_of_memory

    with pytest.raises(UnavailableError, match="on the GPU"):
        models.enrich_filings(FILINGS)


TINY = ["--device=cpu", "--checked=4", "--batch-sizes=1", "--seconds=0"]


def test_the_script_runs_on_the_cpu_and_says_when_it_repeats_the_examples(monkeypatch, capsys):
    monkeypatch.setattr(script, "REAL_FILINGS", REPOSITORY / "absent")

    assert script.main([*TINY, f"--encoder-dir={need_encoder()}"]) == 0

    report = capsys.readouterr().out
    assert "examples are repeated" in report
    assert re.findall(r"(\w+) agrees", report) == ["fast", "accurate", *MODELS[1:]]
    assert len(re.findall(r"/s whole +[\d,]+/s network", report)) == 5


@pytest.mark.parametrize("change", [0.01, float("nan")])
def test_the_script_fails_on_a_model_that_disagrees(change, monkeypatch, capsys):
    load_reference = script.load_reference

    def shifted(name, selection):
        model = load_reference(name, selection)
        if name == "value":
            sound = model.network
            model.network = lambda inputs: {n: t + change for n, t in sound(inputs).items()}
        return model

    monkeypatch.setattr(script, "load_reference", shifted)
    monkeypatch.setattr(script, "REAL_FILINGS", REPOSITORY / "absent")

    assert script.main([*TINY, "--models=value"]) == 1
    assert "value DISAGREES" in capsys.readouterr().out


def test_a_gpu_that_goes_unused_for_lack_of_torch_is_pointed_out_once():
    program = (
        "import sys; sys.modules['torch'] = None\n"
        "from patentstream_models.networks import devices\n"
        "devices._gpus_of_driver = lambda: 1\n"
        "print(devices.find_device(None), devices.find_device(None))"
    )

    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert done.stdout == "cpu cpu\n"
    assert done.stderr.count("`gpu`") == 1
