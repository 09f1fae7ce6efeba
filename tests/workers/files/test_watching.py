import gzip
import json
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from patentstream.errors import UnavailableError
from patentstream.files.readers import Hints
from patentstream.files.watching import FailedRecords, FileSender, Journal, WatchedFolder, news
from patentstream.files.watching import folder as watching
from patentstream.files.watching.file_system import created_ns, open_for_writing
from tests.support import REPOSITORY, json_lines
from tests.workers.files.samples import application, read_path

MAX_TITLE = 100


def lines(*filings):
    """Each filing is an id of one letter and a title: "a1"."""
    return "".join(json.dumps({"id": each[0], "title": each[1:]}) + "\n" for each in filings)


class Watcher:
    """The real journal, queue and sender, with a clock of its own and a list for Kafka."""

    def __init__(self, root):
        self.root, self.folder = root, root / "inbox"
        self.folder.mkdir()
        self.now, self.sent, self.said, self.results = 0, [], [], []
        self.after_sending = lambda: None
        self.last_time = 10**18
        self.start()

    def start(self, topic="patents.filed"):
        journal = Journal(self.root / "journal", topic)
        failed = FailedRecords(self.root / "failed")
        self.sender = FileSender(self.folder, journal, failed, self.submit, Hints())
        self.watched = WatchedFolder(self.folder, journal, 5, self.said.append, [], self.clock)

    def clock(self):
        return self.now

    def submit(self, filings, on_refused):
        for place, filing in filings:
            if len(filing.title) > MAX_TITLE:
                on_refused(place, "too large")
            else:
                self.sent.append(filing.id + filing.title)
                self.after_sending()

    def fail_with(self, error):
        """The broker takes one filing, and its confirmation never comes."""

        def fail():
            if error:
                raise error

        self.after_sending = fail

    def write(self, name, content, mode="w"):
        with (self.folder / name).open(mode + "b") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        self.last_time += 10**9 + 1
        os.utime(self.folder / name, ns=(self.last_time, self.last_time))

    def run(self, seconds=6):
        for _ in range(seconds):
            self.results += self.watched.send_new_files(self.sender.send)
            self.now += 1

    def drop(self, name, *filings, mode="w"):
        self.write(name, lines(*filings), mode)
        self.run()

    def latest(self):
        return {each[0]: each for each in self.sent}

    def reasons(self):
        return json_lines((self.root / "failed/reasons.jsonl").read_bytes())


@pytest.fixture
def watcher(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "open_for_writing", set)
    return Watcher(tmp_path)


def test_a_file_is_sent_once_when_it_has_stopped_growing(watcher):
    for name in "x.crdownload", ".x.k3j", "~$x.xlsx":
        watcher.write(name, lines("x1"))
    for filing in "a1", "b1", "c1":
        watcher.write("log", lines(filing), "a")
        watcher.run(4)
    assert watcher.sent == []

    watcher.run(9)
    watcher.start()
    watcher.run(9)

    assert watcher.sent == ["a1", "b1", "c1"]


def test_another_topic_gets_the_files_too(watcher):
    watcher.drop("one", "a1")
    watcher.start("other")
    watcher.run()

    assert watcher.sent == ["a1", "a1"]


def copy_back(watcher, file):
    content = file.read_text()
    file.unlink()
    watcher.run()
    watcher.write(file.name, content)


def move_down(watcher, file):
    (watcher.folder / "done").mkdir(exist_ok=True)
    file.rename(watcher.folder / "done" / file.name)


def compress(_, file):
    file.with_suffix(".gz").write_bytes(gzip.compress(file.read_bytes()))
    file.unlink()


HANDLINGS = {
    "gzip": compress,
    "chmod": lambda _, file: file.chmod(0o640),
    "touch": lambda watcher, file: watcher.write(file.name, "", "a"),
    "rename": lambda _, file: file.rename(file.with_name(file.name + "-")),
    "move": move_down,
    "copy": lambda watcher, file: watcher.write(file.name + "+", file.read_text()),
    "copy back": copy_back,
    "append a blank line": lambda watcher, f: watcher.write(f.name, "\n", "a"),
}


@pytest.mark.parametrize("handle", HANDLINGS.values(), ids=HANDLINGS)
def test_handling_a_sent_file_does_not_undo_a_correction(watcher, handle):
    watcher.drop("first", "a1")
    watcher.drop("correction", "a2")
    watcher.start()

    handle(watcher, watcher.folder / "first")
    watcher.run()

    assert watcher.sent == ["a1", "a2"]


def test_an_edit_that_is_undone_is_sent_but_a_restored_backup_is_not(watcher):
    watcher.drop("feed", "a1")
    watcher.drop("feed", "a2")
    backup = shutil.copy2(watcher.folder / "feed", watcher.root)
    watcher.drop("feed", "a1")

    shutil.copy2(backup, watcher.folder)
    watcher.run()

    assert watcher.sent == ["a1", "a2", "a1"]
    assert watcher.results[-1].same_as == "feed"


def test_an_edit_that_is_undone_is_sent_even_if_kafka_never_confirmed_it(watcher):
    watcher.drop("feed", "a1")
    watcher.fail_with(UnavailableError())
    watcher.drop("feed", "a2")
    watcher.fail_with(None)
    watcher.start()

    watcher.drop("feed", "a1")

    assert watcher.sent == ["a1", "a2", "a1"]


def test_of_an_appended_or_edited_file_only_the_news_is_sent(watcher):
    watcher.drop("log", "a1", "b1")
    watcher.drop("correction", "a2")

    watcher.drop("log", "c1", "b2", mode="a")
    watcher.drop("log", "a1", "b1", "c2", "b2")
    watcher.write("log", lines("d1"), "a")
    (watcher.folder / "log").rename(watcher.folder / "log.1")
    watcher.run()
    watcher.drop("log.1", "a1", mode="a")

    assert watcher.sent == ["a1", "b1", "a2", "c1", "b2", "c2", "d1", "a1"]


def test_a_file_that_grows_while_it_is_sent_loses_nothing(watcher):
    def grow():
        watcher.fail_with(None)
        watcher.write("log", lines("b1"), "a")

    watcher.after_sending = grow
    watcher.drop("log", "a1")
    watcher.run()

    assert watcher.sent == ["a1", "b1"]


def test_files_that_come_during_an_outage_go_out_oldest_first(watcher):
    watcher.fail_with(UnavailableError("Kafka is down."))
    watcher.drop("z", "a1")
    watcher.fail_with(None)
    watcher.drop("y", "a2")
    HANDLINGS["touch"](watcher, watcher.folder / "z")
    watcher.run(30)

    assert watcher.sent == ["a1", "a1", "a2"]
    assert "z will be tried again. Kafka is down." in watcher.said[0]


@pytest.mark.parametrize("name", ["big", "big.part"])
def test_a_newer_file_waits_aloud_for_an_older_one_that_is_being_written(watcher, name):
    watcher.write(name, lines("a1"))
    watcher.run(1)
    watcher.write("a correction", lines("a2"))
    for _ in range(32):
        watcher.write(name, "\n", "a")
        watcher.run(4)
    assert watcher.sent == []
    assert len(watcher.said) == 2
    assert f"{name} is still being written, and holds back 1 newer" in watcher.said[0]

    (watcher.folder / name).rename(watcher.folder / "big")
    watcher.run()

    assert watcher.sent == ["a1", "a2"]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux shows who is writing")
def test_a_stalled_download_is_waited_for_and_counts_from_its_start(watcher, monkeypatch):
    monkeypatch.setattr(watching, "open_for_writing", open_for_writing)
    with (watcher.folder / "download").open("w") as download:
        print(lines("a1"), file=download, flush=True)
        if not (began := created_ns(watcher.folder / "download")):
            pytest.skip("this file system does not record when a file was created")
        watcher.last_time = began
        watcher.write("correction", lines("a2"))
        watcher.write("download", "\n", "a")
        watcher.run(7)
        assert watcher.sent == []
    watcher.run(1)

    assert watcher.sent == ["a1", "a2"]


@pytest.mark.parametrize("moved", [False, True])
def test_nothing_that_a_released_journal_lists_is_sent_again(watcher, moved):
    released = REPOSITORY / "tests/released/watched-1"
    shutil.copyfile(released / "journal", watcher.root / "journal")
    for _, name, _, modified_ns, _ in json_lines((released / "journal").read_bytes().strip()):
        os.utime(shutil.copyfile(released / name, watcher.folder / name), ns=(0, modified_ns))
    first = watcher.folder / "first.jsonl"
    if moved:
        first = first.rename(first.with_name("moved"))
    watcher.start()
    watcher.run()
    assert watcher.sent == []

    watcher.start()
    watcher.drop(first.name, "c1", mode="a")

    assert watcher.sent == ["c1"]


@pytest.mark.parametrize(
    ("content", "place", "fault", "mended"),
    [
        (lines("a1") + '{"di": "b", "title": "Pot"}\n', "line 2", b'"di"', b'"id"'),
        (lines("a1", "b" + "Pot" * MAX_TITLE), "line 2", b"Pot" * MAX_TITLE, b"Pot"),
        ("id;title\na;1\n1.2E+10;Pot\n", "line 3", b"1.2E+10", b"b"),
        (application(1) + application(2, "Pot&"), "document 2", b"Pot&", b"Pot"),
    ],
    ids=["json", "too large", "csv", "xml"],
)
def test_a_failed_record_is_kept_in_private_and_can_be_sent_again(
    watcher, content, place, fault, mended
):
    watcher.write("feed", content)
    watcher.run()

    [reason] = watcher.reasons()
    assert reason["place"] == f"{watcher.folder / 'feed'}, {place}"
    assert reason["reason"]
    kept = watcher.root / "failed" / reason["kept"]
    for path in kept, kept.parent, watcher.root / "failed/reasons.jsonl":
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    assert list(watcher.folder.iterdir()) == [watcher.folder / "feed"]
    watcher.write("mended", kept.read_bytes().replace(fault, mended))
    watcher.run()
    assert len(watcher.sent) == 2
    assert watcher.sent[1].endswith("Pot")


def test_a_file_that_breaks_off_is_kept_whole_and_its_replacement_sends_the_rest(watcher):
    filings = [f"{chr(0x100 + number)}{number**7}" for number in range(200)]
    whole = gzip.compress(lines(*filings).encode())
    watcher.write("week.gz", whole[: len(whole) // 2])
    watcher.run()
    assert (watcher.root / "failed" / watcher.reasons()[-1]["kept"]).stat().st_size == len(
        whole
    ) // 2
    assert 0 < len(watcher.sent) < 200

    watcher.write("week.gz", whole)
    watcher.run()

    assert watcher.sent == filings


def test_a_bad_line_of_a_growing_file_is_kept_once(watcher):
    watcher.write("log", lines("a1") + "oops\n")
    watcher.run()
    watcher.drop("log", "b1", mode="a")

    assert len(watcher.reasons()) == 1


def test_past_many_failures_the_file_is_kept_in_their_place(watcher, monkeypatch):
    monkeypatch.setattr(news, "MAX_RECORDS_KEPT", 1)
    watcher.write("log", lines("a1") + "x\ny\nz\n")
    watcher.run()

    assert [each["whole_file"] for each in watcher.reasons()] == [False, True, True]


def test_the_journal_does_not_move_on_until_a_failed_record_is_kept(watcher):
    shutil.rmtree(watcher.root / "failed")
    (watcher.root / "failed").write_text("in the way")
    watcher.write("log", lines("a1") + "oops\n")
    watcher.run()
    assert watcher.results == []

    (watcher.root / "failed").unlink()
    watcher.start()
    watcher.run()

    assert len(watcher.reasons()) == 1


def test_kept_records_are_not_read_with_the_folder_that_hides_them(tmp_path):
    FailedRecords(tmp_path / ".failed")
    (tmp_path / ".failed/records/x.json").write_text(lines("a1"))
    (tmp_path / "feed").write_text(lines("a2"))

    assert read_path(tmp_path)[0] == [{"id": "a", "title": "2"}]


FAULTS = {"outage": UnavailableError(), "crash": KeyboardInterrupt(), "healthy": None}
STEPS = st.one_of(
    st.tuples(st.sampled_from(["drop", "append", "rewrite"]), st.sampled_from(["a", "b", "ab"])),
    st.tuples(st.sampled_from(["wait", "wait", "torn", *FAULTS]), st.none()),
    st.tuples(st.sampled_from(sorted(HANDLINGS.keys() - {"move"})), st.integers(0, 9)),
)


@example([("drop", "b"), ("wait", None), ("outage", None), ("append", "b"), ("wait", None)])
@given(st.lists(STEPS, max_size=14))
def test_whatever_happens_each_id_ends_on_its_newest_version_and_never_goes_back(steps):
    """Only files that have been sent are handled or changed, so one order is the right one."""
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setattr(watching, "open_for_writing", set)
        patch.setattr(watching, "_RETRY_SECONDS", 8)
        patch.setattr("os.fsync", lambda _: None)
        watcher, newest = Watcher(Path(scratch)), {}
        for version, (step, argument) in enumerate(steps, 10):
            journal = Journal(watcher.root / "journal", "patents.filed")
            sent = [
                file
                for file in sorted(watcher.folder.iterdir())
                if watching.FileState.of(file.name, file.stat()) in journal
            ]
            try:
                if step in FAULTS:
                    watcher.fail_with(FAULTS[step])
                elif step == "wait":
                    watcher.run()
                elif step == "torn":
                    with journal.path.open("a") as file:
                        file.write('\n{"topic": "patents.filed", "fi')
                    watcher.start()
                elif step in HANDLINGS and sent:
                    with suppress(KeyboardInterrupt):
                        HANDLINGS[step](watcher, sent[argument % len(sent)])
                elif step not in HANDLINGS:
                    filings = [f"{letter}{version}" for letter in argument]
                    newest |= {each[0]: each for each in filings}
                    name = sent[0].name if sent and step != "drop" else f"{99 - version}"
                    watcher.write(name, lines(*filings), "a" if step == "append" else "w")
            except KeyboardInterrupt:
                watcher.start()
        watcher.fail_with(None)
        watcher.run(15)

        assert watcher.latest() == newest
        for letter in newest:
            versions = [each for each in watcher.sent if each[0] == letter]
            assert versions == sorted(versions)
