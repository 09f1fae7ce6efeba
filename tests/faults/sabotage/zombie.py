"""Faults for a worker that has lost its partitions.

While the file of SABOTAGE_SLOW_TO_NOTICE_FLAG exists, its consumer's thread is the last to learn
of it, which is otherwise a matter of luck. While that of SABOTAGE_NO_LEASE_FLAG does, it publishes
without a lease.
"""

import os
import time
from pathlib import Path

from patentstream.worker.transport.consumer import BatchConsumer
from patentstream.worker.transport.lease import Lease

SLOW_TO_NOTICE = Path(os.environ["SABOTAGE_SLOW_TO_NOTICE_FLAG"])
NO_LEASE = Path(os.environ["SABOTAGE_NO_LEASE_FLAG"])

sound_on_lost, sound_lasts = BatchConsumer._on_lost, Lease.lasts


def on_lost(*arguments):
    if SLOW_TO_NOTICE.exists():
        time.sleep(3)
    sound_on_lost(*arguments)


def lasts(*arguments):
    return NO_LEASE.exists() or sound_lasts(*arguments)


BatchConsumer._on_lost, Lease.lasts = on_lost, lasts
