import socket
import ssl
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from patentstream.errors import UnavailableError
from patentstream.inference.isolation import enrich_events
from patentstream.inference.replicas import Replicas, addresses_of
from patentstream.inference.triton import TritonModels
from patentstream.settings import Settings
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.results import Enriched, Rejection


class Server:
    def __init__(self, name):
        self.name, self.error = name, None

    def enrich(self, events):
        if self.error:
            raise self.error
        if b"poison" in events:
            raise ModelFailureError("poison")
        return Enriched([self.name] * len(events), None, {})

    def canary(self):
        return self.enrich([b"canary"])


class Service:
    def __init__(self, listed):
        self.servers = {name: Server(name) for name in ("name", "a", "b", "c")}
        self.replicas = Replicas("name", self.servers.get, self._look_up)
        self.publish(listed)

    def publish(self, listed):
        self._listed = listed
        for trial in self.replicas.refresh():
            trial.join()

    def answering(self):
        return Counter(self.replicas.enrich([b"good"]).results[0] for _ in range(6))

    def _look_up(self, _url):
        if self._listed is None:
            raise socket.gaierror
        return set(self._listed)


def test_calls_follow_what_the_name_lists_and_outlast_the_name_service():
    service = Service(None)
    assert service.answering() == {"name": 6}

    for listed, expected in ("a", "a"), ("ab", "ab"), ("abc", "abc"), (None, "abc"), ("c", "c"):
        service.publish(listed)
        assert service.answering() == dict.fromkeys(expected, 6 // len(expected))


def test_the_successor_of_a_lone_server_is_used_before_grpc_has_found_it():
    service = Service("a")
    service.servers["a"].error = service.servers["name"].error = UnavailableError("gone")
    service.publish(None)
    with pytest.raises(UnavailableError):
        service.answering()

    service.publish("b")

    assert service.answering() == {"b": 6}


@pytest.mark.parametrize("error", [UnavailableError("down"), ModelFailureError("broken")])
@pytest.mark.parametrize("faulty", "ab")
def test_a_faulty_replica_costs_one_retry_blames_no_filing_and_returns_mended(error, faulty):
    service = Service("ab")
    service.servers[faulty].error = error
    results = []
    for _ in range(6):
        try:
            results += enrich_events([b"good", b"good"], service.replicas)
        except UnavailableError:
            results.append("retry")
        service.publish("ab")

    assert Counter(results) == {"retry": 1, "ab".replace(faulty, ""): 10}
    service.servers[faulty].error = None
    service.publish("ab")
    assert service.answering() == {"a": 3, "b": 3}


def test_a_bad_filing_is_still_found_and_costs_no_replica():
    service = Service("ab")

    good, bad = enrich_events([b"good", b"poison"], service.replicas)

    assert good in ("a", "b")
    assert isinstance(bad, Rejection)
    assert service.answering() == {"a": 3, "b": 3}


@pytest.mark.parametrize("faulty", "ab")
def test_a_filing_that_fails_on_one_replica_only_is_enriched_by_the_other(faulty):
    service = Service("ab")
    service.servers[faulty].canary = lambda: None
    service.servers[faulty].error = ModelFailureError("out of memory")

    results = [enrich_events([b"large"], service.replicas) for _ in range(4)]

    assert results == [["ab".replace(faulty, "")]] * 4


@pytest.mark.parametrize("url", ["127.0.0.1:8001", "[::1]:8001"])
def test_an_address_stands_for_itself(url):
    assert addresses_of(url) == {url}
    assert Replicas(url, Server).refresh() == []


def test_tls_asks_a_replica_for_the_host_name_that_a_gateway_routes_by():
    names, context = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = lambda _connection, name, _context: names.append(name)
    settings = Settings(triton_url="triton.example:8001", triton_tls=True)

    with socket.create_server(("127.0.0.1", 0)) as gateway, ThreadPoolExecutor(1) as pool:
        gateway.settimeout(30)
        pool.submit(lambda: context.wrap_socket(gateway.accept()[0], server_side=True))
        with pytest.raises(UnavailableError):
            TritonModels(settings, f"127.0.0.1:{gateway.getsockname()[1]}").canary()

    assert names == ["triton.example"]
