"""Whole events through a real Triton, for each place that the networks can have.

    python -m benchmarks.placements [--device cpu] [--encoder-dir FOLDER] [--setup fast:all:4 ...]

A setup is a classifier, `triton_networks` and `enrich_instances`. Clients in this process keep
every instance busy, without Kafka. Exits with 1 if any setup's events differ from the CPU's.
"""

import argparse
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import batched, cycle
from pathlib import Path
from statistics import median

from benchmarks.agreement import compare
from benchmarks.gpu import load_reference, read_filings
from patentstream.inference.in_process import InProcessModels
from patentstream.inference.triton import TritonModels
from patentstream.local.processes import free_port
from patentstream.local.triton_server import triton_server
from patentstream.settings import LOOPBACK, Settings
from patentstream_models.names import CPU

SETUPS = [
    *("fast:none:1", "fast:all:1", "fast:none:8", "fast:all:8"),
    *("accurate:classifier:1", "accurate:classifier:4", "accurate:all:4"),
]
BATCH_SIZE = 256


def parts_of(events, models):
    """By kind of part, since only the classifier's own precision is reduced."""
    found = [json.loads(each.json) for each in models.enrich(events).results]
    return [event["classification"] for event in found], [
        [event[part] for part in ("value", "claims", "grant_time")] for event in found
    ]


def agrees(events, settings):
    on_cpu = settings.selection.model_copy(update={"device": CPU})
    reference = InProcessModels(on_cpu)
    reference.enricher.classifier = load_reference(settings.classifier, on_cpu)
    with closing(TritonModels(settings)) as models:
        found, expected = parts_of(events, models), parts_of(events, reference)
    return all(
        compare(ours, theirs, name, settings.device).holds
        for name, ours, theirs in zip((settings.classifier, "others"), found, expected, strict=True)
    )


def events_a_second(events, settings, seconds):
    def client(_):
        batches, done = cycle(batched(events, BATCH_SIZE)), 0
        with closing(TritonModels(settings)) as models:
            while time.perf_counter() < began + seconds:
                done += len(models.enrich(next(batches)).results)
        return done

    clients, began = 2 * settings.enrich_instances, time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(client, range(clients))) / (time.perf_counter() - began)


def lone_milliseconds(events, settings):
    times = []
    with closing(TritonModels(settings)) as models:
        for event in events[:100]:
            began = time.perf_counter()
            models.enrich([event])
            times.append(time.perf_counter() - began)
    return 1_000 * median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N or cpu")
    parser.add_argument("--encoder-dir", type=Path, help="the pretrained encoder")
    parser.add_argument("--filings", type=Path, help="JSON Lines, as `convert` writes them")
    parser.add_argument("--setup", nargs="+", default=SETUPS)
    parser.add_argument("--seconds", type=float, default=5.0, help="for each timing")
    options = parser.parse_args()
    events = [each.to_json() for each in read_filings(options.filings)]

    print("\n| Classifier | `triton_networks` | `enrich_instances` | Events a second ", end="")
    print("| One event, ms | As on the CPU |\n|---|---|---|---|---|---|")
    all_agree = True
    for classifier, networks, instances in (each.split(":") for each in options.setup):
        settings = Settings(
            classifier=classifier,
            triton_networks=networks,
            enrich_instances=instances,
            device=CPU if networks == "none" else options.device,
            encoder_dir=options.encoder_dir,
            triton_url=f"{LOOPBACK}:{(port := free_port())}",
        )
        with tempfile.TemporaryDirectory() as folder, triton_server(port, Path(folder), settings):
            all_agree &= (holds := agrees(events[:128], settings))
            events_a_second(events, settings, options.seconds / 2)  # every instance warms up
            rate = events_a_second(events, settings, options.seconds)
            lone = lone_milliseconds(events, settings)
        cells = f"`{classifier}`", networks, instances, f"{rate:,.0f}", f"{lone:.1f}"
        print(f"| {' | '.join(cells)} | {'Yes' if holds else '**No**'} |", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
