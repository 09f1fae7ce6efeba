"""Where our CPU goes: by process, under a backlog and under the load of the latency target."""

from collections import Counter

import psutil

from benchmarks import workload
from benchmarks.latency import TARGET_RATE, running_stream
from benchmarks.report import Result, table

_STEADY_SECONDS = 8
# The system counts CPU time in ticks of 10 ms, and the smallest process needs many of them.
_BACKLOG_REPEATS = 4
_CHILD = "patentstream_models.serving.child"


def _role(process):
    command = process.cmdline()
    if _CHILD in command:
        return f"The process of `{command[command.index(_CHILD) + 1]}`"
    if "triton_python_backend_stub" in command[0]:
        return "Triton's Python backend"
    return "The worker" if "worker" in command else "Triton itself"


def _cpu_by_role(pids):
    spent = Counter()
    for root in map(psutil.Process, pids):
        for process in [root, *root.children(recursive=True)]:
            spent[_role(process)] += sum(process.cpu_times()[:2])
    return spent


def _profile(stream):
    loads = {
        "backlog": lambda: stream.send([0.0] * len(workload.applications()) * _BACKLOG_REPEATS),
        "steady": lambda: stream.at(TARGET_RATE, _STEADY_SECONDS),
    }
    found = {}
    for name, load in loads.items():
        before, step = _cpu_by_role(stream.pids), load()
        spent = _cpu_by_role(stream.pids) - before
        found[name] = step | {"us": {k: v / step["events"] * 1e6 for k, v in spent.items()}}
    return found


def _profile_with_triton(bench, networks):
    with (
        bench.topics(triton_networks=networks) as settings,
        bench.triton(settings) as triton,
        running_stream(bench, [triton], triton_url=settings.triton_url) as stream,
    ):
        return _profile(stream)


def measure(bench):
    usual, apart = (_profile_with_triton(bench, networks) for networks in ("none", "all"))
    with running_stream(bench, [], inference="in-process") as stream:
        alone = _profile(stream)
    backlog, steady = usual["backlog"], usual["steady"]

    def row(label, backlog_us, steady_us):
        return [label, f"{backlog_us:,.0f}", f"{steady_us * steady['mean_batch'] / 1_000:.1f}"]

    rows = [row(role, us, steady["us"].get(role, 0)) for role, us in sorted(backlog["us"].items())]
    rows.append(row("**All**", backlog["cpu_us_per_event"], steady["cpu_us_per_event"]))
    heads = [
        "CPU of",
        "Under a backlog, µs an event",
        f"At {TARGET_RATE} a second, ms a batch of {steady['mean_batch']:.1f}",
    ]
    placements = {
        "Inside `enrich`, as above": usual,
        "As Triton models of their own": apart,
        "In the worker, without Triton": alone,
    }
    figures = {"triton": usual, "separate_networks": apart, "in_process": alone}
    return Result(figures, [table(heads, rows), _table_of(placements)])


def _table_of(placements):
    heads = [
        "The networks run",
        "Under a backlog, µs an event",
        f"p50 at {TARGET_RATE} a second, ms",
    ]
    rows = [
        [label, f"{each['backlog']['cpu_us_per_event']:,.0f}", f"{each['steady']['p50_ms']:.1f}"]
        for label, each in placements.items()
    ]
    return table(heads, rows)
