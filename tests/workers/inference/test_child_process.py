"""`--inference in-process`, whose child process is the one that Triton's `enrich` has too."""

import subprocess
import sys

import psutil
import pytest

from patentstream.errors import UnavailableError
from patentstream.inference.connecting import connect_models
from patentstream.inference.isolation import enrich_events
from patentstream.settings import Settings
from patentstream_models.drift.reference import MISSING, SHARE_KEYS
from patentstream_models.events.results import Event
from tests.support import REPOSITORY, encoded, eventually, filing, run

GOOD = encoded(filing())


def connect(**settings):
    return connect_models(Settings.model_construct(inference="in-process", **settings))


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """Runs this code at the start of each child process."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    return (tmp_path / "sitecustomize.py").write_text


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("raise", "classifier raised ValueError"),
        ("crash", "enrich crashed"),
        ("hang", "enrich ran past 2 s"),
    ],
)
def test_a_fault_in_a_kernel_costs_only_its_filing(monkeypatch, capfd, fault, reason):
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY / "tests/faults/sabotage"), prepend=":")
    poison = encoded(filing(title=f"poison: {fault}", abstract="confidential"))

    before, bad, after = enrich_events([GOOD, poison, GOOD], connect(model_timeout_seconds=2))

    assert isinstance(before, Event)
    assert after == before
    assert reason in bad.reason
    assert "confidential" not in bad.reason + capfd.readouterr().err


LASTING_GPU_FAULT = """
from patentstream_models.value.predict import Valuer

predict, titles = Valuer.predict, set()

def poisoned(self, table, classes):
    titles.update(table["title"])
    if "Poison" in titles:
        raise RuntimeError("CUDA error: an illegal memory access was encountered")
    return predict(self, table, classes)

Valuer.predict = poisoned
"""


def test_a_cuda_error_blames_no_filing_and_does_not_outlast_its_call(plant):
    plant(LASTING_GPU_FAULT)
    models = connect()

    with pytest.raises(UnavailableError, match=r"value raised RuntimeError.* on the GPU"):
        enrich_events([GOOD, encoded(filing(title="Poison"))], models)

    assert isinstance(models.enrich([GOOD]).results[0], Event)


SLOW_MODELS = """
import time
from patentstream_models.enrich.enricher import Enricher

enrich = Enricher.enrich
Enricher.rows_per_call = 1
Enricher.enrich = lambda self, inputs: time.sleep(0.4) or enrich(self, inputs)
"""


def test_a_slow_model_with_a_large_batch_is_not_taken_for_hung(plant, models):
    plant(SLOW_MODELS)

    enriched = connect(model_timeout_seconds=2).enrich([GOOD] * 9)

    assert enriched.results == models.enrich([GOOD]).results * 9
    assert len(enriched.readings) == 9


QUICK_REFRESH = """
from patentstream_models.serving import drift_references

drift_references.REFRESH_SECONDS = 0.5
"""


def test_a_reference_that_is_replaced_reaches_a_running_server(plant, tmp_path):
    def store_reference(**fields):
        rows = [encoded(filing(id=f"{at}", title=f"Pump {at}", **fields)) for at in range(200)]
        run("reference", "-", "-o", folder, "--model", "value", stdin=b"\n".join(rows))

    def share_without_claims():
        return models.canary().reference_shares[SHARE_KEYS.index(("value", MISSING, "claims"))]

    folder = tmp_path / "models"
    store_reference()
    plant(QUICK_REFRESH)
    models = connect(models_dir=folder)
    assert share_without_claims() == 0

    store_reference(claims=None)

    eventually(lambda: share_without_claims() == 1)


def test_a_worker_that_is_killed_takes_its_child_along_and_imports_no_model():
    script = (
        "import sys; from tests.workers.inference.test_child_process import connect\n"
        "(models := connect()).canary(); print(*sys.modules, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=REPOSITORY, **pipes) as worker:
        imported = set(worker.stdout.readline().split())
        [child] = psutil.Process(worker.pid).children()
        worker.kill()

    assert not {b"numba", b"torch"} & imported
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
