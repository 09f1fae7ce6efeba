"""Real Triton, with the networks inside `enrich` and as models of their own."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import tritonclient.grpc

from patentstream.errors import SetupError, UnavailableError
from patentstream.inference.isolation import enrich_events
from patentstream.inference.triton import MAX_EVENTS_PER_CALL, TritonModels
from patentstream.local import triton_server as local_triton
from patentstream.local.processes import free_port
from patentstream.local.triton_watchdog import wait_until_stuck
from patentstream.settings import Settings
from patentstream_models.events.results import Event, Rejection
from patentstream_models.names import MODELS
from patentstream_models.repository import live_versions, store
from patentstream_models.serving.copy_triton_repo import TRITON_REPO
from tests.kafka_tools import need_triton
from tests.rollout_tools import failing_the_canaries, force, new_version
from tests.support import REPOSITORY, encoded, eventually, examples, filing, real_rows, to_rounding

INSTANCES = 3


@contextmanager
def serving(folder, **settings):
    need_triton()
    settings = Settings.model_construct(triton_url=f"127.0.0.1:{(port := free_port())}", **settings)
    with local_triton.triton_server(port, folder, settings) as child:
        yield SimpleNamespace(child=child, settings=settings, models=TritonModels(settings))


@pytest.fixture(scope="module")
def inside(inference):
    need_triton()
    settings = Settings.model_construct(**inference)
    return SimpleNamespace(settings=settings, models=TritonModels(settings))


@pytest.fixture(scope="module")
def separate(tmp_path_factory):
    """Several instances of `enrich` feed the four networks, into which faults can be planted."""
    folder, root = tmp_path_factory.mktemp("triton"), tmp_path_factory.mktemp("models")
    live_versions.write_steps(root, [{}])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(REPOSITORY / "tests/faults/sabotage"), prepend=":")
        patch.setenv("SABOTAGE_NETWORK_FAULT", str(folder / "fault"))
        placement = {"triton_networks": "all", "enrich_instances": INSTANCES}
        with serving(folder, models_dir=root, **placement) as server:
            patch.undo()
            server.fault_file, server.root = folder / "fault", root
            yield server


@pytest.fixture(params=["inside", "separate"])
def triton(request):
    return request.getfixturevalue(request.param).models


@pytest.fixture
def network_fault(separate):
    yield separate.fault_file.write_text
    separate.fault_file.unlink()


def results(rows, models):
    found = enrich_events(list(map(encoded, rows)), models)
    return [json.loads(each.json) if isinstance(each, Event) else each for each in found]


def children(server, name):
    processes = psutil.Process(server.child.process.pid).children(recursive=True)
    return [
        each for each in processes if each.name().startswith("python") and name in each.cmdline()
    ]


def test_triton_and_in_process_give_the_same_results(triton, models):
    odd = [
        filing(title="Électrode 電池 😀 battery\0"),
        filing(id="EP1325900A1", claims=None),
        {"id": "a", "num_inventors": 3},
        {"id": "b", "title": "Battery"},
        {"id": "c", "title": 3},
    ]

    for rows in examples() + odd, *([each] for each in odd):
        assert results(rows, triton) == to_rounding(results(rows, models))
    assert triton.enrich([b""]).results == models.enrich([b""]).results
    np.testing.assert_allclose(triton.canary().readings, models.canary().readings, atol=2e-4)


def test_each_caller_learns_its_own_ignored_fields(inside, models):
    clean, odd = encoded(filing()), encoded(filing(titel="Pot", cpc=7))
    batches = [[clean], [odd, clean], [b"", odd]] * 4

    with ThreadPoolExecutor(len(batches)) as pool:
        found = [each.ignored_fields for each in pool.map(inside.models.enrich, batches)]

    assert found == [models.enrich(batch).ignored_fields for batch in batches]
    assert found[1] == [b"unknown titel\ninvalid cpc", b""]


def test_they_agree_on_more_real_filings_than_one_call_takes(triton, models):
    rows = real_rows("applications-2023/train")[: MAX_EVENTS_PER_CALL + 50]

    assert results(rows, triton) == to_rounding(results(rows, models))


@pytest.mark.parametrize(("placement", "merging"), [("inside", ["enrich"]), ("separate", MODELS)])
def test_waiting_requests_are_merged_and_each_gets_its_own_answers(
    request, models, placement, merging
):
    server = request.getfixturevalue(placement)
    client = tritonclient.grpc.InferenceServerClient(server.settings.triton_url)
    batches = [examples()[start : start + 1 + start % 4] for start in range(20)]
    expected = to_rounding([results(batch, models) for batch in batches])

    def requests_saved(name):
        [statistics] = client.get_inference_statistics(name).model_stats
        return statistics.inference_count - statistics.execution_count

    def all_have_merged():
        with ThreadPoolExecutor(16) as pool:
            found = list(pool.map(lambda batch: results(batch, server.models), batches))
        assert found == expected
        return all(requests_saved(name) > before[name] for name in merging)

    before = {name: requests_saved(name) for name in merging}
    eventually(all_have_merged)


def test_sizes_that_do_not_fit_the_events_are_refused(inside):
    client = tritonclient.grpc.InferenceServerClient(inside.settings.triton_url)
    events = tritonclient.grpc.InferInput("events", [1, 2], "UINT8")
    sizes = tritonclient.grpc.InferInput("event_sizes", [1, 1], "INT64")
    events.set_data_from_numpy(np.array([list(b"{}")], np.uint8))
    sizes.set_data_from_numpy(np.array([[3]]))

    with pytest.raises(tritonclient.grpc.InferenceServerException, match="with their sizes"):
        client.infer("enrich", [events, sizes])


def test_only_what_the_settings_ask_for_is_started(inside, separate):
    def started(server):
        client = tritonclient.grpc.InferenceServerClient(server.settings.triton_url)
        return {each.name for each in client.get_model_repository_index().models}

    assert started(inside) == {"enrich"}
    assert started(separate) == {"enrich", *MODELS}
    assert len(children(separate, "enrich")) == INSTANCES


def test_a_lack_of_gpu_memory_blames_no_filing(separate, network_fault):
    network_fault("out of memory")

    with pytest.raises(UnavailableError, match=r"value raised RuntimeError.* on the GPU"):
        results([filing()], separate.models)


def test_a_network_that_does_not_load_again_blames_no_filing(separate, network_fault):
    separate.models.canary()
    network_fault("does not load")
    [process] = children(separate, "value")
    process.kill()

    with pytest.raises(UnavailableError, match="the GPU is gone"):
        results([filing()], separate.models)

    network_fault("")
    assert results([filing()], separate.models)[0]["value"]


def test_a_filing_that_crashes_a_network_is_rejected(separate, network_fault):
    network_fault("crash")

    [result] = results([filing()], separate.models)

    assert result == Rejection("a model fails on this filing and not on others: value crashed")


def test_every_instance_takes_up_a_rollout_and_no_call_fails(separate):
    weights = store.load("value")
    weights.tensors["centre"] = weights.tensors["centre"] + 1
    version = store.save(separate.root, "value", weights, [], {}).version
    seen = {}

    def all_serve_it():
        with ThreadPoolExecutor(INSTANCES) as pool:
            for [event] in pool.map(results, [[filing()]] * 6, [separate.models] * 6):
                answer = seen.setdefault(event["models"]["value"], event["value"])
                assert event["value"] == to_rounding(answer)
        log = separate.child.log.read_text()
        return version in seen and log.count(f"value serves version {version}") == INSTANCES

    assert not all_serve_it()
    force(separate.root, version)
    eventually(all_serve_it)

    old, new = (each["probability"] for each in seen.values())
    assert abs(old - new) > 0.001
    live_versions.write_steps(separate.root, [{}])


def test_a_server_that_starts_during_a_refusal_falls_back_and_a_dead_backend_is_noticed(tmp_path):
    force(root := tmp_path / "models", sound := new_version(root, 1))
    force(root, failing_the_canaries(root))
    news = []

    with serving(tmp_path, models_dir=root, triton_networks="value") as server:
        assert server.models.canary().versions["value"] == sound

        def say_and_kill_the_network(line):
            news.append(line)
            if "refused a rollout" in line:
                children(server, "value")[0].parent().kill()

        verdict = wait_until_stuck(server.child, server.settings, say_and_kill_the_network)

    assert f"value serves version {sound}." in news
    assert "has died" in verdict


def test_an_unusable_gpu_fails_the_start(tmp_path):
    with (
        pytest.raises(SetupError, match=r"refuses a model: .*cuda:99"),
        serving(tmp_path, device="cuda:99", classifier="fast", triton_networks="value"),
    ):
        pytest.fail("Triton started")


def test_another_model_under_our_name_is_refused(tmp_path, monkeypatch):
    def write_another(folder, _):
        shutil.copytree(TRITON_REPO / "value", folder / "enrich")
        config = folder / "enrich" / "config.pbtxt"
        config.write_text(config.read_text().replace('name: "value"\n', ""))
        (folder / "enrich/1/model.py").write_text("class TritonPythonModel:\n def execute(s, r): 0")

    monkeypatch.setattr(local_triton, "write_repository", write_another)

    with serving(tmp_path) as server, pytest.raises(SetupError, match="does not match this worker"):
        server.models.canary()
