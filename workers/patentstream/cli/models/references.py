"""The `reference` command, which stores drift references."""

from pathlib import Path

import click

from patentstream.cli.options import MODELS, files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream.settings import Settings
from patentstream_models.events.filing import Filing
from patentstream_models.names import MODELS as MODEL_NAMES


@click.command()
@files_argument
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The model repository. A model that it lacks is copied into it.",
)
@click.option(
    "--model",
    "names",
    multiple=True,
    type=click.Choice([name.replace("_", "-") for name in MODEL_NAMES]),
    help="Only this model. Repeatable.",
)
@click.option(
    "--held-out",
    is_flag=True,
    help="The models learned from these files: use only the rows that `train` holds out.",
)
@with_settings(*MODELS)
def reference(
    settings: Settings, files: tuple[str, ...], output: Path, names: tuple[str, ...], held_out: bool
) -> None:
    """The baseline is how the models answer on these filings.

    Weights and versions stay. Workers whose models come from the repository follow in a minute.
    """
    from patentstream_models.training.versions import drift_reference

    tally = Tally()
    found = (each.filing for each in tally.filings(files, Filing))
    filings = drift_reference.sample_filings(found, only_held_out=held_out)
    models = [name for name in MODEL_NAMES if not names or name.replace("_", "-") in names]
    for manifest in drift_reference.store_for_live_versions(
        filings, files, output, settings.selection, models
    ):
        click.echo(f"{manifest.model} {manifest.version}: a reference of {len(filings):,} filings")
    tally.finish("read")
