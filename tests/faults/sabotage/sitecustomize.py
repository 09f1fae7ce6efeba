"""Plants faults in processes that have this folder on PYTHONPATH. The product has no such hooks."""

import importlib
import os
import pkgutil
import sys

if "patentstream_models.serving.child" in sys.orig_argv:
    importlib.import_module("poison")

if "worker" in sys.orig_argv and (place := os.environ.get("SABOTAGE_RAISE_IN")):

    async def fail(*_):
        raise KeyError("confidential")

    owner, _, method = place.rpartition(".")
    setattr(pkgutil.resolve_name(f"patentstream.stream.{owner}"), method, fail)

if "worker" in sys.orig_argv and os.environ.get("SABOTAGE_ACKNOWLEDGE_EARLY"):
    from patentstream.stream.fetching import Batch

    sound_acknowledge_after = Batch.acknowledge_after

    async def acknowledge_first(self, work):
        self.acknowledge(self.next_offsets)
        await sound_acknowledge_after(self, work)

    Batch.acknowledge_after = acknowledge_first
