"""Frames whose columns are labelled by numbers, or by anything else but strings."""

import pickle

import numpy as np
import pandas as pd
import pytest
from learning import smooth_table

from muster import Classifier, train

REGRESSION = {"objective": "regression", "num_iterations": 8}
_, X, Y = smooth_table(5, 500)


def test_a_number_that_is_one_columns_label_and_anothers_position_is_refused():
    frame = pd.DataFrame(np.arange(80.0).reshape(20, 4))
    assert train(REGRESSION, frame, 2, ignore=0).feature_names == ["Column_1", "Column_3"]
    for roles in {"label": 2}, {"label": frame[0], "ignore": iter([2])}:
        with pytest.raises(ValueError, match="the column labelled 2 is at position 1"):
            train(REGRESSION, frame.drop(columns=0), **roles)


def test_reordered_columns_that_strings_do_not_name_are_matched_or_refused():
    frame = pd.DataFrame(X)
    reordered = frame.iloc[:, ::-1]
    for call in (
        lambda: train(REGRESSION, frame, Y).predict(reordered),
        lambda: train(REGRESSION, frame, Y, valid=(reordered, Y)),
        lambda: train(REGRESSION, reordered, Y),
    ):
        with pytest.raises(ValueError, match="labelled by numbers go by position"):
            call()
    frame.columns = pd.MultiIndex.from_product([["x"], frame.columns])
    model = train(REGRESSION, frame, Y)
    assert np.array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(X))


@pytest.mark.parametrize(("own", "other"), [([0, 1, 2], [1, 2, 3]), ([1, 2, 5], [0, 1, 2])])
def test_columns_with_other_numbers_are_refused(own, other):
    trained, later = pd.DataFrame(X)[own], pd.DataFrame(X)[other]
    model = train(REGRESSION, trained, Y)
    for call in (
        lambda: model.predict(later),
        lambda: model.explain(later.to_dict("list")),
        lambda: pickle.loads(pickle.dumps(model)).predict(later),
        lambda: train(REGRESSION, trained, Y, valid=(later, Y)),
        lambda: train(REGRESSION, later, Y, init_model=model),
        lambda: Classifier(n_estimators=1).fit(trained, Y > 0).predict(later),
    ):
        with pytest.raises(ValueError, match="has a column [03], which .* has not"):
            call()
    assert np.array_equal(model.predict(trained), model.predict(X[:, own]))
    of_array = train(REGRESSION, X[:, own], Y)
    assert np.array_equal(of_array.predict(later), model.predict(later.to_numpy()))


def test_a_later_frame_may_lack_the_label_and_the_ignored_columns():
    frame = pd.DataFrame(np.column_stack([Y, X]), columns=[0, 1, 2, 3, 4, 5, np.nan])
    model = train(REGRESSION, frame, 0, ignore=2, valid=(frame.drop(columns=0), Y))
    assert np.array_equal(model.predict(frame.drop(columns=0)), model.predict(X))
    assert np.array_equal(model.predict(frame.drop(columns=[0, 2])), model.predict(X))
    with pytest.raises(ValueError, match="has no column 2"):
        model.predict(frame.drop(columns=2))
