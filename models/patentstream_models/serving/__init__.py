"""Hosts the models inside Triton's Python backend.

    worker ─gRPC─▶ enrich ─▶ child: parse, words, claims, write
                     │ BLS, for the networks that the settings place outside it
                     ▼
                   classifier, value, claim_type, grant_time ─▶ a child for each version

Only Triton can import the files named `triton_*`. They load no model, so that a crash or a hang
costs only a child process, which is started again.
"""

ENRICH = "enrich"
"""The Triton model that workers call."""

NOTICE_MARK = "patentstream: "
"""Starts each line in Triton's log that a user should see."""


def device_of_instance(arguments: dict[str, str]) -> str:
    """From what Triton tells `initialize`. It has settled KIND_AUTO by then."""
    is_gpu = arguments["model_instance_kind"] == "GPU"
    return f"cuda:{arguments['model_instance_device_id']}" if is_gpu else "cpu"
