"""A connection that a test can break."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    """Passes loopback connections on to `target`, for the length of a `with` block."""

    daemon_threads = True

    def __init__(self, target: str) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.connections = 0
        host, port = target.rsplit(":", 1)
        self._target = (host, int(port))
        self._bytes_left = float("inf")
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def cut_after(self, size: int) -> None:
        """Breaks the connection, once, when it has carried `size` more bytes."""
        self._bytes_left = size

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        self.connections += 1
        with suppress(OSError), socket.create_connection(self._target) as server:
            other_end = {request: server, server: request}
            while True:
                source = select.select(list(other_end), [], [])[0][0]
                if not (data := source.recv(4096)):
                    return
                self._bytes_left -= len(data)
                if self._bytes_left < 0:
                    self._bytes_left = float("inf")
                    return
                other_end[source].sendall(data)
