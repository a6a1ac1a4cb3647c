"""The process's world."""

import atexit
import os
import sys
import warnings
from typing import Any

from muster import _core
from muster._core import Group, World

Path = str | os.PathLike[str]

_world: World | None = None
_has_warned = False


def init(
    coordinator: str | None = None,
    *,
    world: str | None = None,
    size: int | None = None,
    min_size: int | None = None,
    rank: int | None = None,
    zone: str | None = None,
    rack: str | None = None,
    host: str | None = None,
    bind: str | None = None,
    cuda_device: int | None = None,
    nccl_library: Path | None = None,
    timeout: float | None = None,
    token_file: Path | None = None,
    tls_ca: Path | None = None,
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
    insecure: bool = False,
) -> World:
    """Joins a world, and returns it once all of its members have.

    An argument that is left out falls back on its MUSTER_* variable, so under `muster run` none is
    needed. With no coordinator, this process is a world of one.

    Args:
        coordinator: HOST:PORT.
        world: The name that the members share.
        size: The number of members, or the most if there is a `min_size`.
        rank: By default, ranks follow `zone`, `rack` and `host` in natural order.
        bind: This host's address for its peers. By default, the one toward the coordinator.
        cuda_device: The GPU whose arrays the collectives take. By default, the local rank.
        timeout: The seconds that any one call waits. By default, 600.
    """
    options = dict(locals())
    global _world
    if is_initialized():
        raise RuntimeError("muster.dist is already initialised: use get_world(), or shutdown()")
    shutdown()
    # Under another launcher, each process would otherwise quietly be a world of one.
    if size is None and not os.environ.get("MUSTER_WORLD_SIZE") and os.environ.get("WORLD_SIZE"):
        options["size"] = int(os.environ["WORLD_SIZE"])
        if rank is None and os.environ.get("RANK"):
            options["rank"] = int(os.environ["RANK"])
    _world = _core.join(**options)
    return _world


@atexit.register
def shutdown() -> None:
    """Leaves the world, if there is one. The end of the program does so too."""
    global _world
    if _world is not None:
        leaving, _world = _world, None
        leaving.leave()


def is_initialized() -> bool:
    """Whether this process has joined a world with `init`, and has not left it."""
    return _world is not None and _world.active


def get_world() -> World:
    """The world that `init` returned."""
    if _world is None:
        raise RuntimeError("muster.dist is not initialised: call muster.dist.init()")
    return _world


def get_world_size(group: Any = None) -> int:
    """The number of ranks in the world or the group, and 1 if nothing is initialised."""
    if torch := torch_for(group):
        return int(torch.get_world_size(group))
    return 1 if is_alone(group) else (group or get_world()).size


def get_rank(group: Any = None) -> int:
    """This process's rank in the world or the group, and 0 if nothing is initialised."""
    if torch := torch_for(group):
        return int(torch.get_rank(group))
    return 0 if is_alone(group) else (group or get_world()).rank


def is_main_process(group: Any = None) -> bool:
    """Whether `get_rank` is 0."""
    return get_rank(group) == 0


def is_alone(group: Any) -> bool:
    """Whether a call that `torch_for` does not claim has nobody to involve."""
    alone = _world is None and not isinstance(group, Group)
    if alone:
        _warn_if_launched()
    return alone


def _warn_if_launched() -> None:
    global _has_warned
    size = os.environ.get("WORLD_SIZE", "")
    if not _has_warned and size.isdecimal() and int(size) > 1:
        _has_warned = True
        warnings.warn(
            f"WORLD_SIZE is {size}, but nothing is initialised, so every process takes itself for"
            " rank 0 of 1: call muster.dist.init() first",
            RuntimeWarning,
            stacklevel=4,
        )


def torch_for(group: Any) -> Any:
    """torch.distributed if the group is PyTorch's, or if only PyTorch is initialised."""
    if isinstance(group, Group) or (group is None and _world is not None):
        return None
    torch = sys.modules.get("torch.distributed")
    if torch is not None and torch.is_available() and torch.is_initialized():
        return torch
    if group is not None and _world is not None:
        raise TypeError(f"expected a group, not {type(group).__name__}")
    return None


def group_or_everyone(group: Group | None) -> Group:
    return get_world().everyone if group is None else group
