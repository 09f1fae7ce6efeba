"""A proxy that makes producers wait before the built-in cluster would drop unread records.

That cluster keeps only the newest 5 MB of each partition, and has no setting for more.
"""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import BufferedIOBase
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any

from kafka.errors import MessageSizeTooLargeError, RequestTimedOutError
from kafka.protocol.producer import ProduceRequest, ProduceResponse

from patentstream.settings import LOOPBACK

MAX_UNREAD_BYTES = 4_500_000

# Kafka's messages start with their size. A request then has its API's key and version.
_SIZE_BYTES = 4
_API_KEY = slice(_SIZE_BYTES, _SIZE_BYTES + 2)
_API_VERSION = slice(_SIZE_BYTES + 2, _SIZE_BYTES + 4)
_PRODUCE, _METADATA, _FIND_COORDINATOR = (key.to_bytes(2) for key in (0, 3, 10))
# A Produce request names its topic within this many bytes of its start.
_TOPIC_WITHIN_BYTES = 400
_Topic = ProduceResponse.TopicProduceResponse


@dataclass
class _Gate:
    is_all_read: Callable[[], bool]
    unread_bytes: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class BackPressureProxy(ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False

    def __init__(self, broker_port: int) -> None:
        super().__init__((LOOPBACK, 0), _Connection)
        self.broker_port, self.port = broker_port, self.server_address[1]
        self._gates: dict[bytes, _Gate] = {}

    def hold_back(self, topic: str, is_all_read: Callable[[], bool]) -> None:
        """From now on, a write that could push out unread records waits until all are read."""
        self._gates = self._gates | {topic.encode(): _Gate(is_all_read)}

    @contextmanager
    def admitted(self, request: bytes) -> Iterator[None]:
        """The request must be answered within this block, so that the next one counts it."""
        head = request[:_TOPIC_WITHIN_BYTES] if request[_API_KEY] == _PRODUCE else b""
        if not (named := [topic for topic in self._gates if topic in head]):
            yield
            return
        gate = self._gates[min(named, key=head.index)]
        with gate.lock:
            if gate.unread_bytes + len(request) > MAX_UNREAD_BYTES:
                while not gate.is_all_read():
                    time.sleep(0.05)
                gate.unread_bytes = 0
            gate.unread_bytes += len(request)
            yield


class _Connection(StreamRequestHandler):
    """Passes on one request at a time, which is how a broker handles them."""

    server: BackPressureProxy
    disable_nagle_algorithm = True

    def handle(self) -> None:
        ports = self.server.broker_port, self.server.port
        theirs, ours = (LOOPBACK.encode() + port.to_bytes(4) for port in ports)
        with (
            suppress(OSError),
            socket.create_connection((LOOPBACK, self.server.broker_port)) as broker,
            broker.makefile("rb") as responses,
        ):
            while True:
                request = _read_message(self.rfile)
                if refusal := _refusal_of(request):
                    self.wfile.write(refusal)
                    continue
                with self.server.admitted(request):
                    # A client that hung up sends the request again, and this copy could land later.
                    if self._has_given_up():
                        return
                    broker.sendall(request)
                    response = _read_message(responses)
                if request[_API_KEY] in (_METADATA, _FIND_COORDINATOR):
                    response = response.replace(theirs, ours)  # or clients would bypass the proxy
                self.wfile.write(response)

    def _has_given_up(self) -> bool:
        with suppress(BlockingIOError):
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        return False


def _refusal_of(request: bytes) -> bytes | None:
    """The answer to a request with a batch so large that the cluster would drop it at once."""
    if request[_API_KEY] != _PRODUCE or len(request) <= MAX_UNREAD_BYTES:
        return None
    version = int.from_bytes(request[_API_VERSION])
    asked = ProduceRequest.decode(request, version, header=True, framed=True)

    def answer(batch: Any) -> Any:
        """The sender tries the other batches of the request again."""
        is_too_large = len(batch.records) > MAX_UNREAD_BYTES
        error = MessageSizeTooLargeError if is_too_large else RequestTimedOutError
        return _Topic.PartitionProduceResponse(index=batch.index, error_code=error.errno)

    batches = (each for topic in asked.topic_data for each in topic.partition_data)
    if all(len(each.records) <= MAX_UNREAD_BYTES for each in batches):
        return None
    response = ProduceResponse(
        version=version,
        responses=[
            _Topic(name=topic.name, partition_responses=list(map(answer, topic.partition_data)))
            for topic in asked.topic_data
        ],
    )
    response.with_header(asked.header.correlation_id)
    return bytes(response.encode(header=True, framed=True))


def _read_message(stream: BufferedIOBase) -> bytes:
    prefix = stream.read(_SIZE_BYTES)
    size = int.from_bytes(prefix)
    if len(message := prefix + stream.read(size)) < _SIZE_BYTES + size:
        raise ConnectionResetError
    return message


@contextmanager
def back_pressure_proxy(broker_address: str) -> Iterator[BackPressureProxy]:
    with BackPressureProxy(int(broker_address.rpartition(":")[2])) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
