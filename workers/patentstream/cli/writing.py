"""Where a command's results go, and in which format."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from patentstream.cli.options import Command
from patentstream.cli.reading import Tally
from patentstream.writers import FORMATS, Format, format_of, writing
from patentstream.writers.sheets import Record, Sheet
from patentstream_models.replacing import replacing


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
        help="Write to this .jsonl, .csv or .xlsx file, and not to standard output.",
    )(command)


@contextmanager
def results(
    output: Path | None,
    as_format: Format | None,
    sheets: list[Sheet[Record]],
    inputs: Sequence[str],
    tally: Tally,
) -> Iterator[Callable[[Record], object]]:
    """An earlier file of that name stays as it is until the new one is complete."""
    chosen = as_format or (format_of(output) if output else "jsonl")
    if not chosen:
        raise click.UsageError(f"Let {output} end in .jsonl, .csv or .xlsx, or give --format.")
    if output:
        _require_usable(output, inputs)
    elif chosen == "xlsx" and sys.stdout.isatty():
        raise click.UsageError("xlsx cannot be shown on a terminal. Give -o FILE.xlsx.")
    with (
        replacing(output) if output else nullcontext(sys.stdout.buffer) as file,
        writing(file, chosen, sheets, tally.warn) as write,
    ):
        yield write
        if output and output.exists() and not tally.read:
            click.echo(f"{output} is left as it was, since there is nothing to write.", err=True)
            tally.finish("written")


def _require_usable(output: Path, inputs: Sequence[str]) -> None:
    if not output.parent.is_dir():
        raise click.UsageError(f"There is no folder {output.parent}.")
    if not output.exists():
        return
    if not output.is_file():
        raise click.UsageError(f"{output} is no regular file. Use --format and standard output.")
    if any(output.resolve().is_relative_to(Path(each).resolve()) for each in inputs):
        raise click.UsageError(f"{output} is among the files to read. Write somewhere else.")
