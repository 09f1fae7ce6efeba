"""Times each interface on a small input and on a large one, and measures a plain install."""

import re
import resource
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from statistics import median

import patentstream
from benchmarks import workload
from benchmarks.bench import say
from benchmarks.report import Result, table
from benchmarks.usage import Peak, cpu_seconds, proportional_bytes, resident_bytes
from patentstream.local.services import environment_of
from patentstream.settings import Settings
from tests.support import COMMAND, REPOSITORY, WEEKLY_EXCERPT, encoded, real_rows, shared

_EXCERPTS_IN_A_WEEK, _EXCERPT_FILINGS = 20, 300
_REPEAT_FOR_SECONDS = 2
_MANY_CLAIMS = 2_000
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}


def repeated(work):
    """Seconds and CPU seconds: the medians of as many runs as fit a short time, or one long run."""

    def cpu():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    runs = []
    while sum(seconds for seconds, _ in runs) < _REPEAT_FOR_SECONDS and len(runs) < 51:
        began, cpu_before = time.perf_counter(), cpu()
        work()
        runs.append((time.perf_counter() - began, cpu() - cpu_before))
    return dict(zip(["seconds", "cpu_seconds"], map(median, zip(*runs, strict=True)), strict=True))


def command(*arguments, settings=None):
    variables, peaks = environment_of(settings or Settings.model_construct()), []

    def run():
        with (
            subprocess.Popen([*COMMAND, *arguments], env=variables, **_QUIET) as child,
            Peak(partial(resident_bytes, [child.pid]), every_seconds=0.1) as peak,
        ):
            _, errors = child.communicate()
        if child.returncode:
            raise SystemExit(f"`{arguments[0]}` failed: {errors.decode()}")
        peaks.append(peak.value / 1e6)

    return repeated(run) | {"peak_mb": max(peaks)}


def with_many_claims(rows):
    """Real claim sets one after another, numbered through."""

    def claims():
        before = 0

        def moved(number):
            return number[1] + str(int(number[2]) + before)

        for row in rows:
            if not any("cancel" in claim.lower() for claim in row["claims"]):
                yield from (re.sub(r"(^|claim )(\d+)", moved, claim) for claim in row["claims"])
                before += len(row["claims"])

    return rows[0] | {"claims": list(islice(claims(), _MANY_CLAIMS)), "num_claims": None}


def files_and_models(folder, week):
    rows = real_rows("grants-2007/train") + real_rows("grants-2007/test")
    many = workload.write_lines(folder / "many.jsonl", rows)
    one = workload.write_lines(folder / "one.jsonl", rows[:1])
    long = workload.write_lines(folder / "long.jsonl", [long_row := with_many_claims(rows)])
    grants, csv = shared("files/uspto-weekly/ipg050104.small.xml"), folder / "many.csv"
    weekly = _EXCERPTS_IN_A_WEEK * _EXCERPT_FILINGS
    yield "`--help`", "", 0, command("--help")
    yield "`enrich`", "One filing", 1, command("enrich", one)
    yield "`enrich`", f"One with {_MANY_CLAIMS:,} claims", 1, command("enrich", long)
    yield "`enrich`", "A weekly XML file", weekly, command("enrich", week)
    yield "`enrich`", "To xlsx", len(rows), command("enrich", many, "-o", folder / "many.xlsx")
    yield "`convert`", "XML grants", 25, command("convert", grants)
    yield "`convert`", "A weekly XML file", weekly, command("convert", week)
    yield "`convert`", "To CSV", len(rows), command("convert", many, "-o", csv)
    yield "`convert`", "From CSV", len(rows), command("convert", csv)
    patentstream.enrich(rows[-1:])
    for what, filings in [
        ("One filing", rows[:1]),
        (f"One with {_MANY_CLAIMS:,} claims", [long_row]),
        ("A list", rows),
    ]:
        yield "Python API", what, len(filings), repeated(partial(patentstream.enrich, filings))


def training(folder):
    for model, name, sizes in [
        ("classifier", "applications-2023/train", [300, None]),
        ("value", "renewals/train", [None]),
    ]:
        for size in sizes:
            rows, file = real_rows(name)[:size], folder / "training.jsonl"
            file.write_bytes(b"\n".join(map(encoded, rows)))
            output = folder / f"{model}-{size}"
            yield "`train`", f"`{model}`", len(rows), command("train", model, file, "-o", output)


def servers(bench, folder):
    rows = workload.applications()
    with bench.topics() as settings:
        for what, some in [("One filing", rows[:1]), ("JSON Lines", rows)]:
            file = workload.write_lines(folder / "submitted.jsonl", some)
            yield "`submit`", what, len(some), command("submit", file, settings=settings)
    with bench.topics() as settings, ExitStack() as stack:
        for name, start in [("Triton's start", bench.triton), ("A worker's start", bench.worker)]:
            began = time.perf_counter()
            pids = [stack.enter_context(start(settings)).process.pid]
            figures = {"seconds": time.perf_counter() - began, "cpu_seconds": cpu_seconds(pids)}
            yield name, "Until ready", 0, figures | {"peak_mb": proportional_bytes(pids) / 1e6}


def installed_mb(folder):
    """Of a new environment, with pip and with the bytecode that pip compiles."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", REPOSITORY], check=True)
    return sum(file.lstat().st_size for file in folder.rglob("*")) / 1e6


def measure(bench):
    folder, results = bench.new_folder(), []
    with zipfile.ZipFile(shared(WEEKLY_EXCERPT)) as archive:
        excerpt = archive.read(archive.namelist()[0])
    with (week := folder / "week.xml").open("wb") as file:
        file.writelines([excerpt] * _EXCERPTS_IN_A_WEEK)
    timings = chain(servers(bench, folder), files_and_models(folder, week), training(folder))
    for interface, what, filings, figures in timings:
        say(f"{interface}, {what}: {figures['seconds']:.3g} s")
        results.append({"interface": interface, "input": what, "filings": filings} | figures)
    rows = [
        [
            each["interface"],
            each["input"],
            f"{each['filings']:,}" if each["filings"] else "",
            *(f"{each[name]:.3g}" for name in ("seconds", "cpu_seconds")),
            f"{each['peak_mb']:,.0f}" if each.get("peak_mb") else "",
        ]
        for each in results
    ]
    heads = ["Interface", "Input", "Filings", "Seconds", "CPU seconds", "Peak memory, MB"]
    size = installed_mb(bench.new_folder())
    blocks = [table(heads, rows), f"A plain install takes {size:,.0f} MB."]
    return Result({"interfaces": results, "installed_mb": size}, blocks)
