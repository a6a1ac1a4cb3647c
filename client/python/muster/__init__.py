"""Ranks, groups and collectives on GPU nodes, and gradient-boosted trees trained on them."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from muster import dist as dist
    from muster._client import Client as Client
    from muster._client import Job as Job
    from muster._client import JobStatus as JobStatus
    from muster._core import Error as Error
    from muster._data import Dataset as Dataset
    from muster._estimators import Classifier as Classifier
    from muster._estimators import Ranker as Ranker
    from muster._estimators import Regressor as Regressor
    from muster._model import Model as Model
    from muster._train import train as train

    __version__: str
else:
    # Each part is imported on first use: the command needs none, and only some need scikit-learn.
    _HOMES = {
        "Client": "_client",
        "Job": "_client",
        "JobStatus": "_client",
        "Error": "_core",
        "__version__": "_core",
        "Dataset": "_data",
        "Classifier": "_estimators",
        "Ranker": "_estimators",
        "Regressor": "_estimators",
        "Model": "_model",
        "train": "_train",
    }

    def __dir__() -> list[str]:
        return [*_HOMES, "dist"]

    def __getattr__(name: str) -> object:
        if name == "dist":
            return importlib.import_module("muster.dist")
        if name not in _HOMES:
            raise AttributeError(f"module 'muster' has no attribute {name!r}")
        return getattr(importlib.import_module(f"muster.{_HOMES[name]}"), name)
