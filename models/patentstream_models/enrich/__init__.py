"""The batch function, stage by stage. Triton, the `enrich` command and the API all run it."""
