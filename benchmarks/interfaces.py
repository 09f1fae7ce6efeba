"""Times each interface on real filings. Prints the tables of docs/measurements.md."""

import json
import subprocess
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import patentstream
from patentstream.local.stack import local_stack
from patentstream.local.worker_process import environment_of
from patentstream_models.selection import DEFAULTS
from tests.kafka_tools import new_consumer, new_producer
from tests.support import COMMAND, WEEKLY_EXCERPT, encoded, eventually, metric, real_rows, shared


def seconds(work, repeats=3):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return median(once() for _ in range(repeats))


def command(*arguments, env=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return lambda: subprocess.run([*COMMAND, *arguments], check=True, env=env, **quiet)


def report(what, took, count=1):
    rate = f"{count / took:,.0f}" if count > 1 else ""
    print(f"| {what} | {took:.3g} | {rate} |", flush=True)


def without_servers(folder, rows, many):
    one, week = folder / "one.json", folder / "week.xml"
    one.write_bytes(encoded(rows[0]))
    with zipfile.ZipFile(shared(WEEKLY_EXCERPT)) as archive:
        week.write_bytes(archive.read(archive.namelist()[0]) * 10)
    report("`--help`", seconds(command("--help")))
    report("`enrich`, one filing", seconds(command("enrich", one)))
    report(f"`enrich`, {len(rows):,} filings", seconds(command("enrich", many)), len(rows))
    report("`convert`, 3,000 XML documents", seconds(command("convert", week)), 3_000)
    grants, table, workbook = (folder / name for name in ("grants.xml", "rows.csv", "rows.xlsx"))
    grants.write_bytes(shared("files/uspto-weekly/ipg050104.small.xml").read_bytes() * 120)
    report("`convert`, 3,000 XML grants", seconds(command("convert", grants)), 3_000)
    report("`convert`, to CSV", seconds(command("convert", many, "-o", table)), len(rows))
    report("`convert`, from CSV", seconds(command("convert", table)), len(rows))
    report("`enrich`, to xlsx", seconds(command("enrich", many, "-o", workbook), 1), len(rows))
    accurate = partial(patentstream.enrich, classifier="accurate")
    accurate(rows[:1])
    report("Python API, `accurate`, 128 filings", seconds(lambda: accurate(rows[:128])), 128)
    patentstream.enrich(rows[:1])
    report("Python API, one filing", seconds(lambda: patentstream.enrich(rows[:1]), 51))
    report(
        f"Python API, {len(rows):,} filings", seconds(lambda: patentstream.enrich(rows)), len(rows)
    )


def through_kafka(rows, many):
    with local_stack("kafka", "triton", DEFAULTS, say=lambda _: None) as (settings, _):
        submit = command("submit", many, env=environment_of(settings))
        handled = 0

        def stream():
            nonlocal handled
            handled += len(rows)
            submit()
            eventually(lambda: metric(settings, "patentstream_events_total") >= handled)

        report(f"`submit` to enriched, {len(rows):,} filings", seconds(stream), len(rows))
        delays = latencies(settings, rows, already_there=handled)
        percentiles = quantiles(delays, n=100)
        print(f"\nAt 200 a second: p50 {percentiles[49]:.0f} ms, p99 {percentiles[98]:.0f} ms")


def latencies(settings, rows, already_there, rate=200, count=3_000):
    """Open loop: each filing is timed from when it was due, whatever became of those before."""
    producer, delays = new_producer(settings, **{"linger.ms": 0}), []
    with new_consumer(settings, settings.enriched_topic) as consumer:
        while already_there:
            already_there -= len(consumer.consume(min(already_there, 1_000), 1))
        began, sent = time.perf_counter(), 0
        while len(delays) < count:
            if sent < count and (due := began + sent / rate) <= time.perf_counter():
                producer.produce(
                    settings.input_topic,
                    encoded(rows[sent] | {"metadata": {"due": due}}),
                    rows[sent]["id"],
                )
                sent += 1
            if message := consumer.poll(0.001):
                due = json.loads(message.value())["metadata"]["due"]
                delays.append((time.perf_counter() - due) * 1_000)
    return delays


if __name__ == "__main__":
    rows = real_rows("applications-2023/train") + real_rows("applications-2023/test")
    print("| Interface | Seconds | Filings a second |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        many = Path(scratch, "many.jsonl")
        many.write_bytes(b"\n".join(map(encoded, rows)))
        without_servers(Path(scratch), rows, many)
        through_kafka(rows, many)
