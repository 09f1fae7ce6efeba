"""Helpers that tests, the fault suite and the benchmarks share."""

import gzip
import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from patentstream.local.bundled import EXAMPLE_FILINGS
from patentstream.local.services import ask, environment_of
from patentstream.settings import Settings
from patentstream_models.errors import ModelFilesError
from tests.forking import run_forked

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED = REPOSITORY.parent / "shared"
COMMAND = [sys.executable, "-m", "patentstream"]
WEEKLY_EXCERPT = "files/uspto-weekly/ipa230105-excerpt.zip"


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs the real data in ../shared/{path}")
    return SHARED / path


@cache
def real_rows(name):
    with gzip.open(shared(f"data/{name}.jsonl.gz")) as lines:
        return [json.loads(line) for line in lines]


@cache
def need_encoder():
    """The folder of the pretrained encoder, fetched from Hugging Face the first time."""
    from huggingface_hub import hf_hub_download

    from patentstream_models.classifier.accurate.pretrained import load_pretrained
    from patentstream_models.repository import store

    origin = store.load("classifier-accurate").encoder
    try:
        load_pretrained(origin, None)
    except ModelFilesError as error:
        pytest.skip(str(error))
    return Path(hf_hub_download(origin.name, "config.json", revision=origin.revision)).parent


def examples():
    return json_lines(EXAMPLE_FILINGS.read_bytes())


def filing(**fields):
    return examples()[0] | fields


def encoded(value):
    return json.dumps(value).encode()


def json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


def run(*arguments, settings=None, stdin=None, status=0, env=None, fresh=False):
    """Runs the real command in a process of its own, and checks its exit status.

    That process is forked, unless `fresh` or `env` asks for an interpreter that starts and ends.
    """
    arguments = list(map(str, arguments))
    environment = environment_of(settings or Settings.model_construct()) | (env or {})
    if fresh or env:
        result = subprocess.run(
            [*COMMAND, *arguments], env=environment, input=stdin, capture_output=True, check=False
        )
    else:
        result = run_forked(arguments, environment, stdin)
    result.stderr = result.stderr.decode()
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def evaluate(model, name, *options):
    return json.loads(run("evaluate", model, shared(f"data/{name}.jsonl.gz"), *options).stdout)


def move_clock(monkeypatch, module, seconds):
    """Puts `time.monotonic` ahead for one module alone."""
    ahead = SimpleNamespace(monotonic=lambda: time.monotonic() + seconds)
    monkeypatch.setattr(module, "time", ahead)


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return value


def metric(settings, name, **labels):
    """The sum of a worker's samples of that name that carry those labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(ask(settings, "/metrics")[1])
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def to_rounding(value):
    """For comparing events whose last digit may differ with the order of a sum."""
    if isinstance(value, dict):
        return {key: to_rounding(each) for key, each in value.items()}
    if isinstance(value, list):
        return [to_rounding(each) for each in value]
    return pytest.approx(value, abs=2e-4) if isinstance(value, float) else value
