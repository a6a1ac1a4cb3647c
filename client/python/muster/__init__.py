"""Ranks, groups and collectives on GPU nodes, and gradient-boosted trees trained on them."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from muster._core import Error as Error
else:
    # Each part is imported on first use: the command needs none, and only some need scikit-learn.
    _HOMES = {"Error": "_core"}

    def __getattr__(name: str) -> object:
        if name == "dist":
            return importlib.import_module("muster.dist")
        if name not in _HOMES:
            raise AttributeError(f"module 'muster' has no attribute {name!r}")
        return getattr(importlib.import_module(f"muster.{_HOMES[name]}"), name)
