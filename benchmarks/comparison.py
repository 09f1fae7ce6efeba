"""Every contender on the same broker and filings, in alternating runs."""

import time
from collections import defaultdict
from statistics import median

from benchmarks import checking, workload
from benchmarks.bench import say
from benchmarks.contenders import CONTENDERS
from benchmarks.report import Result, table, verdict

_SLOW_WARM_UP_SHARE = 8
# Our events per CPU-second over theirs.
TARGETS = {"quix": 2, "mlserver": 3}
MAX_OVER_FUNCTION = 1.5


def measure(bench):
    runs, right = defaultdict(list), defaultdict(dict)
    for number in range(bench.rounds):
        # Back and forth, so that a machine which drifts favours nobody.
        for name in bench.contenders[:: -1 if number % 2 else 1]:
            figures, classes = _run(bench, name, number)
            runs[name].append(figures)
            right[name] |= classes
    contenders = {name: _summary(name, runs[name], right[name]) for name in bench.contenders}
    ratios = list(_ratios(contenders))
    return Result({"contenders": contenders, "ratios": ratios}, _tables(contenders, ratios))


def _run(bench, name, number):
    contender, began = CONTENDERS[name], time.monotonic()
    if shares := contender.shares:
        rows = workload.held_out()[number % shares :: shares]
        warm_up = workload.warm_up()[: len(rows) // _SLOW_WARM_UP_SHARE]
    else:
        rows, warm_up = workload.applications(), workload.warm_up()
    run = contender.run(bench, warm_up, rows)
    checking.require_sound(contender.label, rows, run.events)
    figures = {
        "events": len(rows),
        "events_per_second": len(rows) / run.seconds,
        "cpu_us_per_event": run.cpu_seconds / len(rows) * 1e6,
        "peak_mb": run.peak_bytes / 1e6,
    }
    say(
        f"Round {number + 1}, {name}: {figures['cpu_us_per_event']:,.0f} µs of CPU an event "
        f"({time.monotonic() - began:.0f} s)"
    )
    return figures, checking.right_classes(workload.held_out(), run.events)


def _summary(name, runs, right):
    return {
        "label": CONTENDERS[name].label,
        "events_per_second": median(run["events_per_second"] for run in runs),
        "cpu_us_per_event": median(run["cpu_us_per_event"] for run in runs),
        "peak_mb": max(run["peak_mb"] for run in runs),
        "top_1": sum(right.values()) / len(right),
        "held_out": len(right),
        "runs": runs,
    }


def _ratios(contenders):
    if not (ours := contenders.get("fast")):
        return
    for name, theirs in contenders.items():
        ratio = theirs["cpu_us_per_event"] / ours["cpu_us_per_event"]
        if name == "alone":
            what, ratio, target = (
                "Our CPU over that of the batch function alone",
                1 / ratio,
                MAX_OVER_FUNCTION,
            )
            wanted, met = f"At most {target}\u00d7", ratio <= target
        elif target := TARGETS.get(name):
            what = f"Our events per CPU-second over: {theirs['label']}"
            wanted, met = f"{target}\u00d7", ratio >= target
            if name == "quix":
                wanted += ", at higher accuracy"
                met &= ours["top_1"] > theirs["top_1"]
        else:
            continue
        yield {"contender": name, "what": what, "ratio": ratio, "target": wanted, "met": met}


def _tables(contenders, ratios):
    def row(each):
        costs = [run["cpu_us_per_event"] for run in each["runs"]]
        return [
            each["label"],
            f"{each['events_per_second']:,.0f}",
            f"{each['cpu_us_per_event']:,.0f} ({min(costs):,.0f} to {max(costs):,.0f})",
            f"{each['peak_mb']:,.0f}",
            f"{each['top_1']:.1%} of {each['held_out']:,}",
        ]

    heads = ["Contender", "Events a second", "CPU per event, µs", "Peak memory, MB", "Top-1"]
    judged = [
        [r["what"], f"{r['ratio']:.2f}\u00d7", r["target"], verdict(r["met"])] for r in ratios
    ]
    return [
        table(heads, map(row, contenders.values())),
        table(["Ratio", "Measured", "Target", "Met"], judged),
    ]
