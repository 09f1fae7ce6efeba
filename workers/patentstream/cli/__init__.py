"""The `patentstream` command. Each command imports its heavy libraries only when it runs."""

import os
import signal
import sys
from copy import copy
from importlib import import_module
from inspect import cleandoc
from typing import Any

import click

from patentstream.logs import configure_logging
from patentstream_models.errors import PatentstreamError
from patentstream_models.process_tuning import ONE_BLAS_THREAD

# Each command's module and summary. The summaries are here so that `--help` imports no command.
# A command's docstring holds only what its own `--help` shows below the summary.
_COMMANDS = {
    "alerts": ("alerts", "Match enriched filings against rules and send alerts, until SIGTERM."),
    "broker": ("servers", "Run a local Apache Kafka, with the topics created, until SIGTERM."),
    "convert": ("files", "Convert files to Filing JSON Lines, or to a table."),
    "dashboard": ("servers", "Serve a live dashboard of the enriched topic until SIGTERM."),
    "dead-letters": ("topics", "List rejected events, or send them again."),
    "demo": ("servers", "Stream filings through a local broker, worker, Triton and dashboard."),
    "enrich": ("files", "Enrich filings without any server."),
    "evaluate": ("models", "Score a model on filings whose outcome is known."),
    "probe": ("probe", "Check that Triton's models answer a known-good filing."),
    "reference": ("models.references", "Store the baseline from which drift is measured."),
    "rewind": ("topics", "Have the workers enrich filings again, as after a model update."),
    "rollback": ("models.repository", "Undo the last rollout."),
    "rollout": ("models.repository", "Make versions live on every Triton of a repository."),
    "schema": ("files", "Print the JSON Schema of one event, or of all by name."),
    "submit": ("submitting", "Send filings to the input topic."),
    "tail": ("topics", "Follow the enriched topic."),
    "topics": ("topics", "Show the topics and the workers' consumer lag."),
    "train": ("models", "Train a model, holding out its own validation rows."),
    "triton": ("servers", "Run a local Triton with the four models until SIGTERM."),
    "versions": ("models.repository", "List the versions that `train` wrote, or go back to one."),
    "worker": ("servers", "Run the stream worker until SIGTERM."),
}


class _LazyGroup(click.Group):
    """Imports only the command that is run, and shows its expected errors without a traceback."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            return None
        module, summary = _COMMANDS[name]
        imported = import_module(f"{__name__}.{module}")
        command: click.Command = copy(getattr(imported, name.replace("-", "_")))
        command.help = f"{summary}\n\n{cleandoc(command.help or '')}"
        return command

    def invoke(self, context: click.Context) -> Any:
        # `main` would be too late for this: the command's module has imported numpy by then.
        os.environ.update(ONE_BLAS_THREAD | dict(os.environ))
        try:
            return super().invoke(context)
        except PatentstreamError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="patentstream")
def main() -> None:
    """Enrich patent filings with their class, value, claim types and grant time."""
    configure_logging("info")
    # These signals unwind the stack like Ctrl-C, which stops servers and removes scratch folders.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # nohup
            signal.signal(number, signal.default_int_handler)
    if sys.platform != "win32":
        sys.unraisablehook = _repeat_lost_interrupt


def _repeat_lost_interrupt(lost: sys.UnraisableHookArgs) -> None:
    """Python drops an interrupt that lands in a finaliser, or in a hook around a fork."""
    if lost.exc_type is KeyboardInterrupt:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
    else:
        sys.__unraisablehook__(lost)
