"""The command behind the health checks of a Triton that runs in a container."""

from contextlib import closing

import click

from patentstream.cli.options import with_settings
from patentstream.settings import Settings
from patentstream_models.errors import ModelFailureError


@click.command()
@click.option(
    "--alive", is_flag=True, help="Pass even if a model fails, since a restart would not help."
)
@with_settings("triton_url", "triton_tls", "model_timeout")
def probe(settings: Settings, alive: bool) -> None:
    """Triton's own health checks pass even while a backend hangs."""
    from patentstream.inference.triton import TritonModels

    with closing(TritonModels(settings)) as models:
        try:
            models.canary()
        except ModelFailureError as failure:
            verdict = f"Triton at {settings.triton_url} answers, but a model fails: {failure}"
            if not alive:
                raise click.ClickException(verdict) from None
        else:
            verdict = f"The models at {settings.triton_url} answer."
    click.echo(verdict)
