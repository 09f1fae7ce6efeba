"""Prints progress, tables, and the report of an `evaluate` command."""

import json
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Any

import click

from patentstream.cli.options import Command, json_option
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import printable
from patentstream.settings import Settings
from patentstream_models.extras import require_extra
from patentstream_models.training.common import Track
from patentstream_models.training.report import Report, Row


def reports(report_of: Callable[..., Report]) -> Command:
    """Makes a command of a function that takes the selection, a tally and its own options."""

    @json_option
    @click.option(
        "--plots",
        type=click.Path(file_okay=False, path_type=Path),
        help="Draw the plots into this folder, as PNG files.",
    )
    @wraps(report_of)
    def run(settings: Settings, as_json: bool, plots: Path | None, **options: Any) -> None:
        if plots:  # fail before the evaluation, which can take minutes
            require_extra("train", "--plots")
            plots.mkdir(parents=True, exist_ok=True)
        tally = Tally()
        _show(report_of(settings.selection, tally, **options), as_json, plots)
        tally.finish("read")

    return run


def with_progress(label: str) -> Track:
    def track(steps: range) -> Iterator[int]:
        with click.progressbar(steps, label=label, file=click.get_text_stream("stderr")) as bar:
            yield from bar

    return track


def _show(report: Report, as_json: bool, plots: Path | None) -> None:
    if as_json:
        tables = {name: list(map(_rounded, rows)) for name, rows in report.tables.items()}
        click.echo(json.dumps({**_rounded(dict(report.figures)), **tables}, indent=2))
    else:
        figures: list[Row] = [{"figure": name, "": each} for name, each in report.figures.items()]
        for name, rows in {"figures": figures, **report.tables}.items():
            click.secho(name.replace("_", " ").capitalize(), bold=True)
            click.echo("\n".join(table_lines(rows)) + "\n")
    if plots:
        _draw(report, plots)
    elif report.plots:
        click.echo(f"--plots FOLDER draws: {', '.join(report.plots)}", err=True)


def _rounded(row: Row) -> Row:
    return {name: each if isinstance(each, str) else round(each, 4) for name, each in row.items()}


def table_lines(rows: list[Row]) -> Iterator[str]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [names, *([_cell(row.get(name, "")) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_text = [all(isinstance(row.get(name, ""), str) for row in rows) for name in names]
    for line in cells:
        padded = (
            cell.ljust(width) if text else cell.rjust(width)
            for cell, width, text in zip(line, widths, is_text, strict=True)
        )
        yield ("  " + "  ".join(padded)).rstrip()


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return printable(value)
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3f}"


def _draw(report: Report, folder: Path) -> None:
    from matplotlib.figure import Figure

    for name, draw in report.plots.items():
        figure = Figure(figsize=(7, 4.5), dpi=110, layout="constrained")
        draw(figure)
        figure.savefig(folder / f"{name}.png")
        click.echo(f"Drew {folder / name}.png", err=True)
