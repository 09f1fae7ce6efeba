"""`versions`, `rollout` and `rollback`: what a model repository holds, and what it has live."""

import shlex
from pathlib import Path

import click

from patentstream.cli.models.reporting import table_lines
from patentstream.cli.options import with_settings
from patentstream.settings import Settings
from patentstream_models.errors import ModelFilesError
from patentstream_models.names import MODELS
from patentstream_models.repository import live_versions, store
from patentstream_models.repository.live_versions import FOLDERS
from patentstream_models.serving.rollout import roll_back, roll_out
from patentstream_models.training.report import Row

repository_argument = click.argument(
    "repository", type=click.Path(exists=True, file_okay=False, path_type=Path)
)


@click.command()
@repository_argument
@click.option("--use", metavar="VERSION", help="Make this version its model's current one.")
@with_settings("encoder_dir")
def versions(settings: Settings, repository: Path, use: str | None) -> None:
    """Before the first `rollout`, --use takes effect at Triton's next start, and later at once."""
    live = live_versions.live(repository)
    kept = [each for model in sorted(FOLDERS) for each in store.versions(repository, model)]
    if use:
        if not (chosen := next((each for each in kept if each.version == use), None)):
            raise ModelFilesError(f"{repository} has no version {use}")
        if live_versions.rollout_steps(repository):
            roll_out(repository, [use], [], settings.encoder_dir)
        else:
            store.use(repository, chosen.model, chosen.version)
        live = live_versions.live(repository)
    table: list[Row] = [
        {
            "model": each.model,
            "version": each.version,
            "trained": str(each.trained_on),
            "rows": sum(file.rows for file in each.data),
            "": "current" if live.get(each.model) == each.version else "",
        }
        for each in kept
    ]
    click.echo("\n".join(table_lines(table)) if table else "Every model is the shipped one.")


@click.command()
@repository_argument
@click.argument("wanted", metavar="[VERSION]...", nargs=-1)
@click.option(
    "--shipped",
    metavar="MODEL",
    multiple=True,
    type=click.Choice(FOLDERS),
    help="Go to the shipped weights of this model. Repeatable.",
)
@with_settings("encoder_dir")
def rollout(
    settings: Settings, repository: Path, wanted: tuple[str, ...], shipped: tuple[str, ...]
) -> None:
    """Without versions, it keeps the current ones live, so that `train` no longer changes them."""
    roll_out(repository, list(wanted), list(shipped), settings.encoder_dir)
    _show_live(repository)


@click.command()
@repository_argument
@with_settings("encoder_dir")
def rollback(settings: Settings, repository: Path) -> None:
    """Running it again undoes the rollout before that."""
    roll_back(repository, settings.encoder_dir)
    _show_live(repository)


def _show_live(repository: Path) -> None:
    *earlier, live = live_versions.rollout_steps(repository)
    columns = {"live": live} | ({"after a rollback": earlier[-1]} if earlier else {})
    shown = {*MODELS, *(model for each in columns.values() for model in each)}
    table: list[Row] = [
        {"model": model, **{title: each.get(model, "shipped") for title, each in columns.items()}}
        for model in FOLDERS
        if model in shown
    ]
    click.echo("\n".join(table_lines(table)))
    folder = shlex.quote(str(repository))
    click.echo(f"Each Triton with --models-dir {folder} changes over by itself.", err=True)
    if any(live_versions.model_of_folder(model) != model for model in live):
        click.echo("Its --classifier decides which kind of classifier it serves.", err=True)
