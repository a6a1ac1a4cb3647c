"""torch_all_reduce.py BYTES...: PyTorch's gloo backend on two ranks."""

import multiprocessing
import os
import sys
import tempfile

import torch
import torch.distributed as dist
from timing import time_all_reduce


def time_rank(rank: int, store: str, sizes: list[str]) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    for size in sizes:
        microseconds = time_all_reduce(rank, torch.zeros(int(size) // 4), dist.all_reduce)
        if rank == 0:
            print(size, microseconds, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        arguments = [(rank, f"{folder}/store", sys.argv[1:]) for rank in range(2)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.starmap(time_rank, arguments, chunksize=1)
