"""The long form of the fault suite: `make soak`."""

import random
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

import click
import psutil

from tests.faults.cluster import Cluster
from tests.faults.faults import FAULTS, endure
from tests.faults.ledger import Ledger
from tests.support import real_rows


class PeakMemory(threading.Thread):
    """The largest resident size that any worker reaches."""

    def __init__(self, cluster):
        super().__init__(daemon=True)
        self.cluster, self.bytes = cluster, 0

    def run(self):
        while True:
            for worker in list(self.cluster.workers):
                with suppress(psutil.NoSuchProcess):
                    size = psutil.Process(worker.child.process.pid).memory_info().rss
                    self.bytes = max(self.bytes, size)
            time.sleep(0.1)


@click.command()
@click.option("--filings", default=100_000)
@click.option("--faults", default=64)
@click.option("--seed", default=1)
def soak(filings, faults, seed):
    rng = random.Random(seed)
    rows = real_rows("applications-2023/train") + real_rows("applications-2023/test")
    schedule = [*FAULTS, *rng.choices(list(FAULTS), k=max(0, faults - len(FAULTS)))]
    rng.shuffle(schedule)
    recoveries = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder), brokers=3) as cluster:
        cluster.start()
        (memory := PeakMemory(cluster)).start()
        with closing(Ledger(cluster.settings, rows)) as ledger:
            for name in schedule:
                recoveries[name].append(endure(cluster, ledger, name, -(-filings // faults), rng))
                click.echo(f"{name}: caught up after {recoveries[name][-1]:.1f} s", err=True)
            violations = ledger.violations()

    click.echo("| Fault | Times | Median recovery, s | Longest, s |\n|---|---|---|---|")
    for name, seconds in sorted(recoveries.items()):
        click.echo(f"| {name} | {len(seconds)} | {median(seconds):.1f} | {max(seconds):.1f} |")
    counts = {
        "events, with tombstones": ledger.sent,
        "tombstones": ledger.tombstones,
        "dead-lettered": len(ledger.reasons),
        "expired unread, and reported": ledger.expired,
        "duplicated": ledger.duplicated,
        "peak worker memory, MB": round(memory.bytes / 1e6),
    }
    for name, count in (counts | violations).items():
        click.echo(f"{name}: {count:,}")
    raise SystemExit(any(violations.values()))


if __name__ == "__main__":
    soak()
