"""Spreads calls over all the Triton servers behind one name, such as a headless Service's.

gRPC's own round robin would not do. It looks a name up again only when a connection breaks, and it
cannot send the canary to the very server that has just failed, so a broken server would get good
filings dead-lettered.
"""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NoReturn

from patentstream.errors import SetupError, UnavailableError
from patentstream.inference import Models
from patentstream.inference.isolation import ask_canary
from patentstream.inference.triton import TritonModels
from patentstream.settings import Settings
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.results import Enriched

log = logging.getLogger(__name__)

LOOK_UP_SECONDS = 5.0


def addresses_of(url: str) -> set[str]:
    host, _, port = url.rpartition(":")
    found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    return {
        f"[{place[0]}]:{port}" if family == socket.AF_INET6 else f"{place[0]}:{port}"
        for family, _, _, _, place in found
    }


class Replicas:
    """Round robin over the servers that have passed the canary. Without any, it calls `url`."""

    def __init__(
        self,
        url: str,
        connect: Callable[[str], Models],
        look_up: Callable[[str], set[str]] = addresses_of,
    ) -> None:
        self._url = url
        self._connect = connect
        self._look_up = look_up
        self._by_name = connect(url)
        self._in_turn: dict[str, Models] = {}
        self._on_trial: set[str] = set()
        # Canaries have a round robin of their own, so that a filing's retry goes to another server.
        self._turns, self._canary_turns = count(), count()
        self._lock = threading.Lock()

    def enrich(self, events: Sequence[bytes]) -> Enriched:
        """Raises ModelFailureError only if the server that failed still passes the canary."""
        address, server = self._next(self._turns)
        try:
            try:
                return server.enrich(events)
            except ModelFailureError:
                ask_canary(server)
                raise
        except UnavailableError:
            self._drop(address)
            raise

    def canary(self) -> Enriched:
        address, server = self._next(self._canary_turns)
        try:
            return server.canary()
        except ModelFailureError, UnavailableError:
            self._drop(address)
            raise

    def refresh_forever(self) -> NoReturn:
        while True:
            self.refresh()
            time.sleep(LOOK_UP_SECONDS)

    def refresh(self) -> list[threading.Thread]:
        """Returns the threads that try new servers: one each, since a server may be frozen."""
        try:
            addresses = self._look_up(self._url)
        except OSError, UnicodeError:
            return []  # the servers that we know outlast an outage of the name service
        with self._lock:
            known, on_trial = set(self._in_turn), set(self._on_trial)
        for address in known - addresses:
            self._drop(address)
        # Even a lone server is called by its address: once a name has failed to resolve, gRPC can
        # wait two minutes before it tries again.
        new = addresses - known - on_trial - {self._url}
        self._on_trial.update(new)
        trials = [threading.Thread(target=self._try, args=[each], daemon=True) for each in new]
        for trial in trials:
            trial.start()
        return trials

    def _next(self, turns: Iterator[int]) -> tuple[str, Models]:
        with self._lock:
            servers = list(self._in_turn.items()) or [(self._url, self._by_name)]
            return servers[next(turns) % len(servers)]

    def _try(self, address: str) -> None:
        try:
            with suppress(UnavailableError, SetupError):
                ask_canary(server := self._connect(address))
                with self._lock:
                    self._in_turn[address] = server
                log.info("using a Triton replica", extra={"address": address})
        finally:
            self._on_trial.discard(address)

    def _drop(self, address: str) -> None:
        """The connection is not closed here, so that the calls under way can finish."""
        with self._lock:
            was_in_turn = self._in_turn.pop(address, None)
        if was_in_turn:
            log.info("leaving a Triton replica", extra={"address": address})


def connect_replicas(settings: Settings) -> Replicas:
    replicas = Replicas(settings.triton_url, lambda address: TritonModels(settings, address))
    threading.Thread(target=replicas.refresh_forever, name="replicas", daemon=True).start()
    return replicas
