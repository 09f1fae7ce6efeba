"""The Dockerfile, its locks and compose.yaml. test_cluster.py runs the servers of an image."""

import json
import os
import re
import shutil
import subprocess
from fnmatch import fnmatch
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from patentstream.settings import ENV_PREFIX, load_settings
from scripts.lock import locks
from tests.deploy.images import stages
from tests.kafka_tools import need_program
from tests.support import REPOSITORY, encoded, filing

PINNED = r"[\w./-]+:v?\d+\.\d+[\w.-]*"


def pins(name):
    return dict(re.findall(r"(?m)^(\S+)==(\S+)", (REPOSITORY / f"docker/{name}.lock").read_text()))


@pytest.mark.parametrize("lock", locks(), ids=lambda lock: lock.name)
def test_a_lock_is_fresh_and_names_no_index(lock):
    text, versions = lock.path.read_text(), pins(lock.name)

    assert text.startswith(lock.header), "pyproject.toml has changed: run `make lock`"
    for wanted in map(Requirement, lock.requirements):
        assert versions[canonicalize_name(wanted.name)] in wanted.specifier
    assert not re.search(r"://|(?m:^-)", text)


def test_only_tritons_image_has_torch():
    assert "torch" in pins("triton")
    assert not [name for name in pins("worker") if name.startswith(("torch", "nvidia"))]


def test_bases_are_pinned_and_no_target_runs_as_root():
    found = stages()

    assert all(base in found or re.fullmatch(PINNED, base) for base, _ in found.values())
    for target in "worker", "triton":
        assert [rest for word, _, rest in found[target][1] if word == "USER"] == ["10001:10001"]


def test_all_that_is_copied_is_in_the_build_context():
    kept = re.findall(r"(?m)^!(.+)", (REPOSITORY / ".dockerignore").read_text())
    steps = [step for _, each in stages().values() for step in each]
    copies = [rest for word, flags, rest in steps if word == "COPY" and "--from" not in flags]

    for source in (source for rest in copies for source in rest.split()[:-1]):
        assert (REPOSITORY / source).exists()
        assert any(fnmatch(source, pattern) for pattern in kept), source


def test_what_a_target_runs_is_readable_whatever_the_checkouts_umask():
    for target in "worker", "triton":
        for word, flags, rest in stages()[target][1]:
            if word == "COPY" and "--from" not in flags:
                assert rest.endswith(" /build/") or "--chmod=755" in flags, rest


def test_both_targets_compile_their_kernels_alike():
    worker, triton = (
        [step for step in stages()[target][1] if re.search("NUMBA_|kernels", step[2])]
        for target in ("worker", "triton")
    )

    assert worker == triton != []


ON_ANOTHER_PROCESSOR = """
import llvmlite.binding as llvm
llvm.get_host_cpu_name = lambda: "haswell"
llvm.get_host_cpu_features = lambda: llvm.FeatureMap(avx=True, avx2=True)

from patentstream.cli import main
main()
"""


@pytest.fixture
def enrich_elsewhere(worker_image, tmp_path):
    """Starts `enrich` as on a host that pulled the image: only its /tmp can be written."""
    cache = Path(worker_image.environment["NUMBA_CACHE_DIR"])
    for source in cache.parent.glob("lib/*/site-packages/patentstream_models/**/*.py"):
        os.utime(source, (seconds := int(source.stat().st_mtime), seconds))  # as in a layer's tar
    obeying_modes = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*obeying_modes, "test", "-w", cache]).returncode == 1
    (file := tmp_path / "filing.json").write_bytes(encoded(filing()))

    def start(environment):
        return subprocess.Popen(
            [*obeying_modes, "python", "-c", ON_ANOTHER_PROCESSOR, "enrich", file],
            env=environment | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def test_another_host_compiles_nothing(worker_image, enrich_elsewhere):
    event, messages = enrich_elsewhere(worker_image.environment).communicate()

    assert messages == "1 enriched, 0 passed over, 0 failed\n"
    assert json.loads(event)["classification"]["subclasses"][0]["code"] == "A01G"


def test_it_would_compile_if_the_processor_were_not_fixed(worker_image, enrich_elsewhere):
    unfixed = {k: v for k, v in worker_image.environment.items() if not k.startswith("NUMBA_CPU")}

    with enrich_elsewhere(unfixed) as process:
        first_message = process.stderr.readline()
        process.kill()

    assert "Compiling" in first_message


def compose(*options):
    command = [need_program("docker-compose"), *options, "config", "--format=json"]
    environment = {"PATENTSTREAM_DASHBOARD_TOKEN": "sixteen or more characters"}
    output = subprocess.check_output(command, cwd=REPOSITORY, env=environment)
    return json.loads(output)["services"]


def test_the_gpu_profile_replaces_only_triton():
    on_cpu, on_gpu = compose(), compose("--profile=gpu")

    assert set(on_cpu) ^ set(on_gpu) == {"triton", "triton-gpu"}
    assert set(on_cpu) > {"kafka", "triton", "worker", "dashboard", "prometheus", "grafana"}
    assert on_gpu["triton-gpu"]["networks"]["default"]["aliases"] == ["triton"]


def test_composes_services_are_pinned_private_and_validly_set(monkeypatch):
    for service in compose().values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        for volume in service.get("volumes", ()):
            assert volume["type"] == "volume" or (REPOSITORY / volume["source"]).is_file()
        if "build" not in service:
            assert re.fullmatch(PINNED, service["image"])
            continue
        assert service["read_only"]
        assert service["build"]["target"] in stages()
        with monkeypatch.context() as patch:
            for name, value in service["environment"].items():
                patch.setenv(name, value)
            read = {ENV_PREFIX + name.upper() for name in load_settings().model_fields_set}
        assert {name for name, value in service["environment"].items() if value} <= read


def test_prometheus_accepts_its_configuration(tmp_path):
    for volume in compose()["prometheus"]["volumes"]:
        if volume["type"] == "bind":
            shutil.copy(volume["source"], tmp_path / volume["target"].split("/")[-1])
    command = [need_program("promtool"), "check", "config", tmp_path / "prometheus.yml"]

    assert re.search(r"\d+ rules found", subprocess.check_output(command, text=True))
