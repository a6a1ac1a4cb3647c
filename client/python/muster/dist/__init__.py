"""Ranks, groups and collectives, on NumPy arrays and on PyTorch or CuPy tensors.

    from muster import dist

    world = dist.init()
    dist.all_reduce(gradients, "avg", world.create_mesh("model", "dp=-1,tp=2").along("dp"))

`src` and `dst` are global ranks, and `group=None` means all ranks. Waits release the GIL. Ctrl-C
ends one, and the process then leaves its world. A lost rank raises `muster.Error` with the code
`UNAVAILABLE`, and a wait that is too long raises `TimeoutError`.
"""

from muster._core import Group, Mesh, Store, World
from muster.dist._collectives import (
    Op,
    all_gather,
    all_reduce,
    all_to_all,
    barrier,
    broadcast,
    recv,
    reduce,
    reduce_scatter,
    send,
    send_recv,
    synchronize,
)
from muster.dist._objects import all_gather_object, broadcast_object_list
from muster.dist._world import (
    get_rank,
    get_world,
    get_world_size,
    init,
    is_initialized,
    is_main_process,
    shutdown,
)

__all__ = [
    "Group",
    "Mesh",
    "Op",
    "Store",
    "World",
    "all_gather",
    "all_gather_object",
    "all_reduce",
    "all_to_all",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "get_rank",
    "get_world",
    "get_world_size",
    "init",
    "is_initialized",
    "is_main_process",
    "recv",
    "reduce",
    "reduce_scatter",
    "send",
    "send_recv",
    "shutdown",
    "synchronize",
]
