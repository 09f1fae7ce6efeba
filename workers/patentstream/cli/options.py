"""Options that several commands share. A setting's flag and help come from its declaration."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from patentstream.settings import ENV_PREFIX, Settings, load_settings

Command = Callable[..., None]

KAFKA = ("kafka_", "input_topic", "enriched_topic", "dead_letter_topic", "startup_", "secrets_")
MODELS = ("models_dir", "classifier", "encoder_dir")
EVERYTHING = ("",)

files_argument = click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, allow_dash=True),
)
json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    callback=lambda _context, _option, asked: asked or not sys.stdout.isatty(),
    help="JSON even on a terminal.",
)


def is_secret(setting: str) -> bool:
    """A secret has no flag: a command line is visible to every user of the machine."""
    return setting.endswith("password")


def with_settings(*prefixes: str) -> Callable[[Command], Command]:
    """Adds a flag for each setting that starts with a prefix, and passes `settings` instead."""
    names = [n for n in Settings.model_fields if n.startswith(prefixes) and not is_secret(n)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(config: Path | None, **arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in names}
            command(settings=load_settings(config, **flags), **arguments)

        decorated: Command = run
        for name in reversed(names):
            field = Settings.model_fields[name]
            default = "" if field.default is None else f"  [default: {field.default}]"
            decorated = click.option(
                "--" + name.replace("_", "-"),
                metavar="VALUE",
                help=f"{field.description}{default}",
                is_flag=field.annotation is bool,
                default=None,
            )(decorated)
        return click.option(
            "--config",
            envvar=ENV_PREFIX + "CONFIG",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="A TOML file of settings.",
        )(decorated)

    return decorate
