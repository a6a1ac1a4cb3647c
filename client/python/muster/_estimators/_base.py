"""What the estimators share: LightGBM's parameters, and scikit-learn's checks of the input."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import numpy.typing as npt
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from muster._arguments import ColumnKeys, StrPath
from muster._columns import as_array, is_instance
from muster._data import Dataset
from muster._model import Floats, Model
from muster._ranks import called_together, failing_together
from muster._train import Callback, train
from muster.dist import Group


class Estimator(BaseEstimator):  # type: ignore[misc]
    model_: Model

    def __init__(
        self,
        *,
        objective: str | None = None,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        max_depth: int = -1,
        min_child_samples: int = 20,
        min_child_weight: float = 1e-3,
        min_split_gain: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        subsample: float = 1.0,
        subsample_freq: int | None = None,
        colsample_bytree: float = 1.0,
        max_bin: int = 255,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        early_stopping_rounds: int | None = None,
        importance_type: Literal["gain", "split"] = "split",
        device: str | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        **more: Any,
    ) -> None:
        self.objective = objective
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.min_child_samples = min_child_samples
        self.min_child_weight = min_child_weight
        self.min_split_gain = min_split_gain
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.subsample = subsample
        self.subsample_freq = subsample_freq
        self.colsample_bytree = colsample_bytree
        self.max_bin = max_bin
        self.class_weight = class_weight
        self.early_stopping_rounds = early_stopping_rounds
        self.importance_type = importance_type
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        if more:
            self._more = more

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The named parameters, and any others that were given."""
        return {**super().get_params(deep), **getattr(self, "_more", {})}

    def set_params(self, **params: Any) -> Self:
        """Sets any of LightGBM's parameters. `fit` checks them."""
        named = self._get_param_names()
        if more := {name: params.pop(name) for name in list(params) if name not in named}:
            self._more = getattr(self, "_more", {}) | more
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def feature_importances_(self) -> Floats:
        """By `importance_type`: each feature's number of splits, or their total gain."""
        check_is_fitted(self)
        return self.model_.importance(self.importance_type)

    @property
    def n_iter_(self) -> int:
        """The rounds that the model keeps: after early stopping, those up to the best."""
        check_is_fitted(self)
        return self.model_.num_rounds

    @property
    def best_iteration_(self) -> int:
        """LightGBM's name for `n_iter_`."""
        return self.n_iter_

    @called_together
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        init_score: Any = None,
        eval_set: Iterable[Any] | None = None,
        categorical_feature: ColumnKeys = None,
        init_model: Model | StrPath | None = None,
        callback: Callback | None = None,
        distributed: bool | Group = False,
    ) -> Self:
        """Trains as `muster.train` does. `eval_set` is a list of pairs (X, y) or of `Dataset`s."""
        with failing_together(distributed):
            rows = Dataset(X, y, beside(sample_weight), init_score=init_score)
            sets = self._datasets(rows, eval_set, distributed)
        self.model_ = self._train(
            sets,
            distributed,
            categorical=categorical_feature,
            init_model=init_model,
            callback=callback,
        )
        return self

    def explain(self, X: Any) -> Floats:
        """SHAP values, as `Model.explain` gives them."""
        rows = self._checked_rows(X)
        return self.model_.explain(rows, threads=self.n_jobs or 0)

    def _train(self, sets: list[Dataset], distributed: bool | Group, **options: Any) -> Model:
        """Trains on the first set, and validates on the rest. `options` are those of `train`."""
        raise NotImplementedError

    def _train_with(
        self, task: dict[str, Any], sets: list[Dataset], distributed: bool | Group, **options: Any
    ) -> Model:
        """As `_train`, given the parameters that depend on the kind of estimator."""
        with failing_together(distributed):
            params = self._core_params() | task
        return train(params, sets[0], valid=sets[1:], distributed=distributed, **options)

    def _scores(self, X: Any, raw: bool = False) -> Floats:
        rows = self._checked_rows(X)
        return self.model_.predict(rows, raw=raw, threads=self.n_jobs or 0)

    def _checked_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._checked(X, reset=False)

    def _checked(self, X: Any, *, reset: bool, may_be_empty: bool = False) -> Any:
        """Frames keep their columns' types, and arrays of numbers are not copied."""
        is_frame = hasattr(X, "columns")
        if is_instance(X, "numpy.ma", "MaskedArray"):
            X = as_array(X)
        if not is_frame:
            X = check_array(
                X,
                accept_sparse=True,
                ensure_all_finite=False,
                ensure_min_samples=0 if may_be_empty else 1,
                estimator=self,
            )
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _datasets(
        self, rows: Dataset, eval_set: Iterable[Any] | None, distributed: bool | Group
    ) -> list[Dataset]:
        """The training set and then the validation sets, checked."""
        self.__dict__.pop("model_", None)
        if rows.label is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        others = [eval_set] if isinstance(eval_set, tuple | Dataset) else eval_set or []
        sets = [rows, *(one if isinstance(one, Dataset) else Dataset(*one) for one in others)]
        return [
            replace(
                one,
                data=self._checked(one.data, reset=i == 0, may_be_empty=bool(distributed)),
                label=_checked_labels(one.label),
            )
            for i, one in enumerate(sets)
        ]

    def _core_params(self) -> dict[str, Any]:
        # The defaults are the core's too. Leaving them out lets an alias set the same parameter.
        defaults = Estimator.__init__.__kwdefaults__ or {}
        params = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name != "importance_type"
            and (name not in defaults or repr(value) != repr(defaults[name]))
        }
        if self.subsample != 1 and self.subsample_freq is None and "bagging_freq" not in params:
            params["subsample_freq"] = 1
        if not isinstance(self.random_state, numbers.Integral | None):
            params["random_state"] = check_random_state(self.random_state).randint(2**31 - 1)
        elif self.random_state is not None and self.random_state >= 2**31:
            params["random_state"] = int(self.random_state) - 2**32  # The core's seeds are signed.
        return params


def beside(values: Any) -> Any:
    """All of X is features, so here a scalar does not name one of its columns."""
    if np.isscalar(values):
        raise ValueError(f"expected a value for each row, not {values!r}")
    return values


def _checked_labels(given: Any) -> npt.NDArray[Any]:
    """One dimension, in which a masked label, or a NaN among words, is still missing."""
    labels: npt.NDArray[Any] = column_or_1d(as_array(given), warn=True)
    return labels
