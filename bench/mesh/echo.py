"""Times a round trip over TCP.

Usage: echo.py ADDRESS serves, and prints its port; echo.py ADDRESS PORT prints the median in ms.
"""

import socket
import statistics
import sys
import timeit


def serve(address: str) -> None:
    with socket.create_server((address, 0)) as server:
        print(server.getsockname()[1], flush=True)
        with server.accept()[0] as peer:
            while byte := peer.recv(1):
                peer.send(byte)


def measure(address: str, port: int) -> None:
    with socket.create_connection((address, port)) as peer:
        seconds = timeit.repeat(lambda: (peer.send(b"."), peer.recv(1)), number=1, repeat=200)
    print(1000 * statistics.median(seconds))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        serve(sys.argv[1])
    else:
        measure(sys.argv[1], int(sys.argv[2]))
