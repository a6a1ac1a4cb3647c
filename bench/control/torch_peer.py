"""PyTorch's side of run.py. Run it only in a network namespace: TCPStore listens everywhere."""

import os
import sys
import time

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

HOST = "127.0.0.1"


def serve() -> None:
    """Prints the store's port, and ends with its input."""
    store = dist.TCPStore(HOST, 0, is_master=True, wait_for_workers=False)
    print(store.port, flush=True)
    sys.stdin.read()


def join_mesh(port: int, rank: int) -> None:
    """The counterpart of join_mesh.cc."""
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    # Gloo announces each connection on standard output.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    print("ready", file=results, flush=True)
    sys.stdin.readline()
    dist.init_process_group("gloo", store=dist.TCPStore(HOST, port), rank=rank, world_size=8)
    mesh = init_device_mesh("cpu", (2, 2, 2))
    for axis in range(3):
        value = torch.ones(1)
        dist.all_reduce(value, group=mesh.get_group(axis))
        assert value.item() == 2
    print(time.monotonic(), file=results, flush=True)
    sys.stdin.read()
    os._exit(0)


def exchange(port: int, size: int, share: int) -> None:
    """`share` of `size` clients connect, take a rank, fetch 128 bytes and pass a barrier."""
    print("ready", flush=True)
    sys.stdin.readline()
    clients = [dist.TCPStore(HOST, port, wait_for_workers=False) for _ in range(share)]
    for client in clients:
        if client.add("rank", 1) == 1:
            client.set("id", "#" * 128)
    for client in clients:
        assert len(client.get("id")) == 128
        if client.add("arrived", 1) == size:
            client.set("go", "1")
    for client in clients:
        client.wait(["go"])
    print(time.monotonic(), flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    role, *numbers = sys.argv[1:]
    globals()[role](*map(int, numbers))
