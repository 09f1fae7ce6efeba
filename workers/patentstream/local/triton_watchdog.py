"""The watchdog of `patentstream triton`: detects a server that will not recover by itself."""

import time
from contextlib import closing, suppress

import psutil

from patentstream.errors import UnavailableError
from patentstream.inference.triton import TritonModels
from patentstream.local.log_relay import TRITON_ROLLOUTS, LogRelay, Say
from patentstream.local.processes import Child
from patentstream.settings import Settings
from patentstream_models.errors import ModelFailureError

_WATCH_SECONDS = 1.0


def wait_until_stuck(server: Child, settings: Settings, say: Say) -> str:
    """Returns what is wrong. Triton's own readiness check passes in both of these cases."""
    # Silence counts only after a first answer: TLS or another address may simply keep us out.
    answered: float | None = None
    # With several GPUs there are more backends than the settings ask for.
    asked_for = settings.enrich_instances + len(settings.triton_configuration.separate_networks())
    backends = max(_live_backends(server), asked_for)
    rollouts = LogRelay(server.log, TRITON_ROLLOUTS, say)
    with closing(TritonModels(settings)) as models:
        while _live_backends(server) >= backends:
            rollouts.pass_on()
            if answered and time.monotonic() - answered > settings.triton_deadline_seconds:
                return "Triton has stopped answering"
            with suppress(UnavailableError):
                with suppress(ModelFailureError):  # an answer too, and no restart would mend it
                    models.canary()
                answered = time.monotonic()
            time.sleep(_WATCH_SECONDS)
    return "Triton or one of its backends has died"


def _live_backends(server: Child) -> int:
    try:
        backends = psutil.Process(server.process.pid).children()
        return sum(each.status() != psutil.STATUS_ZOMBIE for each in backends)
    except psutil.NoSuchProcess:
        return 0
