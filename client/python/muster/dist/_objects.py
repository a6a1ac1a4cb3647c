"""Collectives on objects, which travel as pickles: use them only among ranks that you trust."""

import array
import itertools
import pickle
from typing import Any, TypeVar

from muster._core import Group
from muster.dist._collectives import all_gather, broadcast
from muster.dist._world import get_world, group_or_everyone, is_alone, torch_for

T = TypeVar("T")

# In place of a size, so that no rank waits for a pickle that could not be made.
_FAILED = -1


def broadcast_object_list(
    objects: list[Any], src: int = 0, group: Any = None, device: Any = None
) -> None:
    """Replaces the items of `objects` by those that `src` has, and does nothing if alone.

    Args:
        objects: Changed in place, except on `src`.
        src: A global rank, also when there is a group.
        group: Muster's or PyTorch's. By default, all ranks.
        device: Where PyTorch stages the bytes, if the call goes to it. Muster's own groups pass
            them between hosts, which gives the same objects.
    """
    if torch := torch_for(group):
        torch.broadcast_object_list(objects, src, group, device)
    elif is_alone(group):
        return
    elif get_world().rank == src:
        size = array.array("q", [_FAILED])
        try:
            payload = pickle.dumps(objects, pickle.HIGHEST_PROTOCOL)
            size[0] = len(payload)
        finally:
            broadcast(size, src, group)
        broadcast(payload, src, group)
    else:
        size = array.array("q", [0])
        broadcast(size, src, group)
        received = bytearray(_checked(size[0], src))
        broadcast(received, src, group)
        objects[:] = pickle.loads(received)


def all_gather_object(item: T, group: Group | None = None) -> list[T]:
    """Returns every rank's item, in the group's order."""
    group = group_or_everyone(group)
    size, sizes = array.array("q", [_FAILED]), array.array("q", [0] * group.size)
    try:
        payload = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        size[0] = len(payload)
    finally:
        all_gather(sizes, size, group)
    counts = list(map(_checked, sizes, group.ranks))
    received = memoryview(bytearray(sum(counts)))
    all_gather(received, payload, group, counts=counts)
    bounds = itertools.pairwise(itertools.accumulate(counts, initial=0))
    return [pickle.loads(received[start:end]) for start, end in bounds]


def _checked(size: int, rank: int) -> int:
    if size == _FAILED:
        raise pickle.PicklingError(f"rank {rank} could not pickle what it was to send")
    return size
