"""Estimators for scikit-learn, with the parameters of LightGBM's."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import numpy.typing as npt
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from muster._columns import as_array, is_instance
from muster._data import ColumnKeys, Dataset, StrPath
from muster._model import Floats, Model, as_model
from muster._ranks import failing_together, group_of
from muster._train import Callback, train
from muster.dist import Group, all_gather_object


class _Estimator(BaseEstimator):  # type: ignore[misc]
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

    def explain(self, X: Any) -> Floats:
        """SHAP values, as `Model.explain` gives them."""
        rows = self._checked_rows(X)
        return self.model_.explain(rows, threads=self.n_jobs or 0)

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
        defaults = _Estimator.__init__.__kwdefaults__ or {}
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


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for a numeric target.

    The parameters are those of LightGBM's estimators, with their defaults, and any other of
    Muster's can be given by keyword. Unlike in LightGBM, `subsample` alone turns bagging on.

    Attributes:
        model_: The trained `Model`, with its metrics and their history.
    """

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
            rows = Dataset(X, y, _beside(sample_weight), init_score=init_score)
            sets = self._datasets(rows, eval_set, distributed)
            params = self._core_params() | {"objective": self.objective or "regression"}
        self.model_ = train(
            params,
            sets[0],
            valid=sets[1:],
            categorical=categorical_feature,
            init_model=init_model,
            callback=callback,
            distributed=distributed,
        )
        return self

    def predict(self, X: Any) -> Floats:
        """The predicted value of each row."""
        return self._scores(X)


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for two classes or more. The parameters are those of `Regressor`.

    Attributes:
        classes_: The classes in sorted order; with `distributed`, those of all ranks.
        model_: The trained `Model`, with its metrics and their history.
    """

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
            rows = Dataset(X, y, _beside(sample_weight), init_score=init_score)
            sets = self._datasets(rows, eval_set, distributed)
            own_classes = _distinct(sets[0].label)
        classes = _all_classes(own_classes, distributed)
        with failing_together(distributed):
            # The core sees the classes' numbers, so that it needs no rule for each type of label.
            names = [_spell_class(label) for label in classes.tolist()]
            numbers = [str(number) for number in range(len(classes))]
            if init_model is not None:
                init_model = as_model(init_model)
                if init_model.classes not in ([], names):
                    raise ValueError(
                        f"init_model has the classes {init_model.classes}, not {names}"
                    )
                init_model = _with_classes(init_model, numbers)
            sets = [replace(one, label=_number_labels(one.label, classes)) for one in sets]
            params = self._core_params() | self._class_params(classes)
        model = train(
            params,
            sets[0],
            valid=sets[1:],
            categorical=categorical_feature,
            init_model=init_model,
            callback=callback,
            distributed=distributed,
        )
        self.classes_ = classes
        self.model_ = _with_classes(model, names)
        return self

    def predict(self, X: Any) -> npt.NDArray[Any]:
        """The likeliest class of each row."""
        scores = self.decision_function(X)
        best = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_.take(best)

    def predict_proba(self, X: Any) -> Floats:
        """For each row, the probability of each of `classes_`."""
        scores = self._scores(X)
        return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores

    def decision_function(self, X: Any) -> Floats:
        """The raw scores: with two classes that of the second, and else one for each."""
        scores = self._scores(X, raw=True)
        return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores

    def _class_params(self, classes: npt.NDArray[Any]) -> dict[str, Any]:
        if self.objective not in (None, "binary", "multiclass"):
            raise ValueError(
                f"a classifier's objective is binary or multiclass: {self.objective!r}"
            )
        params: dict[str, Any] = {
            "objective": self.objective or ("binary" if len(classes) == 2 else "multiclass")
        }
        if isinstance(self.class_weight, Mapping):
            known = classes.tolist()
            if set(self.class_weight) - set(known) and set(known) - set(self.class_weight):
                raise ValueError(f"class_weight is for other classes than {known}")
            params["class_weight"] = [self.class_weight.get(label, 1) for label in known]
        return params


class Ranker(_Estimator):
    """Gradient-boosted trees that order the rows of a query, by LambdaRank.

    The parameters are those of `Regressor`.

    Attributes:
        model_: The trained `Model`, with its metrics and their history.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        qid: Any = None,
        init_score: Any = None,
        eval_set: Iterable[Any] | None = None,
        eval_group: Iterable[Any] | None = None,
        categorical_feature: ColumnKeys = None,
        init_model: Model | StrPath | None = None,
        callback: Callback | None = None,
        distributed: bool | Group = False,
    ) -> Self:
        """Trains as `muster.train` does, on relevances that are whole numbers from 0 to 30.

        Args:
            group: The number of rows in each query.
            qid: Instead of that, an id for each row that the consecutive rows of a query share.
            eval_set: `Dataset`s that have their `query`, or pairs (X, y).
            eval_group: For each of those pairs, its `group`.
        """
        with failing_together(distributed):
            if (group is None) == (qid is None):
                raise ValueError("a ranker needs the queries, as either `group` or `qid`")
            query = _beside(qid) if group is None else _query_ids(group, distributed)
            rows = Dataset(X, y, _beside(sample_weight), query, init_score)
            sets = self._datasets(rows, eval_set, distributed)
            if eval_group is not None:
                sets[1:] = (
                    replace(one, query=_query_ids(sizes, distributed))
                    for one, sizes in zip(sets[1:], eval_group, strict=True)
                )
            if any(one.query is None for one in sets[1:]):
                raise ValueError("each pair in `eval_set` needs its queries' sizes in `eval_group`")
            params = self._core_params() | {"objective": self.objective or "lambdarank"}
        self.model_ = train(
            params,
            sets[0],
            valid=sets[1:],
            categorical=categorical_feature,
            init_model=init_model,
            callback=callback,
            distributed=distributed,
        )
        return self

    def predict(self, X: Any) -> Floats:
        """A score for each row. Within a query, the highest belongs first."""
        return self._scores(X)


def _beside(values: Any) -> Any:
    """All of X is features, so here a scalar does not name one of its columns."""
    if np.isscalar(values):
        raise ValueError(f"expected a value for each row, not {values!r}")
    return values


def _checked_labels(given: Any) -> npt.NDArray[Any]:
    """One dimension, in which a masked label, or a NaN among words, is still missing."""
    labels: npt.NDArray[Any] = column_or_1d(as_array(given), warn=True)
    return labels


def _distinct(labels: npt.NDArray[Any]) -> npt.NDArray[Any]:
    if labels.dtype.kind == "O" and not all(isinstance(label, str) for label in set(labels)):
        raise ValueError("Unknown label type: y has objects other than strings, or missing values")
    return np.array(sorted(set(labels)), object) if labels.dtype == object else np.unique(labels)


def _all_classes(classes: npt.NDArray[Any], distributed: bool | Group) -> npt.NDArray[Any]:
    """With those of the other ranks. All check the same classes, and so raise alike."""
    if group := group_of(distributed):
        found = [some for some in all_gather_object(classes, group) if len(some)]
        classes = np.unique(np.concatenate(found or [classes]))
    if classes.dtype.kind == "f":
        assert_all_finite(classes, input_name="y")
    # Repeated, or scikit-learn would warn that most labels are unique.
    check_classification_targets(np.tile(classes, 3))
    if len(classes) < 2:
        raise ValueError(f"a classifier needs two classes or more, but y has {len(classes)} class")
    return classes


def _number_labels(labels: npt.NDArray[Any], classes: npt.NDArray[Any]) -> npt.NDArray[np.intp]:
    numbers = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    if len(unknown := labels[classes[numbers] != labels]):
        raise ValueError(f"eval_set has the class {unknown[0]!r}, which y has not")
    return numbers


def _spell_class(label: object) -> str:
    return str(int(label) if isinstance(label, float) else label)


def _with_classes(model: Model, names: list[str]) -> Model:
    renamed = Model(model._native.with_classes(names))
    renamed.metrics, renamed.history, renamed.notes = model.metrics, model.history, model.notes
    return renamed


def _query_ids(sizes: Any, distributed: bool | Group) -> npt.NDArray[np.intp]:
    """Ids that differ between the ranks too."""
    counts = np.asarray(sizes)
    if counts.ndim != 1 or np.any(counts < 0) or np.any(counts % 1 != 0):
        raise ValueError("`group` is a list of the queries' numbers of rows")
    group = group_of(distributed)
    rank, size = (group.rank, group.size) if group else (0, 1)
    return np.repeat(np.arange(len(counts)) * size + rank, counts.astype(np.intp))
