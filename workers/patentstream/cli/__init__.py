"""The `patentstream` command. Each command imports its heavy libraries only when it runs."""

import os
import signal
import sys
from typing import Any

import click

from patentstream.cli.lazy import LazyGroup
from patentstream.logs import configure_logging
from patentstream_models.errors import PatentstreamError
from patentstream_models.process_tuning import ONE_BLAS_THREAD

_FUNCTIONS = (
    "files.enrich",
    "files.convert",
    "files.schema",
    "models.train",
    "models.evaluate",
    "models.repository.versions",
    "models.repository.rollout",
    "models.repository.rollback",
    "models.references.reference",
    "servers.demo",
    "servers.worker",
    "dashboard.dashboard",
    "servers.broker",
    "servers.triton",
    "probe.probe",
    "alerts.alerts",
    "submitting.submit",
    "streams.tail",
    "streams.topics",
    "streams.rewind",
    "streams.dead_letters",
)


class _Commands(LazyGroup):
    def invoke(self, context: click.Context) -> Any:
        # Here, because the command's module is imported before `main` runs.
        os.environ.update(ONE_BLAS_THREAD | dict(os.environ))
        try:
            return super().invoke(context)
        except PatentstreamError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands, functions=_FUNCTIONS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="patentstream")
def main() -> None:
    """Enrich patent filings with their class, value, claim types and grant time."""
    configure_logging("info")
    # These then unwind like Ctrl-C, so that servers are stopped and scratch folders removed.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # nohup
            signal.signal(number, signal.default_int_handler)
    if sys.platform != "win32":
        sys.unraisablehook = _repeat_lost_interrupt


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finaliser, or in a hook around a fork."""
    if lost.exc_type is KeyboardInterrupt:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
    else:
        sys.__unraisablehook__(lost)
