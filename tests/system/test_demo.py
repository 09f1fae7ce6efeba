"""The demo, the local servers and the installed package, as a newcomer meets them."""

import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import psutil
import pytest

from patentstream.local.processes import free_port
from patentstream.local.services import dashboard_status
from patentstream.settings import Settings
from tests.kafka_tools import need_apache_kafka, need_triton
from tests.support import COMMAND, REPOSITORY, encoded, eventually, examples, filing, run


def test_the_demo_paces_more_than_the_built_in_cluster_keeps():
    rows = [filing(id="same", metadata={"padding": "x" * 100_000}) for _ in range(150)]
    lines = b"\n".join(map(encoded, [*rows, {"id": "empty"}]))
    elsewhere = {"PATENTSTREAM_INPUT_TOPIC": "not.for.the.demo"}

    result = run("demo", "-", "--inference", "in-process", stdin=lines, env=elsewhere, status=1)

    assert "Models: in-process" in result.stderr
    assert "empty: no model can say anything" in result.stderr
    assert result.stdout.count(b"A01G") == 150


def test_demo_serve_keeps_every_filing_on_show_until_it_is_stopped():
    settings = Settings.model_construct(dashboard_port=free_port())
    options = ["--inference", "in-process", "--dashboard-port", settings.dashboard_port]
    demo, children = start(["demo", "--serve", *options], "until Ctrl-C")
    with demo:
        shown = dashboard_status(settings)
        demo.send_signal(signal.SIGINT)
        assert "20 enriched" in demo.stderr.read()

    assert (shown["filings"], demo.returncode) == (len(examples()), 0)
    assert not survivors(children)


def test_demo_serve_loses_nothing_of_more_than_the_built_in_cluster_keeps():
    """With one key, each of the three topics gets over 5 MB in a single partition."""
    settings = Settings.model_construct(dashboard_port=free_port())
    options = ["--inference", "in-process", "--dashboard-port", settings.dashboard_port]
    padding = {"padding": "x" * 100_000}
    rows = [filing(id="same", metadata=padding)] * 200 + [{"id": "empty", "metadata": padding}] * 60
    demo, _ = start(["demo", "--serve", *options], "Worker:")
    with demo:
        try:
            suggested = next(line for line in demo.stderr if "Send more with" in line)
            kafka = suggested.partition("FILE")[2].split()
            too_large = filing(id="same", metadata={"padding": "x" * 6_000_000})
            lines = b"\n".join(map(encoded, [too_large, *rows]))
            sent = run("submit", "-", *kafka, stdin=lines, status=1)
            assert "260 submitted, 0 passed over, 1 failed" in sent.stderr
            expected = len(examples()) + 200
            eventually(lambda: dashboard_status(settings)["read"] >= expected)
            assert (
                len(list(islice((1 for line in demo.stderr if "failed: empty" in line), 60))) == 60
            )
            assert dashboard_status(settings)["read"] == expected
        finally:
            demo.send_signal(signal.SIGINT)


WARNS_AS_IT_LOADS = """
import logging, sys

if "patentstream_models.serving.child" in sys.orig_argv:
    from patentstream_models.columns import kernels

    kernels.compile_kernels = lambda: kernels.log.warning("Compiling, as on a first start.")
"""


@pytest.mark.parametrize("inference", ["triton", "in-process"])
def test_the_demo_says_once_why_a_first_start_is_slow(tmp_path, inference):
    if inference == "triton":
        need_triton()
    (tmp_path / "sitecustomize.py").write_text(WARNS_AS_IT_LOADS)

    result = run("demo", "--inference", inference, env={"PYTHONPATH": str(tmp_path)})

    assert result.stderr.splitlines().count("Compiling, as on a first start.") == 1


def start(arguments, ready):
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    assert any(ready in line for line in process.stderr)
    return process, psutil.Process(process.pid).children(recursive=True)


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=0)
    return [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_an_interrupted_demo_leaves_no_process_behind(ending):
    need_apache_kafka()
    need_triton()
    demo, children = start(["demo", "-", "--broker", "kafka"], "Worker:")
    assert {"java", "tritonserver"} <= {each.name() for each in children}

    with demo:
        demo.send_signal(ending)
        demo.wait(60)

    eventually(lambda: not survivors(children), seconds=0 if ending == signal.SIGINT else 60)


def test_the_broker_makes_the_topics_and_stops_on_sigterm(tmp_path):
    need_apache_kafka()
    port = free_port()
    broker, children = start(["broker", "--port", port, "--data-dir", tmp_path / "é x"], "is ready")
    with broker:
        try:
            settings = Settings.model_construct(kafka_bootstrap_servers=f"127.0.0.1:{port}")
            listing = run("topics", settings=settings).stdout
            second = run("broker", "--port", port, status=1)
            third = run("broker", "--port", free_port(), "--data-dir", tmp_path / "é x", status=1)
        finally:
            broker.terminate()

    assert broker.returncode == 0
    assert not survivors(children)
    assert b"patents.dead-letter: 0 offsets in 6 partitions" in listing
    assert "is in use" in second.stderr
    assert "Another broker is using" in third.stderr


def test_installed_from_a_wheel_enrich_and_demo_run_outside_the_checkout(tmp_path, monkeypatch):
    need_triton()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))  # so `demo` is the first use
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, REPOSITORY], check=True
    )
    subprocess.run(
        [*pip, "--python", venv, "install", "--no-compile", *tmp_path.glob("*.whl")], check=True
    )
    [packages] = venv.glob("lib/*/site-packages")
    assert not (packages / "torch").exists()

    def output(*command, stdin=None):
        return subprocess.check_output(command, input=stdin, cwd=tmp_path)

    where = output(venv / "bin/python", "-c", "import patentstream_models as m; print(m.__file__)")
    assert Path(where.decode()).is_relative_to(packages)
    shown = output(venv / "bin/patentstream", "demo", "--inference", "triton").decode()
    assert b'"A01G"' in output(venv / "bin/patentstream", "enrich", "-", stdin=encoded(filing()))
    assert all(each["title"] in shown for each in examples())
    assert "Every id that went in came out" in shown
    sources = REPOSITORY / "workers"
    for folder in "static", "templates":
        for each in (sources / "patentstream/dashboard/view" / folder).iterdir():
            assert (packages / each.relative_to(sources)).is_file()
    assert (packages / "patentstream/bundled/triton_repo/enrich/1").is_dir()
