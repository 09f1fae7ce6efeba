"""The commands that start servers."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from patentstream.cli.options import EVERYTHING, MODELS, optional_files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import print_event
from patentstream.logs import configure_logging
from patentstream.settings import LOOPBACK, Settings
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.filing import Filing

if TYPE_CHECKING:
    from patentstream.local.stack import Broker, Inference, Stack

_PORT = click.IntRange(1, 65_535)
_TOPICS = ("input_topic", "enriched_topic", "dead_letter_topic", "alerts_topic")


def _say(text: str) -> None:
    click.echo(text, err=True)


@click.command()
@with_settings(*EVERYTHING)
def worker(settings: Settings) -> None:
    """Run the stream worker until SIGTERM."""
    with suppress(KeyboardInterrupt):
        from patentstream.worker.app import run_worker

        configure_logging(settings.log_level)
        run_worker(settings)


@click.command()
@click.option("--port", type=_PORT, default=9092, show_default=True)
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the topics here between runs. If unset, they are gone when the broker stops.",
)
@with_settings(*_TOPICS)
def broker(settings: Settings, port: int, data_dir: Path | None) -> None:
    """Run a local Apache Kafka, with the topics made, until SIGTERM.

    Needs Java 17 or newer, and Maven the first time.
    """
    from patentstream.kafka.topics import create_topics
    from patentstream.local.apache_kafka import apache_kafka

    address = f"{LOOPBACK}:{port}"
    topics = settings.model_dump(include=set(_TOPICS))
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="patentstream-") as scratch,
        apache_kafka(port, data_dir or Path(scratch)) as kafka,
    ):
        create_topics(Settings.model_construct(kafka_bootstrap_servers=address, **topics))
        names = ", ".join(settings.topics + settings.alert_topics)
        _say(f"Kafka is ready at {address} with {names}. Log: {kafka.log}")
        kafka.process.wait()
        kafka.require_running()


@click.command()
@click.option("--port", type=_PORT, default=8001, show_default=True, help="For gRPC.")
@click.option("--metrics-port", type=_PORT, help="Serve Triton's own Prometheus metrics here.")
@click.argument("arguments", metavar="[-- TRITONSERVER_OPTION...]", nargs=-1)
@with_settings(*MODELS, "triton_networks", "enrich_", "candidate", "model_timeout", "triton_tls")
def triton(
    settings: Settings, port: int, metrics_port: int | None, arguments: tuple[str, ...]
) -> None:
    """Run a local Triton with the four models until SIGTERM."""
    from patentstream.local.triton_server import triton_server
    from patentstream.local.triton_watch import wait_until_stuck

    settings.triton_url = f"{LOOPBACK}:{port}"
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="patentstream-") as scratch,
    ):
        while True:
            starting = triton_server(port, Path(scratch), settings, arguments, metrics_port, _say)
            with starting as server:
                _say(f"Triton is ready at {LOOPBACK}:{port}. Log: {server.log}")
                _say(f"{wait_until_stuck(server, settings, _say)}. Starting it again.")
                server.process.kill()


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
    help="auto takes Triton where it can run.",
)
@click.option("--serve", is_flag=True, help="Keep everything up for the dashboard, until Ctrl-C.")
@with_settings(*MODELS, "dashboard_port")
def demo(
    settings: Settings,
    files: tuple[str, ...],
    broker: "Broker",
    inference: "Inference",
    serve: bool,
) -> None:
    """Stream filings through a local broker, worker, Triton and dashboard.

    Without files, it takes the fictional examples.
    """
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
    with local_stack(broker, inference, settings.selection, _say, port) as stack:
        _say("" if files else "Filings: the examples, all fictional\n")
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
            _say("To explore them in the dashboard: make demo ARGS=--serve, or demo --serve")
    tally.finish("enriched")


def _serve_until_interrupted(stack: "Stack") -> None:
    settings = stack.settings
    kafka = f"--kafka-bootstrap-servers {settings.kafka_bootstrap_servers}"
    if settings.kafka_api_version:
        kafka += f" --kafka-api-version {settings.kafka_api_version}"
    with suppress(KeyboardInterrupt):
        _say(f"\nSend more with: patentstream submit FILE {kafka}")
        if settings.kafka_api_version:
            _say("The built-in cluster holds a few MB. For more, start with --broker kafka.")
        _say(f"The dashboard is at http://{LOOPBACK}:{settings.dashboard_port}/ until Ctrl-C.")
        while True:
            stack.require_running()
            time.sleep(0.5)
