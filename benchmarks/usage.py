"""The CPU time and memory of processes and of all that they start."""

import threading
from contextlib import suppress

import psutil


def _each(pids, measure):
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(pid)
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    yield measure(process)


def cpu_seconds(pids):
    """User and system time, with that of children that have ended."""
    return sum(_each(pids, lambda process: sum(process.cpu_times()[:4])))


def proportional_bytes(pids):
    """PSS: a page that several processes share, such as a library's code, counts once."""
    return sum(_each(pids, lambda process: process.memory_full_info().pss))


def resident_bytes(pids):
    return sum(_each(pids, lambda process: process.memory_info().rss))


class Peak(threading.Thread):
    """The most that `measure` gives while the `with` block runs."""

    def __init__(self, measure, every_seconds):
        super().__init__(daemon=True)
        self._measure, self._every_seconds = measure, every_seconds
        self._ended, self.value = threading.Event(), 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self.join()

    def run(self):
        while not self._ended.is_set():
            self._ended.wait(self._every_seconds)
            self.value = max(self.value, self._measure())
