"""The parts of the Triton backend that need no Triton."""

import subprocess
import sys
from contextlib import closing, suppress
from threading import Event as Gate
from types import SimpleNamespace

import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tritonclient.grpc.model_config_pb2 import DataType, ModelConfig, ModelInstanceGroup
from tritonclient.utils import np_to_triton_dtype

from patentstream_models.enrich.loading import SIGNATURES
from patentstream_models.errors import ModelFailureError, ModelFilesError
from patentstream_models.events.results import Enriched, Event, Rejection
from patentstream_models.names import MODELS
from patentstream_models.networks import Output, Signature
from patentstream_models.repository.selection import Selection
from patentstream_models.serving import configuration, copy_triton_repo, enrich_tensors, packing
from patentstream_models.serving.backend import network_versions
from patentstream_models.serving.backend.dynamic_batching import answer_each, merge_rows, split_rows
from patentstream_models.serving.backend.network_versions import (
    IDLE_SECONDS,
    MAX_VERSIONS,
    NetworkVersions,
)
from patentstream_models.serving.configuration import ServerSettings
from patentstream_models.serving.copy_triton_repo import TRITON_REPO
from patentstream_models.serving.failures import (
    GpuFaultError,
    OutageError,
    StillLoadingError,
    as_message,
    from_message,
)
from patentstream_models.serving.process import NetworkCall
from patentstream_models.serving.shared_memory import SharedMemoryChannel
from patentstream_models.serving.warm_up import warm_enricher
from tests.support import eventually, move_clock, need_encoder

RESULTS = st.builds(Event, st.binary(), st.binary(min_size=1), st.binary()) | st.builds(
    Rejection, st.text()
)


def config_of(name, repository=TRITON_REPO):
    return text_format.Parse((repository / name / "config.pbtxt").read_text(), ModelConfig())


def sent(*messages):
    """The tensors of the last message, as the other end of a channel receives them."""
    ours, descriptors = SharedMemoryChannel.pair()
    with closing(ours), closing(SharedMemoryChannel(*descriptors)) as theirs:
        for tensors in messages:
            ours.send(None, tensors)
            _, received = theirs.receive()
        return received


@pytest.mark.parametrize("name", MODELS)
def test_a_networks_config_declares_its_signature(name):
    config, signature = config_of(name), SIGNATURES[name]

    def declared(tensor):
        return DataType.Name(tensor.data_type), list(tensor.dims)

    def expected(tensor):
        return f"TYPE_{np_to_triton_dtype(np.dtype(tensor.dtype))}", [-1] * tensor.dimensions

    weights, *inputs = config.input
    assert (weights.name, *declared(weights)) == ("weights", "TYPE_STRING", [2])
    assert {each.name: (*declared(each), each.optional) for each in inputs} == {
        name: (*expected(each), each.optional) for name, each in signature.inputs.items()
    }
    assert {each.name: declared(each) for each in config.output} == {
        name: expected(each) for name, each in signature.outputs.items()
    }
    assert config.HasField("dynamic_batching")
    assert all(each.allow_ragged_batch for each in inputs)
    assert config.instance_group[0].kind == ModelInstanceGroup.KIND_AUTO


@given(st.lists(arrays.arrays(st.sampled_from("?Bqfd"), arrays.array_shapes(min_side=0))))
def test_any_tensors_cross_a_channel(tensors):
    received = sent({str(at): each.T for at, each in enumerate(tensors)})

    assert len(received) == len(tensors)
    for ours, theirs in zip(tensors, received.values(), strict=True):
        np.testing.assert_array_equal(theirs, ours.T, strict=True)


def test_a_channel_grows_with_its_messages():
    messages = [{"a": [b"x" * size, b"y"]} for size in (1, 10**5, 3, 10**7)]

    assert sent(*messages)["a"].tobytes() == b"x" * 10**7 + b"y"


@given(st.lists(st.lists(st.tuples(st.binary(), RESULTS), min_size=1), min_size=1, max_size=4))
def test_merged_requests_each_get_their_own_results(batches):
    requests = [sent(packing.pack_events([event for event, _ in batch])) for batch in batches]
    events, results = zip(*(pair for batch in batches for pair in batch), strict=True)
    readings = np.arange(len(events), dtype=float)[:, None]
    assert all(map(enrich_tensors.sizes_fit_events, requests))

    assert packing.unpack_events(sent(enrich_tensors.merge_events(requests))) == list(events)
    enriched = Enriched(list(results), readings, {"value": "1"}, ignored_fields=events)
    reply = sent(packing.pack_enriched(enriched, reference_shares=np.array([0.25, 0.75])))
    shares = list(map(packing.unpack_enriched, enrich_tensors.split_enriched(reply, requests)))

    assert [each.results for each in shares] == [[result for _, result in b] for b in batches]
    assert packing.join_enriched(shares).readings.tolist() == readings.tolist()
    assert [each.ignored_fields for each in shares] == [[event for event, _ in b] for b in batches]
    assert packing.join_enriched(shares).ignored_fields == list(events)
    assert all(each.versions == {"value": "1"} for each in shares)
    assert all(each.reference_shares.tolist() == [0.25, 0.75] for each in shares)


@pytest.mark.parametrize("sizes", [[], [1], [3], [3, -1]])
def test_sizes_must_add_up_to_the_events(sizes):
    request = {
        enrich_tensors.EVENTS: np.zeros(2, np.uint8),
        enrich_tensors.EVENT_SIZES: np.array(sizes),
    }

    assert not enrich_tensors.sizes_fit_events(request)


def test_a_bad_request_fails_no_other_though_replies_share_their_memory():
    signature, memory = Signature({}, {"double": Output("int64", 1, rows_of="x")}), np.zeros(9, int)

    def together(requests):
        numbers = merge_rows(requests)["x"]
        if 13 in numbers:
            raise ModelFailureError("crashed")
        memory[: len(numbers)] = 2 * numbers
        return split_rows({"double": memory}, requests, signature)

    def replies(*rows):
        found = answer_each([{"x": np.array(each, int)} for each in rows], together)
        return [each["double"].tolist() if isinstance(each, dict) else str(each) for each in found]

    assert replies([1, 2], [], [3]) == [[2, 4], [], [6]]
    assert replies([1, 2], [13], [3]) == [[2, 4], "crashed", [6]]


@pytest.mark.parametrize("kind", [ModelFailureError, GpuFaultError, OutageError, StillLoadingError])
def test_an_error_crosses_triton_as_text(kind):
    error = from_message(as_message(kind("two\nlines, OutageError: quoted")))

    assert (type(error), str(error)) == (kind, "two\nlines, OutageError: quoted")
    assert type(from_message("Stub process is not healthy.")) is OutageError


@pytest.mark.parametrize(
    ("settings", "has_gpu", "expected"),
    [
        ({}, False, ()),
        ({}, True, MODELS),
        ({"device": "cpu"}, True, ()),
        ({"device": "cuda:1"}, False, MODELS),
        ({"triton_networks": "none"}, True, ()),
        ({"triton_networks": "ALL"}, False, MODELS),
        ({"triton_networks": "value, classifier"}, False, ("classifier", "value")),
    ],
)
def test_where_the_networks_run(monkeypatch, settings, has_gpu, expected):
    monkeypatch.setattr(configuration, "has_gpu", lambda: has_gpu)

    assert ServerSettings.from_settings(settings).separate_networks() == expected


def test_the_repository_command_follows_the_environment(tmp_path, monkeypatch):
    def write(networks, instances):
        monkeypatch.setenv("PATENTSTREAM_TRITON_NETWORKS", networks)
        monkeypatch.setenv("PATENTSTREAM_ENRICH_INSTANCES", instances)
        command = [sys.executable, "-m", "patentstream_models.serving.copy_triton_repo", tmp_path]
        return subprocess.run(command, capture_output=True, text=True, check=False).stderr

    assert write("all", "") == write("value", "3") == ""
    assert {each.parts[-3] for each in tmp_path.glob("*/1/model.py")} == {"enrich", "value"}
    assert config_of("enrich", tmp_path).instance_group[0].count == 3
    assert write("valeu", "1").startswith("Bad setting: triton_networks: must be all, none")


def test_the_repository_command_leaves_a_folder_of_trained_models_alone(tmp_path):
    (weights := tmp_path / "value/versions/abc").mkdir(parents=True)

    with pytest.raises(SystemExit, match="would be lost"):
        copy_triton_repo.main([str(tmp_path)])

    assert weights.exists()


def test_a_classifier_on_a_gpu_elsewhere_gets_calls_of_a_gpus_size():
    def rows_per_call(device):
        selection = Selection(classifier="accurate", encoder_dir=need_encoder(), device=device)
        _, loaded = warm_enricher(selection, {"classifier": lambda *_: None}, runs_canaries=False)
        return loaded.rows_per_call

    assert rows_per_call("cuda") > rows_per_call("cpu")


class Process:
    def __init__(self, selection):
        self.loaded, self.is_running = SimpleNamespace(selection=selection), True

    def answer(self, _inputs):
        return self.loaded.selection.pinned_versions["value"]

    def close(self):
        self.is_running = False


class Network:
    def __init__(self):
        self.may_load, self.processes = Gate(), []
        self.may_load.set()
        first = self._load(Selection(pinned_versions={"value": "first", "grant_time": "other"}))
        self.versions = NetworkVersions("value", first, self._load)

    def answer(self, version):
        """None while the version loads."""
        with suppress(StillLoadingError):
            return self.versions.answer(NetworkCall("value", version), {})
        return None

    def loaded_answer(self, version):
        return eventually(lambda: self.answer(version))

    def running(self):
        return [each.answer({}) for each in self.processes if each.is_running]

    def _load(self, selection):
        self.may_load.wait()
        if selection.pinned_versions["value"] == "damaged":
            raise ModelFilesError("wrong checksum")
        self.processes.append(Process(selection))
        return self.processes[-1]


def test_a_version_that_loads_holds_up_no_other():
    network = Network()
    network.may_load.clear()

    assert [network.answer(each) for each in ("second", "first", "second")] == [None, "first", None]

    network.may_load.set()
    assert network.loaded_answer("second") == "second"
    assert network.running() == ["first", "second"]


def test_a_version_that_does_not_load_is_an_outage_and_one_that_has_crashed_loads_again():
    network = Network()

    with pytest.raises(OutageError, match="wrong checksum"):
        network.loaded_answer("damaged")
    network.processes[0].close()

    assert network.loaded_answer("first") == "first"


def test_only_the_versions_in_use_stay_loaded(monkeypatch):
    network = Network()
    for version in map(str, range(MAX_VERSIONS)):
        network.loaded_answer("first")
        network.loaded_answer(version)
    assert network.running() == ["first", *map(str, range(1, MAX_VERSIONS))]

    move_clock(monkeypatch, network_versions, IDLE_SECONDS + 1)
    network.loaded_answer("1")

    assert network.running() == ["1"]
