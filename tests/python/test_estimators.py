"""The estimators for scikit-learn."""

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from learning import smooth_table
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from muster import Classifier, Dataset, Ranker, Regressor, train

_, X, Y = smooth_table(0, 2000)
GRADES = np.digitize(Y, [-0.5, 0.5])


class OneQueryRanker(Ranker):
    """The checks know nothing of queries, and their labels are any numbers."""

    def fit(self, X, y, sample_weight=None):
        if y is None:
            return super().fit(X, y, group=[])
        labels = np.asarray(y)
        if labels.dtype.kind in "if":
            labels = np.where(np.isfinite(labels), np.clip(labels.round(), 0, 30), labels)
        return super().fit(X, labels, sample_weight, group=[len(labels)])


def expected_failures(estimator):
    if estimator.min_child_samples > 1:
        return {}
    reason = "As in LightGBM, bins and the least size of a leaf go by rows, whatever their weights."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


# The checks' tables are so small that by default many would get trees without a split.
@parametrize_with_checks(
    [
        kind(min_child_samples=least)
        for kind in (Classifier, Regressor, OneQueryRanker)
        for least in (20, 1)
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [Classifier(), Regressor()])
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_defaults_are_lightgbms():
    ours = Classifier(n_estimators=5).fit(X, GRADES)
    theirs = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(X, GRADES)
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert np.array_equal(ours.feature_importances_, theirs.feature_importances_)


def test_the_signatures_defaults_are_the_cores():
    spelt = Regressor().get_params() | {"objective": "regression", "importance_type": None}
    assert train(spelt, X, Y).to_string() == Regressor().fit(X, Y).model_.to_string()


@pytest.mark.parametrize("names", [["NA", " a", "a"], ["10", "2", "2.0"], [-1.0, 3.0, 70.0]])
def test_classes_are_kept_as_they_are(names):
    labels = pd.Series(np.array(names)[GRADES])
    model = Classifier(n_estimators=30).fit(X, labels, eval_set=[(X[:99], labels[:99])])
    assert model.classes_.tolist() == sorted(names)
    assert model.score(X, labels) > 0.8
    assert len(set(model.model_.classes)) == 3
    assert clone(model).fit(X, labels, init_model=model.model_).n_iter_ == 60
    with pytest.raises(ValueError, match="init_model has the classes"):
        clone(model).fit(X, GRADES, init_model=model.model_)
    with pytest.raises(ValueError, match="eval_set has the class"):
        clone(model).fit(X[GRADES > 0], labels[GRADES > 0], eval_set=[(X, labels)])


@pytest.mark.parametrize("dtype", ["category", "Int64"])
def test_labels_in_pandas_own_types_stay_whole_numbers(dtype):
    labels = pd.Series(2**60 + GRADES, dtype=dtype)
    assert Classifier(n_estimators=1).fit(X, labels).classes_.tolist() == sorted(set(labels))


@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (Regressor, np.ma.masked_equal(GRADES, 2)),
        (Classifier, np.ma.masked_equal(GRADES, 2)),
        (Classifier, [("a", "b", np.nan)[grade] for grade in GRADES]),
    ],
)
def test_a_missing_label_is_never_learnt(estimator, labels):
    with pytest.raises(ValueError, match=r"missing|NaN"):
        estimator().fit(X, labels)


def test_a_classifier_is_trains_model():
    frame = pl.DataFrame({"x": X[:, 0], "size": np.array(["S", "M", "L"])[GRADES]})
    labels = np.where(Y + X[:, 5] > 0, "yes", "no")
    model = Classifier(n_estimators=5, class_weight={"yes": 3}).fit(frame, labels)
    params = {"objective": "binary", "num_iterations": 5, "class_weight": [1, 3]}
    assert model.model_.to_string() == train(params, frame, labels).to_string()
    assert model.feature_names_in_.tolist() == ["x", "size"]


def test_other_parameters_and_aliases_take_part_in_a_search():
    grid = {"lambda_l2": [1e6, 0], "subsample": [0.9]}
    search = GridSearchCV(Regressor(num_iterations=7, random_state=2**32 - 1), grid, cv=2).fit(X, Y)
    assert search.best_params_["lambda_l2"] == 0
    assert search.best_estimator_.n_iter_ == 7
    with pytest.raises(ValueError, match="did you mean lambda_l2"):
        Regressor(lambda_l22=1).fit(X, Y)


def test_the_best_iteration_is_the_last_that_is_kept():
    regressor = Regressor(early_stopping_rounds=2).fit(X, Y, eval_set=[(X, -Y)])
    assert regressor.best_iteration_ == 1


def test_a_ranker_takes_sizes_or_ids():
    sizes, ids = [20] * 100, np.arange(2000) // 20
    ranker = Ranker(n_estimators=10, eval_at=[5])
    by_size = clone(ranker).fit(X, GRADES, group=sizes, eval_set=[(X, GRADES)], eval_group=[sizes])
    by_id = ranker.fit(X, GRADES, qid=ids, eval_set=[Dataset(X, GRADES, query=ids)])
    assert np.array_equal(by_size.predict(X), by_id.predict(X))
    assert by_size.model_.metrics == by_id.model_.metrics
    assert by_id.model_.metrics["ndcg@5"] > 0.9
    with pytest.raises(ValueError, match="`eval_group`"):
        ranker.fit(X, GRADES, qid=ids, eval_set=[(X, GRADES)])
    with pytest.raises(ValueError, match="2000 rows, but 1980 query ids"):
        ranker.fit(X, GRADES, group=sizes[1:])
