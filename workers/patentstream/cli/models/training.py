"""What every `train` command does: read the files, show progress, save the result."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from patentstream.cli.reading import Tally
from patentstream_models.filing import TrainingRow

if TYPE_CHECKING:
    from patentstream_models.training import Sources, Track, Trained

output_option = click.option(
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The model is written to a folder of its name in here.",
)


def train_and_save(
    name: str,
    files: Sequence[str],
    output: Path,
    trainer: "Callable[[Sources, Track], Trained]",
) -> None:
    from patentstream_models import store

    output.mkdir(parents=True, exist_ok=True)
    tally, counts = Tally(), Counter[str]()

    def rows_of(file: str) -> Iterator[TrainingRow]:
        click.echo(f"Reading {file}", err=True)
        for row in tally.rows([file]):
            counts[file] += 1
            yield row

    weights, metrics = trainer([rows_of(file) for file in files], with_progress)
    # The folder is part of the name, since many files are called train.jsonl.
    data = [store.DataFile(name="/".join(Path(f).parts[-2:]), rows=n) for f, n in counts.items()]
    click.echo(store.save(output, name, weights, data, metrics).to_json())
    tally.finish("read")


def with_progress(steps: range, label: str = "Training") -> Iterable[int]:
    with click.progressbar(steps, label=label, file=click.get_text_stream("stderr")) as bar:
        yield from bar
