"""Checks muster.dist, muster:// and `muster run` on real GPUs, with PyTorch and CuPy.

    muster run -- python gpu_check.py

One GPU is enough. It prints a line for each check, and fails if any does.
"""

import os
import subprocess
import sys
import traceback

import cupy
import torch

import muster.torch  # noqa: F401
from muster import dist

SPIN_CYCLES = 400_000_000


def a_process_for_each_gpu(world):
    assert int(os.environ["LOCAL_WORLD_SIZE"]) == torch.cuda.device_count()
    assert world.cuda_device == int(os.environ["LOCAL_RANK"])


def check_collectives(world, full):
    rank, size = world.rank, world.size
    array = full(4, rank + 1)
    dist.all_reduce(array)
    assert array.tolist() == [size * (size + 1) // 2] * 4
    array = full(4, rank)
    dist.broadcast(array, size - 1)
    assert array.tolist() == [size - 1] * 4
    out = full(size, 9)
    dist.all_gather(out, full(1, rank))
    assert out.tolist() == list(range(size))
    out = full(size, 9)
    dist.all_to_all(out, full(size, rank))
    assert out.tolist() == list(range(size))
    out = full(2, 9)
    dist.reduce_scatter(out, full(2 * size, 1))
    assert out.tolist() == [size] * 2
    dist.send_recv(out, full(2, rank), (rank + 1) % size, (rank - 1) % size)
    assert out.tolist() == [(rank - 1) % size] * 2


def torch_tensors(world):
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.int64):
        check_collectives(world, lambda n, v, t=dtype: torch.full((n,), v, dtype=t, device="cuda"))
    pinned = torch.ones(2).pin_memory()
    dist.all_reduce(pinned)
    assert pinned.tolist() == [world.size] * 2


def cupy_arrays(world):
    for dtype in (cupy.float32, cupy.float64, cupy.int32):
        check_collectives(world, lambda n, v, t=dtype: cupy.full(n, v, dtype=t))


def check_order(world, stream, array, out):
    """A collective on any other stream would run before the array is filled."""
    with torch.cuda.stream(stream):
        torch.cuda._sleep(SPIN_CYCLES)
    array += 1
    dist.all_gather(out, array, wait=False)
    assert not stream.query(), "the call did not merely queue"
    dist.synchronize(out)
    assert stream.query()
    assert out.tolist() == [2] * world.size


def torchs_current_stream(world):
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        # Loading a kernel at its first use would wait for the stream.
        array, out = torch.zeros(1, device="cuda"), torch.zeros(world.size, device="cuda")
        array += 1
        check_order(world, stream, array, out)


def cupys_current_stream(world):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        array, out = cupy.zeros(1), cupy.zeros(world.size)
        array += 1
        check_order(world, torch.cuda.ExternalStream(stream.ptr), array, out)


def ddp_with_nccl_on_the_coordinator(world):
    torch.distributed.init_process_group("nccl", "muster://")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1).cuda())
    model(torch.full((1, 1), 2.0 * world.rank, device="cuda")).sum().backward()
    assert abs(model.module.weight.grad.item() - (world.size - 1)) < 1e-5
    torch.distributed.destroy_process_group()


def an_exit_with_the_process_group_open(world):
    """NCCL's monitor thread asks the store every second, even while Python ends."""
    script = (
        "import time, torch, muster.torch; d = torch.distributed;"
        "d.init_process_group('nccl', 'muster://', world_size=1, rank=0);"
        "d.all_reduce(torch.ones(1, device='cuda')); time.sleep(1.7)"
    )
    variables = os.environ | {"MUSTER_WORLD": f"{world.name}.exit{world.rank}"}
    subprocess.run([sys.executable, "-c", script], env=variables, check=True, timeout=120)


def main():
    world = dist.init(timeout=60)
    torch.cuda.set_device(world.cuda_device)
    cupy.cuda.Device(world.cuda_device).use()
    failed = False
    for check in (
        a_process_for_each_gpu,
        torch_tensors,
        cupy_arrays,
        torchs_current_stream,
        cupys_current_stream,
        ddp_with_nccl_on_the_coordinator,
        an_exit_with_the_process_group_open,
    ):
        try:
            check(world)
            print("ok", check.__name__)
        except Exception:
            failed = True
            print("FAILED", check.__name__, traceback.format_exc())
    return failed


if __name__ == "__main__":
    sys.exit(main())
