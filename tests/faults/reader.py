"""Consumers of the enriched topic as the docs describe them, and which ids they end stale on."""

from collections import defaultdict
from typing import NamedTuple

from patentstream_models.events.source import Source, is_stale


class Arrival(NamedTuple):
    """An enriched event or a tombstone. `serial` numbers its input in the order of sending."""

    id: str
    serial: int
    ce_id: bytes
    source: Source


class Reader:
    """Like any CloudEvents consumer, it drops an event whose ce_id it has seen."""

    def __init__(self):
        self._ce_ids = set()
        self._held = {}
        self._order = defaultdict(list)

    def take(self, arrival):
        if arrival.ce_id in self._ce_ids:
            return
        self._ce_ids.add(arrival.ce_id)
        self._order[arrival.id].append(arrival.serial)
        held = self._held.get(arrival.id)
        if not is_stale(arrival.source, held and held.source):
            self._held[arrival.id] = arrival

    def forget_order(self):
        self._order.clear()

    def violations(self, newest):
        """`newest` has the serial of each id's last filing or tombstone."""
        held = {name: arrival.serial for name, arrival in self._held.items()}
        return {
            "ids that end stale": sum(held.get(name) != serial for name, serial in newest.items()),
            "ids that end stale if `source` is ignored": sum(
                serials[-1] != newest.get(name) for name, serials in self._order.items()
            ),
            "ids out of order": sum(not _in_order(serials) for serials in self._order.values()),
        }


def _in_order(serials):
    """A stretch may repeat, but first appearances ascend."""
    firsts = list(dict.fromkeys(serials))
    return firsts == sorted(firsts)
