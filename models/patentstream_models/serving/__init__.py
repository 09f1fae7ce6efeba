"""Hosts the models inside Triton's Python backend.

    worker ─gRPC─▶ enrich ─▶ child process: parse, words, claims, write
                     │ Business Logic Scripting (BLS), for networks that run outside `enrich`
                     ▼
                   classifier, value, claim_type, grant_time ─▶ a child process for each version

Only Triton can import the files named `triton_*`. They leave the models to child processes, so that
a crash or a hang costs only a child, which is started again.
"""

ENRICH = "enrich"
"""The Triton model that workers call."""

USER_LOG_PREFIX = "patentstream: "
"""Starts each line in Triton's log that a user should see."""


def device_of_instance(arguments: dict[str, str]) -> str:
    """Reads the arguments of `initialize`, in which Triton has already resolved KIND_AUTO."""
    is_gpu = arguments["model_instance_kind"] == "GPU"
    return f"cuda:{arguments['model_instance_device_id']}" if is_gpu else "cpu"
