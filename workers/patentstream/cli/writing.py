"""The options -o and --format: where a command's results go, and in which format."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import click

from patentstream.cli.options import Command
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import say
from patentstream.files.writers import FORMATS, Format, format_of, writing
from patentstream.files.writers.sheets import RESULT_SHEETS, Exportable, Sheet
from patentstream_models.events.results import Event
from patentstream_models.repository.atomic_write import atomic_write

_ENDINGS = ", ".join(f".{name}" for name in FORMATS[:-1]) + f" or .{FORMATS[-1]}"
_FIT_FOR_A_TERMINAL = ("jsonl", "csv")


class _NotReplacedError(Exception):
    """Makes `atomic_write` discard its draft."""


def output_options(command: Command) -> Command:
    command = click.option(
        "--format",
        "as_format",
        type=click.Choice(FORMATS),
        help="If unset, the ending of the output's name decides.",
    )(command)
    return click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
        callback=lambda _context, _option, path: None if str(path) == "-" else path,
        help=f"Write to this {_ENDINGS} file, and not to standard output.",
    )(command)


@contextmanager
def record_writer[Exported: Exportable](
    output: Path | None,
    as_format: Format | None,
    sheets: list[Sheet[Exported]],
    inputs: Sequence[str],
    tally: Tally,
) -> Iterator[Callable[[Exported], object]]:
    chosen = _chosen_format(output, as_format)
    with (
        _destination(output, chosen, inputs, tally) as file,
        writing(file, chosen, sheets, tally.warn) as write,
    ):
        yield write


@contextmanager
def event_writer(
    output: Path | None, as_format: Format | None, inputs: Sequence[str], tally: Tally
) -> Iterator[Callable[[Event], object]]:
    """An event is already JSON, so it is parsed only for the other formats."""
    if _chosen_format(output, as_format) == "jsonl":
        with _destination(output, "jsonl", inputs, tally) as file:
            yield lambda event: file.write(event.json + b"\n")
    else:
        with record_writer(output, as_format, RESULT_SHEETS, inputs, tally) as write:
            yield lambda event: write(event.read())


@contextmanager
def html_writer(
    output: Path | None, inputs: Sequence[str], tally: Tally
) -> Iterator[Callable[[Event], object]]:
    from patentstream.dashboard.view.report import writing_report

    with _destination(output, "html", inputs, tally) as file, writing_report(file) as write:
        yield lambda event: write(event.read())


def _chosen_format(output: Path | None, as_format: Format | None) -> Format:
    if not (chosen := as_format or (format_of(output) if output else "jsonl")):
        raise click.UsageError(f"{output} should end in {_ENDINGS}. Otherwise give --format.")
    return chosen


def is_html(name: str | Path | None) -> bool:
    return str(name).lower().endswith((".html", ".htm"))


class HtmlPathCommand(click.Command):
    """Takes `--html report.html`, which is what people type, for `--html -o report.html`."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        for at, pair in enumerate(pairwise(arguments), 1):
            if pair[0] == "--html" and is_html(pair[1]):
                return super().parse_args(context, [*arguments[:at], "-o", *arguments[at:]])
        return super().parse_args(context, arguments)


@contextmanager
def _destination(
    output: Path | None, kind: str, inputs: Sequence[str], tally: Tally
) -> Iterator[BinaryIO]:
    """An earlier file of that name stays as it is until the new one is complete."""
    if output:
        _require_usable(output, inputs)
    elif kind not in _FIT_FOR_A_TERMINAL and sys.stdout.isatty():
        raise click.UsageError(f"{kind} cannot be shown on a terminal. Give -o FILE.{kind}.")
    with _replacing(output, tally) if output else nullcontext(sys.stdout.buffer) as file:
        yield file


@contextmanager
def _replacing(output: Path, tally: Tally) -> Iterator[BinaryIO]:
    """What a broken input gave is written only where it replaces nothing."""
    try:
        with atomic_write(output) as file:
            yield file
            if output.exists() and (tally.broken_off or not tally.read):
                raise _NotReplacedError
    except _NotReplacedError:
        why = "there is nothing to write."
        if tally.read:
            why = f"{tally.broken_off} could not be read whole. For the rest, give -o a new name."
        say(f"{output} is left as it was, since {why}")
        say(tally.summary("read"))
        raise SystemExit(1) from None
    except BaseException:
        say(f"{output} is left as it was." if output.exists() else f"{output} is not written.")
        raise
    if tally.broken_off:
        say(f"{output} may be incomplete, since {tally.broken_off} could not be read whole.")


def _require_usable(output: Path, inputs: Sequence[str]) -> None:
    if not output.parent.is_dir():
        raise click.UsageError(f"There is no folder {output.parent}.")
    if not output.exists():
        return
    if not output.is_file():
        raise click.UsageError(f"{output} is not a regular file. Use --format and a pipe.")
    if any(output.resolve().is_relative_to(Path(each).resolve()) for each in inputs):
        raise click.UsageError(f"{output} is among the files to read. Write somewhere else.")
