"""How time and memory grow with an event's size, and a worker's memory during an outage."""

import time
import timeit
import tracemalloc
from functools import partial
from statistics import median

from benchmarks.report import Result, table
from benchmarks.usage import Peak, resident_bytes
from patentstream_models import limits
from patentstream_models.events.results import Rejection
from tests.faults.cluster import Cluster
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


TOO_MUCH = {
    "Too many bytes": lambda: b" " * (limits.MAX_EVENT_BYTES + 1),
    "Too many claims": lambda: encoded(filing(claims=["A"] * 1_000_000)),
    "Too many claims in one text": lambda: encoded(
        filing(claims="".join(f"{n}. A pot.\n" for n in range(99_999)))
    ),
    "Too deep": lambda: b"[" * 1_000_000,
}


def cost(results_of, event, refused=False):
    def enrich():
        assert isinstance(results_of([event])[0], Rejection) == refused

    took = median(timeit.repeat(enrich, "gc.enable()", number=1, repeat=3))
    tracemalloc.start()
    enrich()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{took * 1_000:,.1f} ms, {peak / 1e6:.1f} MB"


def outage(folder, events=1_000):
    with Cluster(folder) as cluster:
        cluster.start()
        [(worker, settings)] = cluster.workers
        resident = partial(resident_bytes, [worker.process.pid])
        cluster.broken_flag.touch()
        with Peak(resident, every_seconds=0.1) as waiting:
            producer, event = new_producer(settings), encoded(filing(ignored="x" * 1_000_000))
            for number in range(events):
                producer.produce(settings.input_topic, event, str(number))
                producer.flush()
            time.sleep(10)
        cluster.broken_flag.unlink()
        with Peak(resident, every_seconds=0.1) as catching_up:
            eventually(lambda: metric(settings, "patentstream_events_total") == events)
    return (
        f"A worker holds {waiting.value / 1e6:.0f} MB while {events:,} events of 1 MB wait out an "
        f"outage, and {catching_up.value / 1e6:.0f} MB at the peak of catching up."
    )


def measure(bench):
    from benchmarks import in_process  # other parts need no models in this process

    enrich = partial(in_process.results_of, enricher=in_process.load_enricher())
    growth = {
        name: [cost(enrich, encoded(filing(**shape(n)))) for n in (1, 10, 100, 1_000)]
        for name, shape in SHAPES.items()
    }
    refusals = {name: cost(enrich, event(), refused=True) for name, event in TOO_MUCH.items()}
    heads = ["Event", "As stated", "10 times", "100 times", "1,000 times"]
    blocks = [
        table(heads, [[name, *costs] for name, costs in growth.items()]),
        table(["Event", "Refused in"], refusals.items()),
        in_outage := outage(bench.new_folder()),
    ]
    return Result({"growth": growth, "refusals": refusals, "outage": in_outage}, blocks)
