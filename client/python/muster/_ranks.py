"""What the `distributed` argument stands for."""

from muster import dist


def group_of(distributed: bool | dist.Group) -> dist.Group | None:
    """The ranks that train together, or None for this process alone."""
    if isinstance(distributed, bool):
        return dist.get_world().everyone if distributed else None
    if not isinstance(distributed, dist.Group):
        raise TypeError(f"`distributed` is True, False or a muster.dist.Group, not {distributed!r}")
    return distributed
