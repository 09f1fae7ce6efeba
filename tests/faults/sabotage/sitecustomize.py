"""Plants faults in processes that have this folder on PYTHONPATH. The product has no such hooks."""

import importlib
import os
import pkgutil
import sys

if "patentstream_models.serving.child" in sys.orig_argv:
    importlib.import_module("poison")

if "worker" in sys.orig_argv and "SABOTAGE_NO_LEASE_FLAG" in os.environ:
    importlib.import_module("zombie")

if "worker" in sys.orig_argv and (place := os.environ.get("SABOTAGE_RAISE_IN")):

    def fail(*_):
        raise KeyError("confidential")

    owner, _, method = place.rpartition(".")
    setattr(pkgutil.resolve_name(f"patentstream.worker.{owner}"), method, fail)

if "worker" in sys.orig_argv and os.environ.get("SABOTAGE_ACKNOWLEDGE_EARLY"):
    from patentstream.worker.batch import Batch

    sound_unless_abandoned = Batch.unless_abandoned

    def acknowledge_first(self, work):
        self.acknowledged.set()
        return sound_unless_abandoned(self, work)

    Batch.unless_abandoned = acknowledge_first
