"""`versions`: what a model repository holds."""

from pathlib import Path

import click

from patentstream.cli.models.reporting import table_lines
from patentstream_models.errors import ModelFilesError
from patentstream_models.report import Row


@click.command()
@click.argument("repository", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--use", metavar="VERSION", help="Make this version its model's current one.")
def versions(repository: Path, use: str | None) -> None:
    """List the versions that `train` wrote, or go back to one.

    Triton and workers take up the change when they next start.
    """
    from patentstream_models import store

    models = store.models_in(repository)
    kept = [each for model in models for each in store.versions(repository, model)]
    if use:
        if not (chosen := next((each for each in kept if each.version == use), None)):
            raise ModelFilesError(f"{repository} has no version {use}")
        store.use(repository, chosen.model, chosen.version)
    current = {store.load(model, repository).version for model in models}
    table: list[Row] = [
        {
            "model": each.model,
            "version": each.version,
            "trained": str(each.trained_on),
            "rows": sum(file.rows for file in each.data),
            "": "current" if each.version in current else "",
        }
        for each in kept
    ]
    click.echo("\n".join(table_lines(table)))
