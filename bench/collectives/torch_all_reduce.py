"""torch_all_reduce.py BYTES...: PyTorch's gloo backend on two ranks, timed as in timing.h."""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time

import torch
import torch.distributed as dist

GO_ON, LENGTHEN, STOP = 0, 1, 2


def time_all_reduce(rank: int, data: torch.Tensor) -> float:
    end = time.perf_counter() + 0.15
    samples: list[float] = []
    batch = 1
    dist.all_reduce(data)
    while True:
        start = time.perf_counter()
        for _ in range(batch):
            dist.all_reduce(data)
        taken = (time.perf_counter() - start) * 1e6
        samples.append(taken / batch)
        if rank == 0:
            enough = len(samples) >= 5 and time.perf_counter() > end
            data[0] = STOP if enough else LENGTHEN if taken < 2000 else GO_ON
        dist.all_reduce(data)
        order = int(data[0])
        data[0] = 0
        if order == STOP:
            return statistics.median_high(samples)
        if order == LENGTHEN:
            batch *= 2
            samples.clear()


def time_rank(rank: int, store: str, sizes: list[str]) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    for size in sizes:
        microseconds = time_all_reduce(rank, torch.zeros(int(size) // 4))
        if rank == 0:
            print(size, microseconds, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        arguments = [(rank, f"{folder}/store", sys.argv[1:]) for rank in range(2)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.starmap(time_rank, arguments, chunksize=1)
