"""torch.distributed on Muster's coordinator.

    torch.distributed.init_process_group("nccl", "muster://host:7420/world", world_size=16)

PyTorch finds the scheme in the installed package, or once this module is imported.
"""

import time
from collections.abc import Sequence
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import torch.distributed

import muster
from muster import _torch_url, dist

__all__ = ["Store", "rendezvous"]

_torch_url.register()

# PyTorch holds only the C++ half of a store, which is of no use without the Python half.
_stores: list["Store"] = []


class Store(torch.distributed.Store):  # type: ignore[misc]
    """A torch.distributed.Store whose keys are at the coordinator, in a world's own store.

    It has no queues, and `num_keys` counts all keys of the world.

    Args:
        world: By default, the one that `muster.dist.init` returned.
        prefix: Put before every key.
    """

    def __init__(self, world: dist.World | None = None, prefix: str = "torch/") -> None:
        super().__init__()
        self._keys = (world or dist.get_world()).store
        self._prefix = prefix
        _stores.append(self)

    def set(self, key: str, value: bytes | str) -> None:
        self._keys.set(self._prefix + key, value)

    def get(self, key: str) -> bytes:
        return self._await([key], self.timeout)[0]

    def wait(self, keys: Sequence[str], timeout: timedelta | None = None) -> None:
        self._await(keys, self.timeout if timeout is None else timeout)

    def check(self, keys: Sequence[str]) -> bool:
        return all(self._keys.try_get(self._prefix + key) is not None for key in keys)

    def add(self, key: str, value: int) -> int:
        return self._keys.add(self._prefix + key, value)

    def compare_set(
        self, key: str, expected_value: bytes | str, desired_value: bytes | str
    ) -> bytes:
        """As in TCPStore: an absent key matches the empty value, and otherwise echoes it."""
        key = self._prefix + key
        expected = expected_value.encode() if isinstance(expected_value, str) else expected_value
        was_set, value = self._keys.compare_and_set(key, expected or None, desired_value)
        if not was_set and value == expected:
            _, value = self._keys.compare_and_set(key, expected, desired_value)
        return expected if value is None else value

    def delete_key(self, key: str) -> bool:
        return self._keys.delete(self._prefix + key)

    def num_keys(self) -> int:
        return self._keys.count()

    def clone(self) -> "Store":
        return self

    # The names under which PyTorch's C++ looks for them.
    deleteKey = delete_key
    getNumKeys = num_keys

    def _await(self, keys: Sequence[str], timeout: timedelta) -> list[bytes]:
        # To PyTorch, zero means no limit.
        end = time.monotonic() + (timeout.total_seconds() or float("inf"))
        try:
            return [self._keys.get(self._prefix + key, end - time.monotonic()) for key in keys]
        except TimeoutError as error:
            raise torch.distributed.DistStoreError(str(error)) from error


def rendezvous(url: str, timeout: timedelta | None = None) -> tuple[Store, int, int]:
    """Joins the world of a `muster://HOST:PORT/WORLD` and returns a store, the rank and the size.

    A part that is left out falls back on its variable, as in `muster.dist.init`, and the query may
    give `world_size`, `min_size` and `rank`. It is the same world as that of `muster.dist`: if the
    process is in it already, it stays there, or rejoins it after a loss.
    """
    parts = urlsplit(url)
    name = parts.path.strip("/") or None
    query = {key: int(value) for key, value in parse_qsl(parts.query) if value != "-1"}
    size, min_size, rank = (query.pop(key, None) for key in ("world_size", "min_size", "rank"))
    if query:
        raise ValueError(f"{url}: unknown parameter {next(iter(query))!r}")

    if dist.is_initialized():
        world = dist.get_world()
        if _needs_next_epoch(world, elastic=min_size is not None):
            world.rejoin()
    else:
        seconds = timeout.total_seconds() if timeout else None
        world = dist.init(
            parts.netloc, world=name, size=size, min_size=min_size, rank=rank, timeout=seconds
        )
    asked = (name, rank, None if min_size else size)
    actual = (world.name, world.rank, world.size)
    if any(wish not in (None, fact) for wish, fact in zip(asked, actual, strict=True)):
        raise ValueError(
            f"{url}: this process is rank {world.rank} of {world.size} in world {world.name!r}; "
            "call muster.dist.shutdown() to leave that"
        )
    # PyTorch uses the same keys again after destroy_process_group.
    generation = world.store.add(_generation_key(world), 1)
    return Store(world, f"torch-{generation}/"), world.rank, world.size


def _generation_key(world: dist.World) -> str:
    return f"torch-generation/{world.rank}"


def _needs_next_epoch(world: dist.World, elastic: bool) -> bool:
    try:
        used = world.store.try_get(_generation_key(world)) is not None
    except muster.Error:
        return True
    # PyTorch notices a loss long before the coordinator can be sure of it.
    return elastic and used
