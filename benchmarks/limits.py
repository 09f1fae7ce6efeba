"""How time and memory grow with an event's size, and a worker's memory during an outage."""

import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks.interfaces import seconds
from patentstream.inference.in_process import InProcessModels
from patentstream.pipeline import Rejection, enrich_events
from patentstream_models import limits
from tests.faults.cluster import Cluster
from tests.faults.soak import PeakMemory
from tests.kafka_tools import new_producer
from tests.support import encoded, eventually, filing, metric

TEXT = "a lid hinged to the body, and a spring that closes the lid; "


def claims(count, reference="claim 1"):
    later = [f"{n}. The pot of {reference}, with {TEXT * 5}." for n in range(2, count + 1)]
    return ["1. A pot.", *later]


SHAPES = {
    "20 claims": lambda n: {"claims": claims(20 * n)},
    "20 claims as one text": lambda n: {"claims": " ".join(claims(20 * n))},
    '20 claims on "any preceding claim"': lambda n: {
        "claims": claims(20 * n, "any preceding claim")
    },
    "20 independent claims": lambda n: {"claims": [f"A pot with {TEXT * 5}"] * 20 * n},
    "One claim of 900 characters": lambda n: {"claims": ["1. A pot with " + TEXT * 15 * n]},
    "One claim of 70 references": lambda n: {"claims": ["2. The pot" + " of claim 1;" * 70 * n]},
    "Metadata of 100 fields": lambda n: {"metadata": {str(at): [at] * 5 for at in range(100 * n)}},
}


def cost(models, event, refused=False):
    def enrich():
        assert isinstance(enrich_events([event], models)[0], Rejection) == refused

    took = seconds(enrich, repeats=5)
    tracemalloc.start()
    enrich()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{took * 1_000:.1f} ms, {peak / 1e6:.1f} MB"


def growth():
    models = InProcessModels()
    print("| Event | As stated | 10 times | 100 times | 1,000 times |\n|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        costs = [cost(models, encoded(filing(**shape(n)))) for n in (1, 10, 100, 1_000)]
        print(f"| {name} | {' | '.join(costs)} |", flush=True)
    print()
    for name, event in {
        "too many bytes": b" " * (limits.MAX_EVENT_BYTES + 1),
        "too many claims": encoded(filing(claims=["A"] * 1_000_000)),
        "too many claims in one text": encoded(
            filing(claims="".join(f"{n}. A pot.\n" for n in range(99_999)))
        ),
        "too deep": b"[" * 1_000_000,
    }.items():
        print(f"Refusing {name}: {cost(models, event, refused=True)}")


def outage(events=1_000):
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        cluster.start()
        settings = cluster.workers[0].settings
        (memory := PeakMemory(cluster)).start()
        time.sleep(1)
        idle = memory.bytes
        cluster.broken_flag.touch()
        producer, event = new_producer(settings), encoded(filing(ignored="x" * 1_000_000))
        for number in range(events):
            producer.produce(settings.input_topic, event, str(number))
            producer.flush()
        time.sleep(20)
        waiting = memory.bytes
        cluster.broken_flag.unlink()
        eventually(lambda: metric(settings, "patentstream_events_total") == events)
    print(
        f"\nWorker, MB: {idle / 1e6:.0f} idle, {waiting / 1e6:.0f} with {events:,} events of 1 MB"
    )
    print(f"waiting out an outage, {memory.bytes / 1e6:.0f} at the peak of catching up")


if __name__ == "__main__":
    growth()
    outage()
