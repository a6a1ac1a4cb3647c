"""Trained models."""

import errno
import os
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from muster import _core
from muster._arguments import StrPath, as_paths
from muster._column_labels import Numbering
from muster._data import as_table

Floats = npt.NDArray[np.float64]


class Model:
    """Gradient-boosted trees, as `train` returns them or `Model.load` reads them.

    A model can be pickled, and used from several threads at once.

    Attributes:
        metrics: The final value of each metric: "auc" for the first validation set, "valid_2.auc"
            for the second, "training.auc" for the training rows.
        history: For each metric, its value by round, counted from 1.
        notes: What training inferred about the columns, in words.

    These three describe a run of `train`. A model file does not keep them, and a pickle does.
    """

    _numbering: Numbering | None = None

    def __init__(self, native: _core.Model) -> None:
        self._native = native
        self.metrics: dict[str, float] = {}
        self.history: dict[str, dict[int, float]] = {}
        self.notes: list[str] = []

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        """Reads a model that Muster or LightGBM saved. Raises FileNotFoundError if it is absent."""
        try:
            return cls(_core.Model.load(path))
        except _core.Error as error:
            if error.code != "NOT_FOUND":
                raise
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))

    @classmethod
    def from_string(cls, text: str) -> "Model":
        """The inverse of `to_string`."""
        return cls(_core.Model.parse(text.encode(errors="surrogateescape")))

    def save(self, path: StrPath) -> None:
        """Writes the model in LightGBM's format. The file appears whole or not at all."""
        self._native.save(path)

    def to_string(self) -> str:
        """The text that `save` writes."""
        return self._native.format().decode(errors="surrogateescape")

    def predict(self, data: Any, *, raw: bool = False, threads: int = 0) -> Floats:
        """The predicted values; for a binary model, the probabilities of the last class.

        Args:
            data: Any table that `train` takes, or files. If both it and the training data have
                names, columns are matched by name and others are skipped; otherwise by position.
            raw: Gives the sums of the leaves, before any link function.
            threads: 0 for all the cores.

        Returns:
            A value for each row; for a multiclass model, a row with one for each of `classes`.
        """
        output = _core.Output.RAW_SCORES if raw else _core.Output.PREDICTIONS
        results = self._score(data, output, threads)
        return results[:, 0] if self._native.num_outputs == 1 else results

    def explain(self, data: Any, *, threads: int = 0) -> Floats:
        """SHAP values: what each feature adds to each row's raw score.

        Returns:
            An array of shape (rows, features + 1), or (rows, classes, features + 1) for a
            multiclass model. The last value is the expected score, so each run of values adds up to
            a raw score.
        """
        results = self._score(data, _core.Output.CONTRIBUTIONS, threads)
        outputs = self._native.num_outputs
        if outputs == 1:
            return results
        return results.reshape(len(results), outputs, results.shape[1] // outputs)

    def importance(self, kind: Literal["gain", "split"] = "gain") -> Floats:
        """For each of `feature_names`, the total gain or the number of its splits."""
        if kind not in ("gain", "split"):
            raise ValueError(f"importance is by 'gain' or by 'split', not by {kind!r}")
        return np.array(self._native.gains() if kind == "gain" else self._native.splits())

    @property
    def feature_names(self) -> list[str]:
        """The features' names; "Column_0" and so on if the training data had none."""
        return self._native.feature_names

    @property
    def classes(self) -> list[str]:
        """The classes' names, in the order of the outputs. Empty if the model has none."""
        return self._native.class_names

    @property
    def objective(self) -> str:
        """LightGBM's name for the objective."""
        return self._native.objective.partition(" ")[0]

    @property
    def num_rounds(self) -> int:
        """The rounds of boosting that the model keeps. Each has a tree for each output."""
        return self._native.num_trees // self._native.num_outputs

    def _score(self, data: Any, output: _core.Output, threads: int) -> Floats:
        if type(data) is np.ndarray and data.flags.aligned:
            results = self._native.predict_few(data, output)
            if results is not None:
                return results
        if paths := as_paths(data):
            return self._native.predict(paths, output, threads)
        table = as_table(data)
        if self._numbering:
            self._numbering.check(data, "the data")
        return self._native.predict(table, output, threads)

    def _with_classes(self, names: list[str]) -> "Model":
        renamed = Model.__new__(Model)
        vars(renamed).update(vars(self), _native=self._native.with_classes(names))
        return renamed

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_native": self._native.format()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_core.Model.parse(state["_native"]))

    def __repr__(self) -> str:
        features = len(self.feature_names)
        return f"<muster.Model: {self.objective}, {self.num_rounds} rounds, {features} features>"


def as_model(model: Model | StrPath) -> Model:
    """The model, or the one in that file."""
    return model if isinstance(model, Model) else Model.load(model)
