"""Imports and uses muster and whichever of its neighbours are installed, in every order.

They hold their own copies of gRPC, Protocol Buffers, Gloo and Arrow. With arguments, it tries just
that order.
"""

import importlib
import importlib.util
import itertools
import os
import socket
import subprocess
import sys


def use_muster():
    import muster

    table = {"x": list(range(100)), "y": [0] * 50 + [1] * 50}
    if pyarrow := sys.modules.get("pyarrow"):
        table = pyarrow.table(table)
    predictions = muster.train({"objective": "binary"}, table, "y").predict(table)
    assert predictions[0] < 0.1 < 0.9 < predictions[-1]
    command = [sys.executable, "-m", "muster", "coordinator", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert muster.Client(server.stdout.readline().split()[-1].decode()).jobs() == []
        finally:
            server.kill()


def use_grpc():
    import grpc

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with grpc.insecure_channel(f"127.0.0.1:{silent.getsockname()[1]}") as channel:
            call = channel.unary_unary("/absent/Call").future(b"")
            assert call.code() == grpc.StatusCode.UNAVAILABLE


def use_pyarrow():
    import pyarrow.compute
    import pyarrow.parquet

    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table({"x": [1, 2]}), sink)
    table = pyarrow.parquet.read_table(pyarrow.BufferReader(sink.getvalue()))
    assert pyarrow.compute.sum(table["x"]).as_py() == 3


def use_torch():
    import torch.distributed

    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    ones = torch.ones(2)
    torch.distributed.all_reduce(ones)
    torch.distributed.destroy_process_group()
    assert ones.sum() == 2


USES = {"muster._core": use_muster, "grpc": use_grpc, "pyarrow": use_pyarrow, "torch": use_torch}

if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    for name in sys.argv[1:]:
        importlib.import_module(name)
    for name in sys.argv[1:]:
        USES[name]()
    if not sys.argv[1:]:
        for order in itertools.permutations(filter(importlib.util.find_spec, USES)):
            subprocess.run([sys.executable, __file__, *order], check=True)
            print(*order, flush=True)
