import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patentstream.files.watching import Journal, WatchedFolder
from patentstream.files.watching import folder as watching


class Watcher:
    def __init__(self, folder):
        self.folder, self.now, self.sent = folder, 0, []
        self.start()

    def start(self, topic="in"):
        journal = Journal(self.folder / "journal", topic)
        self.watched = WatchedFolder(self.folder, journal, 5, lambda: self.now)

    def send(self, file):
        self.sent.append((file.name, file.read_text()))
        return True

    def run(self, seconds, send=None):
        for _ in range(seconds):
            list(self.watched.send_new_files(send or self.send))
            self.now += 1


@pytest.fixture
def watcher(tmp_path):
    return Watcher(tmp_path)


def test_a_file_is_sent_once_when_it_has_stopped_growing(watcher, tmp_path):
    for name in "a.xml.crdownload", ".a.xml.k3j", "~$a.xlsx":
        (tmp_path / name).write_text("x")
    for size in range(1, 4):
        (tmp_path / "a.xml").write_text("x" * size)
        watcher.run(4)
    assert watcher.sent == []

    watcher.run(9)
    watcher.start()
    watcher.run(9)

    assert watcher.sent == [("a.xml", "xxx")]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux shows who is writing")
def test_a_stalled_download_is_waited_for(watcher, tmp_path):
    with (tmp_path / "a.xml").open("w") as download:
        print("x", end="", file=download, flush=True)
        watcher.run(7)
        assert watcher.sent == []
    watcher.run(1)

    assert watcher.sent == [("a.xml", "x")]


def test_another_topic_gets_the_files_too(watcher, tmp_path):
    (tmp_path / "a.xml").write_text("x")
    watcher.run(6)
    watcher.start("other")
    watcher.run(6)

    assert len(watcher.sent) == 2


def crash(_file):
    raise KeyboardInterrupt


def grow(file):
    with file.open("a") as more:
        more.write("x")


@given(st.lists(st.sampled_from(["a", "b", "run", "outage", "crash", "torn", "grows"]), max_size=9))
def test_whatever_happens_every_file_is_sent_as_it_ends_up(events):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setattr(watching, "_open_for_writing", set)
        patch.setattr("os.fsync", lambda _: None)
        watcher = Watcher(folder := Path(scratch))
        senders = {
            "run": watcher.send,
            "outage": lambda _: False,
            "crash": crash,
            "grows": lambda file: watcher.send(file) and not grow(file),
        }
        for event in events:
            if event in senders:
                with suppress(KeyboardInterrupt):
                    watcher.run(6, senders[event])
            elif event == "torn":
                (folder / "journal").write_bytes((folder / "journal").read_bytes()[:-3])
            else:
                grow(folder / f"{event}.xml")
            if event in ("crash", "torn"):
                watcher.start()
        watcher.run(31)

        assert dict(watcher.sent) == {file.name: file.read_text() for file in folder.glob("*.xml")}
