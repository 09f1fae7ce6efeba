"""The way of a batch, which the worker, the `enrich` command and the API all take."""
