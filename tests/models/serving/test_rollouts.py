"""The commands and a server's side of a rollout. Most tests spare the child process."""

import shutil

import pytest
from click.testing import CliRunner

from patentstream.cli.models import train
from patentstream.cli.models.repository import rollback, rollout, versions
from patentstream_models.enrich.loading import load_model
from patentstream_models.errors import ModelFailureError, ModelFilesError
from patentstream_models.events.canaries import CANARY_EVENTS
from patentstream_models.names import MODELS
from patentstream_models.repository import live_versions, store
from patentstream_models.repository.selection import Selection
from patentstream_models.serving import rollout as rollout_module
from patentstream_models.serving.backend import hot_reload
from patentstream_models.serving.backend.hot_reload import RETRY_SECONDS, LiveModels
from patentstream_models.serving.backend.wanted import WantedVersions
from patentstream_models.serving.packing import pack_events, unpack_enriched
from patentstream_models.serving.process import Job, ModelProcess
from patentstream_models.serving.warm_up import warm_enricher
from tests.rollout_tools import (
    failing_the_canaries,
    force,
    new_version,
    of_unknown_format,
    with_wrong_checksum,
)
from tests.support import encoded, move_clock, real_rows

SHIPPED = store.load("value").version
FAULTY = [
    (with_wrong_checksum, "checksum"),
    (of_unknown_format, "format 99"),
    (failing_the_canaries, "fails on the canaries"),
]


class WithoutProcess:
    def __init__(self, selection):
        self.loaded = warm_enricher(selection, {})[1]
        self.is_closed = False

    def enrich(self, _events):
        assert not self.is_closed
        return self.loaded.versions

    def close(self):
        self.is_closed = True


class Server:
    def __init__(self, root, load=WithoutProcess, kind=None, **candidates):
        self.refusals, self.refusing = [], set()
        wanted = WantedVersions(Selection(models_dir=root, classifier=kind), candidates, MODELS)
        self.models = LiveModels(wanted, load, self)

    def serving(self, model, _version):
        self.refusing.discard(model)

    def refused(self, model, reason):
        self.refusals.append(reason)
        self.refusing.add(model)

    def version(self, model="value"):
        self.models.catch_up()
        return self.models.enrich({})[model]


@pytest.fixture(autouse=True)
def no_processes(monkeypatch):
    monkeypatch.setattr(rollout_module, "ModelProcess", lambda job: WithoutProcess(job.selection))


@pytest.fixture
def root(tmp_path):
    invoke(rollout, tmp_path)
    return tmp_path


def invoke(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout


def test_each_rollback_undoes_one_rollout_down_to_the_shipped_model(root):
    server, first, second = Server(root), new_version(root, 1), new_version(root, 2)
    steps = [
        (rollout, [first], first),
        (rollout, [f" {second.upper()}"], second),
        (rollout, [second], second),
        (rollout, ["--shipped", "value"], SHIPPED),
        (rollback, [], second),
        (rollback, [], first),
        (versions, ["--use", second], second),
        (rollback, [], first),
        (rollback, [], SHIPPED),
    ]

    for command, arguments, expected in steps:
        invoke(command, root, *arguments)
        assert server.version() == store.load("value", root).version == expected

    with pytest.raises(ModelFilesError, match="no rollout to undo"):
        invoke(rollback, root)


def test_training_changes_nothing_in_a_folder_that_has_had_a_rollout(root):
    server = Server(root)

    new_version(root, 1)
    new_version(root, 1, "classifier-accurate")

    assert server.version() == Server(root).version() == SHIPPED
    classifier = load_model("classifier", Selection(models_dir=root))
    assert classifier.version == store.load("classifier").version
    assert "current" not in invoke(versions, root)


def test_before_the_first_rollout_a_new_version_waits_for_a_start(tmp_path):
    shutil.copytree(store.SHIPPED / "claim_type", tmp_path / "claim_type")
    server, version = Server(tmp_path), new_version(tmp_path, 1)
    assert (server.version(), Server(tmp_path).version()) == (SHIPPED, version)

    printed = invoke(rollout, tmp_path, version)

    assert ["value", version, "shipped"] in [line.split() for line in printed.splitlines()]
    assert server.version() == version
    assert live_versions.live(tmp_path)["claim_type"] == store.load("claim_type").version


def test_the_first_rollback_goes_to_the_version_that_train_displaced(tmp_path):
    first, second = new_version(tmp_path, 1), new_version(tmp_path, 2)

    invoke(rollout, tmp_path, second)
    invoke(rollback, tmp_path)

    assert live_versions.live(tmp_path) == {"value": first}


@pytest.mark.parametrize(("make", "reason"), FAULTY)
def test_the_command_refuses_a_faulty_version_and_its_whole_step(root, make, reason):
    with pytest.raises(ModelFilesError, match=f"nothing has changed.*{reason}"):
        invoke(rollout, root, new_version(root, 1, "claim_type"), make(root))

    assert live_versions.rollout_steps(root) == [{}]


@pytest.mark.parametrize(("make", "reason"), FAULTY)
def test_a_server_refuses_it_too_whether_it_runs_or_starts(root, make, reason):
    invoke(rollout, root, sound := new_version(root, 1))
    running = Server(root)
    force(root, make(root))

    for server in running, Server(root):
        assert server.version() == server.version() == sound
        [refusal] = server.refusals
        assert reason in refusal

    invoke(rollback, root)
    assert running.version() == sound
    assert not running.refusing


def without_naming_the_model(selection):
    """As when a version crashes the child process."""
    try:
        return WithoutProcess(selection)
    except ModelFilesError:
        raise ModelFilesError("enrich crashed or hung while loading") from None


@pytest.mark.parametrize("load", [WithoutProcess, without_naming_the_model])
def test_a_refused_version_holds_up_no_other_model_of_its_step(root, load):
    running, sound = Server(root, load), new_version(root, 1, "claim_type")
    force(root, failing_the_canaries(root), claim_type=sound)

    for server in running, Server(root, load):
        assert (server.version("value"), server.version("claim_type")) == (SHIPPED, sound)
        assert server.refusing == {"value"}


def test_a_server_with_no_version_to_fall_back_on_gives_the_live_ones_reason(tmp_path):
    force(tmp_path, of_unknown_format(tmp_path))
    force(tmp_path, with_wrong_checksum(tmp_path))

    with pytest.raises(ModelFilesError, match="checksum"):
        Server(tmp_path)


def test_weights_that_arrive_after_the_record_are_taken_up(root, tmp_path_factory, monkeypatch):
    server, version = Server(root), new_version(elsewhere := tmp_path_factory.mktemp("models"), 1)
    force(root, version)
    assert server.version() == SHIPPED

    shutil.copytree(elsewhere / "value", root / "value")
    move_clock(monkeypatch, hot_reload, RETRY_SECONDS)

    assert server.version() == version
    assert not server.refusing


@pytest.mark.parametrize("content", [b"", b"\xff", b'{"lineups": []}'])
def test_a_damaged_record_stops_no_running_server(root, content):
    server = Server(root)
    (root / live_versions.ROLLOUTS).write_bytes(content)

    assert server.version() == server.version() == SHIPPED
    assert len(server.refusals) == len(MODELS)
    assert all("not a readable record" in each for each in server.refusals)


def test_a_candidate_is_served_whatever_is_live(root):
    candidate = new_version(root, 1)
    server = Server(root, **live_versions.by_folder(root, [candidate]))

    invoke(rollout, root, new_version(root, 2))

    assert server.version() == candidate


@pytest.mark.parametrize("setting", [None, "cnn"])
def test_a_candidate_classifier_is_served_whatever_kind_is_live(root, setting):
    candidate = new_version(root, 1, "classifier")
    live_versions.write_steps(root, [{"classifier-accurate": "not this one"}])

    server = Server(root, kind=setting, **live_versions.by_folder(root, [candidate]))

    assert server.version("classifier") == candidate


def test_a_version_that_is_rolled_back_while_it_loads_never_serves(root):
    loaded = []

    def load_slowly(selection):
        loaded.append(WithoutProcess(selection))
        if selection.pinned_versions:
            invoke(rollback, root)
        return loaded[-1]

    server = Server(root, load_slowly)
    force(root, new_version(root, 1))

    assert server.version() == SHIPPED
    assert [each.is_closed for each in loaded] == [False, True]


def test_a_version_that_is_copied_in_hides_no_other(tmp_path, root):
    shutil.copytree(store.SHIPPED / "value", (served := tmp_path / "served") / "value")
    version = new_version(root, 1)

    shutil.copytree(root / "value" / "versions", served / "value" / "versions")

    assert [each.version for each in store.versions(served, "value")] == [SHIPPED, version]


def test_the_folder_of_one_model_or_version_is_not_taken_for_an_empty_repository(root):
    folder = live_versions.folder_with(root, "value", new_version(root, 1))

    for mistaken in folder, root / "value":
        with pytest.raises(ModelFilesError, match="holds one model"):
            invoke(rollout, mistaken)


def test_unknown_and_conflicting_versions_are_named(root):
    with pytest.raises(ModelFilesError, match="has no version abc"):
        invoke(rollout, root, "abc")
    with pytest.raises(ModelFilesError, match="both versions of value"):
        invoke(rollout, root, new_version(root, 1), new_version(root, 2))


def test_a_crashed_child_comes_back_with_its_own_versions_or_says_why_not(tmp_path):
    served = new_version(tmp_path, 1)
    process = ModelProcess(Job(Selection(models_dir=tmp_path), 60))

    def answer_after_a_crash():
        process.close()
        return unpack_enriched(process.enrich(pack_events(CANARY_EVENTS)))

    new_version(tmp_path, 2)
    assert answer_after_a_crash().versions["value"] == served

    shutil.rmtree(live_versions.folder_with(tmp_path, "value", served))
    with pytest.raises(ModelFailureError, match=f"no readable version {served}"):
        answer_after_a_crash()


def test_train_stores_a_version_with_its_own_reference_and_says_how_to_roll_it_out(root):
    rows = b"\n".join(map(encoded, real_rows("renewals/train")[:1_500]))
    arguments = ["value", "-", "-o", str(root), "--preset", "paper", "--no-compare"]

    result = CliRunner().invoke(train, arguments, rows, catch_exceptions=False)

    [stored] = store.versions(root, "value")
    assert stored.reference
    assert f"patentstream rollout {root} {stored.version}" in result.stderr
    assert store.load("value", root).version == SHIPPED
