"""What the `distributed` argument stands for."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from muster import dist

P = ParamSpec("P")
T = TypeVar("T")


def group_of(distributed: bool | dist.Group) -> dist.Group | None:
    """The ranks that train together, or None for this process alone."""
    if isinstance(distributed, bool):
        return dist.get_world().everyone if distributed else None
    if not isinstance(distributed, dist.Group):
        raise TypeError(f"`distributed` is True, False or a muster.dist.Group, not {distributed!r}")
    return distributed


def gather(item: T, distributed: bool | dist.Group) -> list[T]:
    """The item of each rank that trains, in their order."""
    group = group_of(distributed)
    return [item] if group is None or group.size == 1 else dist.all_gather_object(item, group)


@contextmanager
def failing_together(distributed: bool | dist.Group) -> Iterator[None]:
    """Raises on every rank if the block does on any.

    A rank that raised alone could call again, and join the call that the others are still in. So
    all that may fail before a collective goes in such a block. Blocks do not nest.
    """
    group = group_of(distributed)
    if group is None or group.size == 1:
        yield
        return
    own, report = None, None
    try:
        yield
    except Exception as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        cause = str(error) if isinstance(error, kind) else f"{type(error).__name__}: {error}"
        own, report = error, kind(f"rank {dist.get_rank()}: {cause}")
    except BaseException:
        dist.shutdown()  # Ctrl-C must not wait for the others, who see this rank go.
        raise
    for failure in dist.all_gather_object(report, group):
        if failure is not None:
            raise failure from own


def called_together(function: Callable[P, T]) -> Callable[P, T]:
    """For a function with the keyword `distributed`: if one rank's arguments do not fit its
    signature, every rank raises."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        distributed: Any = kwargs.get("distributed", False)
        if distributed is not False:
            with failing_together(distributed):
                signature.bind(*args, **kwargs)
        return function(*args, **kwargs)

    return call
