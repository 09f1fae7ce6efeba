"""What every `train` command shares: its options, and printing the new version."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from patentstream.cli.models.reporting import table_lines, with_progress
from patentstream.cli.options import Command
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.events.filing import TrainingRow
from patentstream_models.repository import live_versions, store
from patentstream_models.training.report import Row
from patentstream_models.training.versions.recipe import HoldOut, Recipe

if TYPE_CHECKING:
    from patentstream_models.training.versions.train import NewVersion

_DRAWN_ROWS: dict[HoldOut, str] = {
    "validation": "that the new version was tuned on and did not learn from",
    "first file": "that the new version was calibrated on and did not learn from",
    "refit": "that were held out. The new figures are those of a fit without them; "
    "the saved version then learned from all rows",
    "withheld": "that were kept from the new version. --no-compare lets it learn from them too",
}


def trains(recipe_of: Callable[..., Recipe]) -> Command:
    """Makes a command of a function that takes the selection and a model's own options."""

    @click.option(
        "-o",
        "--output",
        required=True,
        type=click.Path(file_okay=False, path_type=Path),
        help="The model repository: a folder, as --models-dir takes it. Earlier versions are kept.",
    )
    @click.option(
        "--test",
        metavar="FILE",
        multiple=True,
        type=click.Path(exists=True),
        help="Compare the versions on these rows, and not on held-out ones. Repeatable.",
    )
    @click.option(
        "--compare/--no-compare",
        default=True,
        help="Score the new version beside the current one.  [default: compare]",
    )
    @wraps(recipe_of)
    def run(
        settings: Settings,
        files: tuple[str, ...],
        output: Path,
        test: tuple[str, ...],
        compare: bool,
        **options: Any,
    ) -> None:
        from patentstream_models.training.versions.train import train_and_save

        if test and not compare:
            raise click.UsageError("--test belongs to the comparison, which would not run.")
        recipe, tally = recipe_of(settings.selection, **options), Tally()
        new = train_and_save(
            recipe,
            {file: _announced(file, tally.rows([file])) for file in files},
            output,
            test=tally.rows(test) if test else None,
            compare=compare,
            track=with_progress("Training"),
        )
        click.echo(new.manifest.to_json())
        comparison = _comparison(new, None if test else recipe.hold_out)
        click.echo("\n".join([*new.warnings, *comparison, *_next_steps(new, output)]), err=True)
        tally.finish("read")

    return run


def _announced(file: str, rows: Iterable[TrainingRow]) -> Iterator[TrainingRow]:
    click.echo(f"Reading {file}", err=True)
    yield from rows


def _comparison(new: NewVersion, hold_out: HoldOut | None) -> Iterator[str]:
    if not new.comparison:
        return
    rows, before, after = new.comparison
    old_title, new_title = f"current {new.previous or '(none)'}", f"new {new.manifest.version}"
    table: list[Row] = [
        {"figure": name, old_title: before.get(name, ""), new_title: figure}
        for name, figure in after.items()
    ]
    yield f"On {rows:,} rows {_DRAWN_ROWS[hold_out] if hold_out else 'of --test'}:"
    yield from table_lines(table)
    if hold_out == "refit" and before and before["rows"] != after["rows"]:
        yield "Each column has its own sample of them. --test FILE gives both the same."
    if new.previous:
        yield "If the current version learned from these rows, its figures flatter it."


def _next_steps(new: NewVersion, repository: Path) -> Iterator[str]:
    version, folder = new.manifest.version, shlex.quote(str(repository))
    if live_versions.rollout_steps(repository):
        yield f"Version {version} is stored in {repository}, and not yet live."
        yield f"To make it live: patentstream rollout {folder} {version}"
    else:
        yield f"Version {version} is now current in {repository}."
        stored = {each.version for each in store.versions(repository, new.manifest.model)}
        if new.previous in stored - {version}:
            yield f"To go back: patentstream versions {folder} --use {new.previous}"
