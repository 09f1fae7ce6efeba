"""What `evaluate value` and `evaluate grant-time` share: a paper's study after the figures."""

from collections.abc import Callable

import click

from patentstream.cli.options import Command
from patentstream_models.errors import MissingExtraError, TrainingDataError
from patentstream_models.extras import require_extra
from patentstream_models.training.report import Report


def study_options(command: Command) -> Command:
    command = click.option(
        "--study/--no-study", default=True, help="Repeat the paper's study too.  [default: study]"
    )(command)
    return click.option(
        "--train",
        "training_files",
        metavar="FILE",
        multiple=True,
        type=click.Path(exists=True),
        help="What the study's models learn from. Repeatable. If unset, a part of the scored rows.",
    )(command)


def study_is_required(study: bool, training_files: tuple[str, ...]) -> bool:
    required = bool(training_files or click.get_current_context().params["plots"])
    if required and not study:
        raise click.UsageError("--train and --plots belong to the study, which would not run.")
    return required


def with_study(figures: dict[str, float], study: Callable[[], Report], required: bool) -> Report:
    """A study that cannot run is an error if it is `required`, and otherwise a warning."""
    try:
        require_extra("train", "the study")
        found = study()
    except (MissingExtraError, TrainingDataError) as error:
        if required:
            raise
        click.echo(f"No study: {error}", err=True)
        return Report(figures)
    return Report(figures | found.figures, found.tables, found.plots)
