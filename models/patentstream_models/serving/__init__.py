"""Hosts the models on Triton.

    worker ─gRPC─▶ enrich ─▶ child process: parse, words, claims, write
                     │ Business Logic Scripting (BLS), for networks that run outside `enrich`
                     ▼
                   classifier, value, claim_type, grant_time ─▶ a child process for each version

`backend` is what Triton imports. It leaves the models to child processes, so that a crash or a hang
costs only a child, which is started again.
"""

ENRICH = "enrich"
"""The Triton model that workers call."""

USER_LOG_PREFIX = "patentstream: "
"""Starts each line in Triton's log that a user should see."""
