"""The command that serves the dashboard."""

from contextlib import suppress

import click

from patentstream.cli.options import KAFKA, MODELS, with_settings
from patentstream.logs import configure_logging
from patentstream.settings import Settings


@click.command()
@with_settings(
    "dashboard_",
    *KAFKA,
    "consumer_group",
    "inference",
    "triton_url",
    "triton_tls",
    *MODELS,
    "log_level",
)
def dashboard(settings: Settings) -> None:
    """Serve a live dashboard of the enriched topic until SIGTERM.

    Only its form for drafts needs the models.
    """
    with suppress(KeyboardInterrupt):
        import asyncio

        from patentstream.dashboard.server import run_dashboard

        configure_logging(settings.log_level)
        asyncio.run(run_dashboard(settings))
