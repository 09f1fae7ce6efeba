"""From submit to enriched under an open-loop load, and what a second worker adds."""

import json
import random
from contextlib import ExitStack, contextmanager
from itertools import accumulate, cycle, islice
from statistics import median

import numpy as np

from benchmarks import checking, workload
from benchmarks.bench import say
from benchmarks.load import load_on
from benchmarks.report import Result, table, verdict
from benchmarks.usage import cpu_seconds
from tests.support import metric

TARGET_RATE, TARGET_P50_MS, TARGET_P99_MS = 200, 10, 30
_TARGET_SECONDS, _STEP_SECONDS = 15, 4
_LONE_EVENTS, _LONE_GAP_SECONDS = 30, 0.2
# A system that keeps up is done soon after the last filing is due.
_SATURATED_BEHIND_SECONDS = 0.5


class Stream:
    """A load on running workers, which goes round the week's applications."""

    def __init__(self, load, children, workers):
        self._load, self._workers = load, workers
        self.pids = [child.process.pid for child in children]
        rows = workload.applications()
        self._filings = cycle(zip(rows, load.records(rows), strict=True))

    def handled(self):
        return [metric(each, "patentstream_events_total") for each in self._workers]

    def warm_up(self):
        """Until every worker has its partitions. Single events warm other code than batches do."""
        records = self._load.records(workload.warm_up()[:600])
        self._load.run(records)
        while not all(self.handled()):
            self._load.run(records)
        self._load.run(records, _arrivals(TARGET_RATE, len(records) / TARGET_RATE))

    def at(self, rate, seconds):
        return {"offered": rate} | self.send(_arrivals(rate, seconds))

    def send(self, due):
        rows, records = zip(*islice(self._filings, len(due)), strict=True)
        batches, cpu = self._batches(), cpu_seconds(self.pids)
        trip = self._load.run(records, due)
        cpu, batches = cpu_seconds(self.pids) - cpu, self._batches() - batches
        checking.require_sound("patentstream", rows, map(json.loads, trip.values))
        p50, p99 = np.percentile(trip.delays, [50, 99]) * 1_000
        figures = {
            "events": len(due),
            "events_per_second": len(due) / trip.seconds,
            "p50_ms": p50,
            "p99_ms": p99,
            "mean_batch": len(due) / max(batches, 1),
            "cpu_us_per_event": cpu / len(due) * 1e6,
            "saturated": trip.seconds - due[-1] > _SATURATED_BEHIND_SECONDS,
        }
        say(f"{figures['events_per_second']:,.0f} a second: p50 {p50:.1f} ms, p99 {p99:.1f} ms")
        return figures

    def _batches(self):
        return sum(metric(each, "patentstream_batch_size_count") for each in self._workers)


def _arrivals(rate, seconds):
    """A Poisson process, as from many independent senders."""
    draw = random.Random(rate)
    return list(accumulate(draw.expovariate(rate) for _ in range(round(rate * seconds))))


@contextmanager
def running_stream(bench, servers, workers=1, **chosen):
    with bench.topics(**chosen) as settings, ExitStack() as stack:
        copies = [settings.model_copy() for _ in range(workers)]
        children = [*servers, *(stack.enter_context(bench.worker(copy)) for copy in copies)]
        stream = Stream(stack.enter_context(load_on(settings, children)), children, copies)
        stream.warm_up()
        yield stream


def _round(bench):
    """On servers of its own: lone events, and then twice the rate until it is too much."""
    with (
        bench.topics() as settings,
        bench.triton(settings) as triton,
        running_stream(bench, [triton], triton_url=settings.triton_url) as stream,
    ):
        lone = stream.send([number * _LONE_GAP_SECONDS for number in range(_LONE_EVENTS)])
        steps = [lone, stream.at(TARGET_RATE, _TARGET_SECONDS)]
        while not steps[-1]["saturated"]:
            steps.append(stream.at(2 * steps[-1]["offered"], _STEP_SECONDS))
    return steps


def _typical(steps):
    """Each figure's median over the rounds. A rate is saturated if half of them found it so."""
    medians = {name: median(step[name] for step in steps) for name in steps[0]}
    return medians | {"saturated": bool(medians["saturated"])}


def measure(bench):
    rounds = [_round(bench) for _ in range(bench.rounds)]
    # The curve ends at the last rate that every round reached.
    lone, *curve = map(_typical, zip(*rounds, strict=False))
    target = curve[0]
    met = bool(target["p50_ms"] <= TARGET_P50_MS and target["p99_ms"] <= TARGET_P99_MS)
    rows = [["A lone event", "", *_costs(lone)]] + [
        [
            f"{each['offered']:,.0f}" + ", saturated" * each["saturated"],
            f"{each['events_per_second']:,.0f}",
            *_costs(each),
        ]
        for each in curve
    ]
    heads = ["Offered a second", "Enriched a second", "p50, ms", "p99, ms", "Mean batch"]
    p50s = [at_target["p50_ms"] for _, at_target, *_ in rounds]
    judged = (
        f"Each figure is the median of {len(rounds)} rounds. At {TARGET_RATE} a second, their p50 "
        f"ran from {min(p50s):.1f} to {max(p50s):.1f} ms. The target there is a p50 of at most "
        f"{TARGET_P50_MS} ms and a p99 of at most {TARGET_P99_MS} ms. Met: {verdict(met)}."
    )
    blocks = [table([*heads, "CPU per event, µs"], rows), judged]
    return Result({"lone": lone, "curve": curve, "met": met, "rounds": rounds}, blocks)


def _costs(step):
    delays = [f"{step[name]:,.1f}" for name in ("p50_ms", "p99_ms", "mean_batch")]
    return [*delays, f"{step['cpu_us_per_event']:,.0f}"]


def measure_scaling(bench):
    backlog, runs = [0.0] * len(workload.applications()), {1: [], 2: []}
    with bench.topics() as settings, bench.triton(settings) as triton:
        for workers in (1, 2, 2, 1):
            with running_stream(bench, [triton], workers, triton_url=settings.triton_url) as stream:
                steady = stream.at(TARGET_RATE, _STEP_SECONDS)
                runs[workers].append({"steady": steady, "backlog": stream.send(backlog)})

    def typical(workers, load, name):
        return median(run[load][name] for run in runs[workers])

    rates = {workers: typical(workers, "backlog", "events_per_second") for workers in runs}
    rows = [
        [
            workers,
            f"{rate:,.0f}",
            f"{rate / rates[1]:.2f}\u00d7",
            f"{typical(workers, 'backlog', 'cpu_us_per_event'):,.0f}",
            *(f"{typical(workers, 'steady', name):.1f}" for name in ("p50_ms", "p99_ms")),
        ]
        for workers, rate in rates.items()
    ]
    heads = ["Workers", "Events a second", "Against one", "CPU per event, µs"]
    heads += [f"{name} at {TARGET_RATE} a second, ms" for name in ("p50", "p99")]
    return Result({"runs": runs}, [table(heads, rows)])
