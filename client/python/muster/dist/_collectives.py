"""Collectives on arrays, which are C-contiguous and are used where they lie.

A call on GPU memory is ordered after the work on the array's current stream. With `wait=False` it
returns once it is queued there.
"""

import sys
from collections.abc import Sequence
from typing import Any, Literal

from muster import _core
from muster._core import Group
from muster.dist._world import group_or_everyone

Op = Literal["sum", "avg", "min", "max", "prod"]
# Of NumPy, PyTorch or CuPy, or anything else that has DLPack or the buffer protocol.
Array = Any


def _export(array: Array) -> tuple[object, int]:
    """The array in a form that costs no synchronisation to read, and its CUDA stream."""
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        if array.is_conj() or array.is_neg():
            raise ValueError("the tensor is a lazy view: use resolve_conj() or resolve_neg()")
        stream = torch.cuda.current_stream(array.device).cuda_stream if array.is_cuda else 0
        return torch.utils.dlpack.to_dlpack(array), stream
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        with array.device:
            return array.__dlpack__(stream=-1), cupy.cuda.get_current_stream().ptr
    return array, 0


def all_reduce(
    array: Array, op: Op = "sum", group: Group | None = None, *, wait: bool = True
) -> None:
    """Replaces each rank's array by the reduction of all. An average of integers is truncated."""
    _core.all_reduce(group_or_everyone(group), _export(array), op, wait)


def reduce(
    array: Array, dst: int = 0, op: Op = "sum", group: Group | None = None, *, wait: bool = True
) -> None:
    """Replaces the array of `dst` by the reduction of all, and leaves the others as they are."""
    _core.reduce(group_or_everyone(group), _export(array), dst, op, wait)


def broadcast(array: Array, src: int = 0, group: Group | None = None, *, wait: bool = True) -> None:
    """Replaces each rank's array by that of `src`."""
    _core.broadcast(group_or_everyone(group), _export(array), src, wait)


def all_gather(
    out: Array,
    array: Array,
    group: Group | None = None,
    *,
    counts: Sequence[int] = (),
    wait: bool = True,
) -> None:
    """Fills `out` with all ranks' arrays in the group's order.

    `counts` has the number of elements from each rank, and is needed only if they differ.
    """
    _core.all_gather(group_or_everyone(group), _export(out), _export(array), counts, wait)


def reduce_scatter(
    out: Array,
    array: Array,
    op: Op = "sum",
    group: Group | None = None,
    *,
    counts: Sequence[int] = (),
    wait: bool = True,
) -> None:
    """Fills each rank's `out` with its own block of the reduction of all ranks' arrays.

    `counts` has the number of elements in each block, and is needed only if they differ.
    """
    _core.reduce_scatter(group_or_everyone(group), _export(out), _export(array), op, counts, wait)


def all_to_all(out: Array, array: Array, group: Group | None = None, *, wait: bool = True) -> None:
    """Block j of the array of the group's rank i becomes block i of the `out` of its rank j."""
    _core.all_to_all(group_or_everyone(group), _export(out), _export(array), wait)


def send(array: Array, dst: int, group: Group | None = None, *, wait: bool = True) -> None:
    """Sends the array to `dst`, which calls `recv`.

    A group's first call on host memory, and its first on GPU memory, involves all of its ranks. So
    in a group of more than two, a collective has to come first.
    """
    _core.send(group_or_everyone(group), _export(array), dst, wait)


def recv(out: Array, src: int, group: Group | None = None, *, wait: bool = True) -> None:
    """Fills `out` with what `src` sends."""
    _core.recv(group_or_everyone(group), _export(out), src, wait)


def send_recv(
    out: Array, array: Array, dst: int, src: int, group: Group | None = None, *, wait: bool = True
) -> None:
    """Sends the array to `dst` while it fills `out` from `src`, as in a shift round a ring."""
    _core.send_recv(group_or_everyone(group), _export(out), _export(array), dst, src, wait)


def synchronize(array: Array, group: Group | None = None) -> None:
    """Waits for the array's current stream. Unlike CUDA's own waits, it ends if a rank is lost."""
    _core.synchronize(group_or_everyone(group), _export(array))


def barrier(group: Group | None = None) -> None:
    """Returns once all of the group's ranks have called it. It does not wait for GPUs."""
    _core.barrier(group_or_everyone(group))
