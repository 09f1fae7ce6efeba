"""A TCP proxy on loopback that can stop passing bytes on, as a broken network does."""

import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, port, target_port):
        self._target = "127.0.0.1", target_port
        self._server = socket.create_server(("127.0.0.1", port))
        self._is_open = threading.Event()
        self._is_open.set()
        _in_background(self._accept)

    def black_hole(self):
        """Nobody is told, and no connection closes."""
        self._is_open.clear()

    def heal(self):
        """What was sent meanwhile arrives now, as it does when TCP sends it again."""
        self._is_open.set()

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                _in_background(self._serve, self._server.accept()[0])

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection(self._target) as server:
            replies = _in_background(self._pass_on, server, client)
            self._pass_on(client, server)
            replies.join()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                self._is_open.wait()
                sink.sendall(data)
        self._is_open.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


def _in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
