"""The commands that start servers."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from patentstream.cli.options import KAFKA, MODELS, optional_files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import print_event, printable, say
from patentstream.logs import configure_logging
from patentstream.settings import LOOPBACK, TOPIC_SETTINGS, Settings
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.filing import Filing

if TYPE_CHECKING:
    from patentstream.local.stack import Broker, Inference, Stack

_PORT = click.IntRange(1, 65_535)


@click.command()
@with_settings(*Settings.model_fields)
def worker(settings: Settings) -> None:
    with suppress(KeyboardInterrupt):
        from patentstream.worker.app import run_worker

        configure_logging(settings.log_level)
        run_worker(settings)


@click.command()
@with_settings(
    *("dashboard_", *KAFKA, "consumer_group"),
    *("inference", "triton_url", "triton_tls", *MODELS, "log_level"),
)
def dashboard(settings: Settings) -> None:
    """Only its form for drafts needs the models."""
    with suppress(KeyboardInterrupt):
        import asyncio

        from patentstream.dashboard.server import run_dashboard

        configure_logging(settings.log_level)
        asyncio.run(run_dashboard(settings))


@click.command()
@click.option("--port", type=_PORT, default=9092, show_default=True)
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the topics here between runs. If unset, they are gone when the broker stops.",
)
@with_settings(*TOPIC_SETTINGS)
def broker(settings: Settings, port: int, data_dir: Path | None) -> None:
    """Needs Java 17 or newer, and Maven the first time."""
    from patentstream.local.foreground import run_broker

    with suppress(KeyboardInterrupt):
        run_broker(settings, port, data_dir, say)


@click.command()
@click.option("--port", type=_PORT, default=8001, show_default=True, help="For gRPC.")
@click.option("--metrics-port", type=_PORT, help="Serve Triton's own Prometheus metrics here.")
@click.argument("arguments", metavar="[-- TRITONSERVER_OPTION...]", nargs=-1)
@with_settings(*MODELS, "triton_networks", "enrich_", "candidate", "model_timeout", "triton_tls")
def triton(
    settings: Settings, port: int, metrics_port: int | None, arguments: tuple[str, ...]
) -> None:
    from patentstream.local.foreground import run_triton

    with suppress(KeyboardInterrupt):
        run_triton(settings, port, metrics_port, arguments, say)


@click.command()
@optional_files_argument
@click.option(
    "--broker", type=click.Choice(["builtin", "kafka"]), default="builtin", show_default=True
)
@click.option(
    "--inference",
    type=click.Choice(["auto", "triton", "in-process"]),
    default="auto",
    show_default=True,
    help="auto uses Triton where it can run.",
)
@click.option("--serve", is_flag=True, help="Keep everything up for the dashboard, until Ctrl-C.")
@with_settings(*MODELS, "dashboard_port")
def demo(
    settings: Settings,
    files: tuple[str, ...],
    broker: Broker,
    inference: Inference,
    serve: bool,
) -> None:
    """Without files, it uses the fictional examples."""
    from patentstream.local.bundled import EXAMPLE_FILINGS
    from patentstream.local.processes import require_free
    from patentstream.local.round_trip import RoundTrip
    from patentstream.local.stack import local_stack

    # A demo that ends by itself takes any free port, so that it runs beside a real dashboard.
    is_asked_for = serve or "dashboard_port" in settings.model_fields_set
    if port := settings.dashboard_port if is_asked_for else None:
        require_free(port, "--dashboard-port")
    tally = Tally(prints_results=True)
    filings = (found.filing for found in tally.filings(files or [str(EXAMPLE_FILINGS)], Filing))
    with local_stack(broker, inference, settings.selection, say, port) as stack:
        click.echo("" if files else "Filings: the examples, all fictional\n", err=True)
        trip = RoundTrip(stack)
        for result in trip.results(filings):
            if isinstance(result, EnrichedFiling):
                print_event(result)
            else:
                tally.fail(result.key.data if result.key else "?", result.reason)
        rate = tally.read / trip.seconds
        click.echo(f"{tally.read:,} filings in {trip.seconds:.2f} s, {rate:,.0f} a second.")
        click.echo("Every id that went in came out.")
        if serve:
            _serve_until_interrupted(stack)
        else:
            say("To explore them in the dashboard: make demo ARGS=--serve, or demo --serve")
    tally.finish("enriched")


def _serve_until_interrupted(stack: Stack) -> None:
    from patentstream.local.foreground import taking_more
    from patentstream.worker.replay import name_of

    settings = stack.settings
    kafka = f"--kafka-bootstrap-servers {settings.kafka_bootstrap_servers}"
    if settings.kafka_api_version:
        kafka += f" --kafka-api-version {settings.kafka_api_version}"
    with suppress(KeyboardInterrupt), taking_more(stack) as dead_letters:
        click.echo(f"\nSend more with: patentstream submit FILE {kafka}", err=True)
        say(f"The dashboard is at http://{LOOPBACK}:{settings.dashboard_port}/ until Ctrl-C.")
        for letter in dead_letters:
            name = letter.key.data if letter.key else name_of(letter)
            say(printable(f"failed: {name}: {letter.reason}"))
