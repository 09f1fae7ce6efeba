"""Options that several commands share. A setting's flag and help come from its declaration."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from patentstream.files.readers.records import DateOrder, Hints
from patentstream.settings import ENV_PREFIX, Settings, load_settings

Command = Callable[..., None]

KAFKA = ("kafka_", "input_topic", "enriched_topic", "dead_letter_topic", "startup_", "secrets_")
MODELS = ("models_dir", "classifier", "encoder_dir", "device")

_HINTS = "patentstream.hints"
_PATH = click.Path(exists=True, allow_dash=True)

json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    callback=lambda _context, _option, asked: asked or not sys.stdout.isatty(),
    help="JSON even on a terminal.",
)


def files_argument(command: Command) -> Command:
    argument = click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_PATH)
    return argument(_hint_options(command))


def optional_files_argument(command: Command) -> Command:
    argument = click.argument("files", metavar="[FILE]...", nargs=-1, type=_PATH)
    return argument(_hint_options(command))


def reading_hints() -> Hints:
    """The running command's --date-order and --encoding, which hold for every file it reads."""
    context = click.get_current_context(silent=True)
    return Hints(**context.meta.get(_HINTS, {})) if context else Hints()


def _hint_options(command: Command) -> Command:
    def keep(context: click.Context, option: click.Parameter, value: str | None) -> None:
        context.meta.setdefault(_HINTS, {})[option.name] = value

    command = click.option(
        "--encoding",
        metavar="NAME",
        type=_text_encoding,
        expose_value=False,
        callback=keep,
        help="The encoding of CSV and text that is not UTF-8 or UTF-16, such as windows-1252.",
    )(command)
    return click.option(
        "--date-order",
        type=click.Choice(get_args(DateOrder)),
        expose_value=False,
        callback=keep,
        help="How to read a date such as 01/02/2024, where its table does not show it.",
    )(command)


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name} is not a known text encoding") from None
    return name


def _is_secret(setting: str) -> bool:
    """A secret has no flag: a command line is visible to every user of the machine."""
    return setting.endswith(("password", "token"))


def with_settings(*prefixes: str) -> Callable[[Command], Command]:
    """Adds a flag for each setting that starts with a prefix, and passes `settings` instead."""
    names = [n for n in Settings.model_fields if n.startswith(prefixes) and not _is_secret(n)]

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
