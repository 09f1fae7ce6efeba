import gzip
import signal
import subprocess
import sys

import pytest

from patentstream import EnrichedFiling, enrich
from patentstream.cli.terminal import print_event
from tests.support import REPOSITORY, encoded, filing, json_lines, run


def test_enrich_keeps_the_order_reports_what_failed_and_exits_with_1():
    lines = [encoded(filing(id="é")), b"oops", b'{"id": "empty"}', encoded(filing(id="z"))]

    result = run("enrich", "-", stdin=b"\n".join(lines), status=1, env={"LC_ALL": "C"})

    events = map(EnrichedFiling.model_validate_json, result.stdout.splitlines())
    assert [event.id for event in events] == ["é", "z"]
    assert "standard input, line 2: Invalid JSON" in result.stderr
    assert "standard input, line 3: no model can say anything" in result.stderr
    assert result.stderr.endswith("2 enriched, 0 passed over, 2 failed\n")


def test_convert_keeps_the_outcome():
    row = {"id": "a", "outcome": {"grant_date": "2020-01-02", "status": "granted"}}

    assert json_lines(run("convert", "-", stdin=gzip.compress(encoded(row))).stdout) == [row]


def test_training_on_too_little_says_what_is_needed(tmp_path):
    result = run("train", "value", "-", "--output", tmp_path, stdin=encoded(filing()), status=1)

    assert "found 0 rows with `outcome.renewed_8y`" in result.stderr


def test_a_path_that_cannot_be_used_gives_a_message_and_no_traceback():
    assert (
        "Not a directory"
        in run("train", "value", __file__, "--output", f"{__file__}/x", status=1).stderr
    )
    assert "Bad setting" in run("worker", "--secrets-dir", __file__, status=1).stderr


def test_a_filings_text_cannot_steer_the_terminal(capsys):
    print_event(enrich([filing(title="Drip\x1b]0;x\x07 [bold]emitter\n  class fake")])[0])

    assert "Drip ]0;x  [bold]emitter   class fake\n" in capsys.readouterr().out


def test_a_worker_that_talks_to_triton_does_not_import_torch():
    modules = "patentstream.cli, patentstream.worker.app, patentstream.inference.triton"
    code = f"import sys, {modules}; print('torch' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


def test_the_broker_says_when_java_is_missing(tmp_path):
    result = run("broker", "--port", 1, status=1, env={"PATH": str(tmp_path), "JAVA_HOME": ""})

    assert "needs Java 17 or newer, and no Java was found" in result.stderr


def test_the_broker_says_when_java_is_too_old_or_maven_is_missing(tmp_path):
    env = {
        "PATH": str(tmp_path),
        "JAVA_HOME": "",
        "XDG_CACHE_HOME": str(tmp_path),
        "HOME": str(tmp_path),
    }
    java = tmp_path / "java"
    for version, message in ("1.8.0", "only Java 8"), ("21.0.1", "mvn was not found"):
        java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
        java.chmod(0o755)

        assert message in run("broker", "--port", 1, status=1, env=env).stderr


@pytest.mark.parametrize(
    "place",
    [
        "type('Dropped', (), {'__del__': interrupt})()",
        "os.register_at_fork(after_in_parent=interrupt); subprocess.run('true', preexec_fn=int)",
    ],
    ids=["finaliser", "fork"],
)
def test_ctrl_c_is_not_lost_where_python_ignores_exceptions(place):
    program = f"""
import os, signal, subprocess, time
from patentstream.cli import main
main.callback()
interrupt = lambda *_: signal.raise_signal(signal.SIGINT)
{place}
time.sleep(10)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)

    assert ended.returncode == -signal.SIGINT


@pytest.mark.parametrize("model", ["classifier", "claim-type", "value", "grant-time"])
def test_training_without_torch_names_the_extra(model, tmp_path):
    program = "import sys; sys.modules['torch'] = None; import patentstream.__main__"
    arguments = ["train", model, REPOSITORY / "examples/filings.jsonl", "-o", tmp_path]

    result = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=False
    )

    assert result.returncode == 1
    assert "pip install '.[train]'" in result.stderr
    assert "Traceback" not in result.stderr
