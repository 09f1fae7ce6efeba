"""`make benchmark`. The method is in docs/performance.md."""

import subprocess
import sys
import time
from functools import partial

import click

from benchmarks import (
    by_process,
    chart,
    comparison,
    environments,
    interfaces,
    latency,
    limits,
    memory,
    report,
    workload,
)
from benchmarks.bench import Bench, say
from benchmarks.contenders import CONTENDERS
from tests.support import COMMAND, REPOSITORY, SHARED


def _script(name, bench, takes_events=False):
    """A part that is a program of its own. What it prints is its result."""
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    if takes_events:
        folder = bench.new_folder()
        filings = workload.write_lines(folder / "filings.jsonl", workload.applications()[:3_000])
        subprocess.run([*COMMAND, "enrich", filings, "-o", folder / "events.jsonl"], check=True)
        command.append(folder / "events.jsonl")
    text = subprocess.check_output(command, cwd=REPOSITORY, text=True).strip()
    block = text if "|---" in text else f"```\n{text}\n```"
    return report.Result({"lines": text.splitlines()}, [block])


# Those that load models here come last, or this process would take a share of a contender's PSS.
PARTS = {
    "comparison": comparison.measure,
    "latency": latency.measure,
    "scaling": latency.measure_scaling,
    "profile": by_process.measure,
    "memory": memory.measure,
    "alerts": partial(_script, "alerts", takes_events=True),
    "dashboard": partial(_script, "dashboard"),
    "accurate": partial(_script, "accurate"),
    "interfaces": interfaces.measure,
    "limits": limits.measure,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "prepare", "publish"]))
@click.option("--rounds", default=3, type=click.IntRange(1), help="Of `comparison` and `latency`.")
@click.option(
    "--contender",
    "contenders",
    multiple=True,
    default=list(CONTENDERS),
    type=click.Choice(list(CONTENDERS)),
    help="Compare only these. Repeatable.",
)
@click.option("--events", default=1_000_000, type=click.IntRange(100), help="For `memory`.")
@click.option("--kafka", metavar="HOST:PORT", help="A broker that is running, and not a new one.")
def benchmark(parts, **options):
    """Run the parts that are named, or all, and keep the results in benchmarks/results.

    `prepare` only makes the peers' environments and models. `publish` copies the results that are
    there into docs/performance.md.
    """
    if not (SHARED / "data").exists():
        raise click.ClickException(f"This needs the real data in {SHARED}.")
    if "prepare" in parts:
        environments.prepare()
    with Bench(**options) as bench:
        for name, measure in PARTS.items():
            if name in parts or not parts:
                began = time.monotonic()
                report.save(name, result := measure(bench))
                click.echo("\n\n".join([f"## {name}", *result.blocks, ""]))
                say(f"{name} took {time.monotonic() - began:.0f} s")
    chart.draw()
    if "publish" in parts:
        report.publish()


if __name__ == "__main__":
    benchmark()
