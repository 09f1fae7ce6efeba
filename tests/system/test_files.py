"""From users' own files to Kafka and to Triton."""

import json
import subprocess
from contextlib import contextmanager

from click.testing import CliRunner

from patentstream.cli import models as commands
from patentstream.inference.isolation import enrich_events
from patentstream.inference.triton import TritonModels
from patentstream.local.processes import free_port
from patentstream.local.services import environment_of
from patentstream.local.triton_server import triton_server
from patentstream.settings import Settings
from tests.kafka_tools import consume, need_triton
from tests.support import COMMAND, encoded, filing, shared
from tests.workers.files.samples import application


@contextmanager
def watching(folder, settings):
    command = [*COMMAND, "submit", "--watch", folder, "--settle-seconds", "0"]
    with subprocess.Popen(
        command, env=environment_of(settings), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(process, words):
    assert any(words in line for line in process.stderr), f"it ended without saying {words}"


def test_a_watched_folder_is_resumed_after_a_crash(settings, tmp_path):
    with watching(tmp_path, settings) as process:
        wait_for(process, "Watching")
        (tmp_path / "1.xml").write_bytes(application(1))
        wait_for(process, "1.xml: 1 submitted")
    (tmp_path / "2.csv").write_text("id;title\na;Pot\nb;Pan\n")

    with watching(tmp_path, settings) as process:
        wait_for(process, "2.csv: 2 submitted")
        process.terminate()
        wait_for(process, "2 submitted, 0 passed over")

    keys = sorted(message.key() for message in consume(settings, settings.input_topic, 3))
    assert keys == [b"US20990000001A1", b"a", b"b"]


def test_a_watched_folder_keeps_a_correction_and_what_it_cannot_send(settings, tmp_path):
    (first := tmp_path / "first.jsonl").write_text('{"id": "a", "title": "Pot"}\noops\n')
    with watching(tmp_path, settings) as process:
        wait_for(process, "1 failed. What failed is kept in")
        (tmp_path / "correction.jsonl").write_text('{"id": "a", "title": "Pan"}\n')
        wait_for(process, "correction.jsonl: 1 submitted")
        first.rename(tmp_path / "moved.jsonl")
        wait_for(process, "moved.jsonl: not sent")

    messages = consume(settings, settings.input_topic, 2)
    assert [json.loads(message.value())["title"] for message in messages] == ["Pot", "Pan"]
    [kept] = (tmp_path / ".patentstream-failed/records").iterdir()
    assert kept.read_text() == "oops\n"


def test_triton_serves_a_model_trained_from_weekly_grant_files(tmp_path):
    need_triton()
    weeks = [shared(f"files/uspto-weekly/{n}") for n in ("ipg050104.small.xml", "ipg120327.18.xml")]
    options = ["--output", tmp_path / "models", "--variant", "claim", "--shares", "natural"]

    trained = CliRunner().invoke(
        commands.train, ["claim-type", *map(str, weeks + options)], catch_exceptions=False
    )

    assert trained.exit_code == 0, trained.stderr
    port = free_port()
    settings = Settings.model_construct(
        triton_url=f"127.0.0.1:{port}", models_dir=tmp_path / "models"
    )
    with triton_server(port, tmp_path, settings):
        [result] = enrich_events([encoded(filing(claims=["1. A widget."]))], TritonModels(settings))
    event = result.read()
    assert event.models.claim_type == json.loads(trained.stdout)["version"]
    assert event.claims[0].decided_by == "model"
