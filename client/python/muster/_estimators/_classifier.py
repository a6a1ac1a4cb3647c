"""The estimator for classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from muster._data import Dataset
from muster._estimators._base import Estimator
from muster._model import Floats, Model, as_model
from muster._ranks import failing_together, gather
from muster.dist import Group


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for two classes or more. The parameters are those of `Regressor`.

    Attributes:
        classes_: The classes in sorted order; with `distributed`, those of all ranks.
        model_: The trained `Model`, with its metrics and their history.
    """

    def _train(self, sets: list[Dataset], distributed: bool | Group, **options: Any) -> Model:
        with failing_together(distributed):
            own_classes = _distinct(sets[0].label)
        classes = _all_classes(own_classes, distributed)
        with failing_together(distributed):
            # The core sees the classes' numbers, so that it needs no rule for each type of label.
            names = [_spell_class(label) for label in classes.tolist()]
            if options["init_model"] is not None:
                options["init_model"] = _with_numbers(as_model(options["init_model"]), names)
            sets = [replace(one, label=_number_labels(one.label, classes)) for one in sets]
            task = self._class_params(classes)
        model = self._train_with(task, sets, distributed, **options)
        self.classes_ = classes
        return model._with_classes(names)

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


def _distinct(labels: npt.NDArray[Any]) -> npt.NDArray[Any]:
    if labels.dtype.kind == "O" and not all(isinstance(label, str) for label in set(labels)):
        raise ValueError("Unknown label type: y has objects other than strings, or missing values")
    return np.array(sorted(set(labels)), object) if labels.dtype == object else np.unique(labels)


def _all_classes(classes: npt.NDArray[Any], distributed: bool | Group) -> npt.NDArray[Any]:
    """With those of the other ranks. All check the same classes, and so raise alike."""
    found = [some for some in gather(classes, distributed) if len(some)]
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


def _with_numbers(init_model: Model, names: list[str]) -> Model:
    """The model with its classes, which must be those, called by their numbers."""
    if init_model.classes not in ([], names):
        raise ValueError(f"init_model has the classes {init_model.classes}, not {names}")
    return init_model._with_classes([str(number) for number in range(len(names))])
