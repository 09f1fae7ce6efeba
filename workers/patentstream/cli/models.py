"""The commands that train and score models."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from patentstream.cli.options import files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.ensemble import READS
from patentstream_models.filing import TrainingRow

model_argument = click.argument(
    "model",
    type=click.Choice([name.replace("_", "-") for name in READS]),
    callback=lambda _context, _parameter, name: name.replace("-", "_"),
)


@click.command()
@model_argument
@files_argument
@click.option(
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The model is written to a folder of its name in here.",
)
@click.option(
    "--population",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For grant-time: a CSV of median pendency. If unset, the current model's table is kept.",
)
@with_settings("models_dir")
def train(
    settings: Settings, model: str, files: tuple[str, ...], output: Path, population: Path | None
) -> None:
    """Train a model, holding out its own validation rows.

    The classifier's first file should look like your stream and list the main code first.
    """
    from patentstream_models import store
    from patentstream_models.grant_time.population import read_levels

    extras = _upstream_models(model, settings)
    if model == "grant_time":
        extras["levels"] = (
            read_levels(population)
            if population
            else store.load(model, settings.models_dir).config["levels"]
        )
    output.mkdir(parents=True, exist_ok=True)
    tally, counts = Tally(), Counter[str]()

    def rows_of(file: str) -> Iterator[TrainingRow]:
        click.echo(f"Reading {file}", err=True)
        for found in tally.filings([file], TrainingRow):
            counts[file] += 1
            yield found.filing

    trainer = import_module(f"patentstream_models.{model}.train")
    weights, metrics = trainer.train([rows_of(file) for file in files], _with_progress, **extras)
    # The folder is part of the name, since many files are called train.jsonl.
    data = [store.DataFile(name="/".join(Path(f).parts[-2:]), rows=n) for f, n in counts.items()]
    click.echo(store.save(output, model, weights, data, metrics).model_dump_json(indent=2))
    tally.finish("read")


@click.command()
@model_argument
@files_argument
@with_settings("models_dir")
def evaluate(settings: Settings, model: str, files: tuple[str, ...]) -> None:
    """Score a model on filings whose outcome is known."""
    from patentstream_models import store

    tally = Tally()
    metrics = import_module(f"patentstream_models.{model}.evaluate").evaluate(
        store.load(model, settings.models_dir),
        (found.filing for found in tally.filings(files, TrainingRow)),
        **_upstream_models(model, settings),
    )
    click.echo(json.dumps({name: round(figure, 4) for name, figure in metrics.items()}, indent=2))
    tally.finish("read")


def _upstream_models(model: str, settings: Settings) -> dict[str, Any]:
    from patentstream_models.registry import load_model

    return {name: load_model(name, settings.models_dir) for name in READS[model] if name in READS}


def _with_progress(steps: range) -> Iterable[int]:
    with click.progressbar(steps, label="Training", file=click.get_text_stream("stderr")) as bar:
        yield from bar
