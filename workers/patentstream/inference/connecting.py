"""Connects to the models as the setting `inference` says, and imports only what that needs."""

import logging

from patentstream.inference import Models
from patentstream.settings import Settings

log = logging.getLogger(__name__)


def connect_models(settings: Settings) -> Models:
    if settings.inference == "triton":
        from patentstream.inference.replicas import connect_replicas

        return connect_replicas(settings)
    from patentstream.inference.child_process import ChildProcessModels

    if settings.models_dir:
        log.warning("in-process models take up a rollout only at the next start")
    return ChildProcessModels(settings)
