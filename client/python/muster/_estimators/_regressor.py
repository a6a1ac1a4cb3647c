"""The estimator for numbers."""

from typing import Any

from sklearn.base import RegressorMixin

from muster._data import Dataset
from muster._estimators._base import Estimator
from muster._model import Floats, Model
from muster.dist import Group


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for a numeric target.

    The parameters are those of LightGBM's estimators, with their defaults, and any other of
    Muster's can be given by keyword. Unlike in LightGBM, `subsample` alone turns bagging on.

    Attributes:
        model_: The trained `Model`, with its metrics and their history.
    """

    def _train(self, sets: list[Dataset], distributed: bool | Group, **options: Any) -> Model:
        objective = {"objective": self.objective or "regression"}
        return self._train_with(objective, sets, distributed, **options)

    def predict(self, X: Any) -> Floats:
        """The predicted value of each row."""
        return self._scores(X)
