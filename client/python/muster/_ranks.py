"""What the `distributed` argument stands for."""

from collections.abc import Iterator
from contextlib import contextmanager

from muster import dist


def group_of(distributed: bool | dist.Group) -> dist.Group | None:
    """The ranks that train together, or None for this process alone."""
    if isinstance(distributed, bool):
        return dist.get_world().everyone if distributed else None
    if not isinstance(distributed, dist.Group):
        raise TypeError(f"`distributed` is True, False or a muster.dist.Group, not {distributed!r}")
    return distributed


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
