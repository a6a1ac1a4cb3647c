"""Models that pass between Muster and LightGBM, and what is predicted from them."""

import csv
import io

import lightgbm
import numpy as np
import pandas as pd
import pytest

ROWS = 700


@pytest.fixture
def frame():
    """Numbers with zeros and gaps, and a column of category codes."""
    random = np.random.default_rng(0)
    values = random.normal(size=(ROWS, 4)).round(2)
    values[random.random(values.shape) < 0.15] = 0
    values[:, 1:][random.random((ROWS, 3)) < 0.1] = np.nan
    return pd.DataFrame(values, columns=list("abcd")).assign(code=random.integers(0, 40, ROWS))


def signal(frame):
    """A label between 0 and 1 that depends on every column."""
    numbers = frame.fillna(1)
    score = numbers.a + numbers.b * numbers.c + (numbers.d == 0) + 2 * (numbers.code % 3) - 2
    return (1 / (1 + np.exp(-score))).to_numpy()


def train_lightgbm(muster, rows, labels, categorical="auto", **params):
    """Saves the model as `m.txt`."""
    data = lightgbm.Dataset(
        rows, labels, group=[10] * (ROWS // 10), categorical_feature=categorical
    )
    small = {"num_threads": 1, "verbose": -1, "min_data_in_leaf": 5, "min_data_per_group": 5}
    booster = lightgbm.train(small | params, data, num_boost_round=6)
    booster.save_model(muster.folder / "m.txt")
    return booster


def predict(muster, *options):
    """The header and the numbers that `m.txt` gives for `t.csv`."""
    header, *lines = csv.reader(
        io.StringIO(muster.run("predict", "m.txt", "t.csv", *options).stdout)
    )
    return header, np.array(lines, dtype=float)


def assert_same_results(muster, booster, rows):
    for options, arguments in [
        ((), {}),
        (("--raw",), {"raw_score": True}),
        (("--contributions",), {"pred_contrib": True}),
    ]:
        expected = booster.predict(rows, num_threads=1, **arguments).reshape(len(rows), -1)
        np.testing.assert_allclose(predict(muster, *options)[1], expected, rtol=0, atol=1e-12)


def squared_error(scores, data):
    return scores - data.get_label(), np.ones(len(scores))


# Each case is the number of classes or grades in the label, if any, and LightGBM's parameters.
CASES = {
    **{name: (None, {"objective": name}) for name in ["l2", "l1", "huber", "fair", "quantile"]},
    **{name: (None, {"objective": name}) for name in ["mape", "poisson", "gamma", "tweedie"]},
    **{name: (None, {"objective": name}) for name in ["xentropy", "xentlambda"]},
    "sqrt": (None, {"reg_sqrt": True}),
    "custom": (None, {"objective": squared_error}),
    "binary": (2, {"objective": "binary", "sigmoid": 0.7}),
    "multiclass": (3, {"objective": "multiclass", "num_class": 3}),
    "one_vs_all": (3, {"objective": "multiclassova", "num_class": 3, "sigmoid": 2}),
    "lambdarank": (4, {"objective": "lambdarank"}),
    "xendcg": (4, {"objective": "rank_xendcg"}),
    "zero_as_missing": (None, {"zero_as_missing": True}),
    "no_missing": (None, {"use_missing": False}),
    "forest": (3, {"objective": "softmax", "num_class": 3, "boosting": "rf", "sub_feature": 0.6}),
    "dart": (None, {"boosting": "dart", "skip_drop": 0, "drop_rate": 0.5}),
    "no_splits": (None, {"min_gain_to_split": 1e9}),
}


@pytest.mark.parametrize("case", CASES)
def test_predicts_as_lightgbm_from_its_models(muster, frame, case):
    classes, params = CASES[case]
    labels = np.floor(signal(frame) * classes) if classes else signal(frame)
    booster = train_lightgbm(muster, frame, labels, ["code"], **params)
    frame.loc[:4, "code"] = [-1, 41, 1000, 32, 31]
    frame.loc[:9, "a"] = np.nan
    frame[frame.columns[::-1]].assign(y=labels).to_csv(muster.folder / "t.csv", index=False)
    assert_same_results(muster, booster, frame)


def test_generic_feature_names_go_by_position(muster, frame):
    booster = train_lightgbm(muster, frame.to_numpy(), signal(frame))
    labelled = pd.concat([pd.Series(signal(frame), name="y"), frame], axis=1)
    for table, header in [(frame, True), (frame, False), (labelled, False)]:
        table.to_csv(muster.folder / "t.csv", index=False, header=header)
        assert predict(muster)[1][:, 0].tolist() == booster.predict(frame.to_numpy()).tolist()


def test_linear_trees_are_refused_by_name(muster, frame):
    train_lightgbm(muster, frame, signal(frame), linear_tree=True)
    error = muster.run("predict", "m.txt", "t.csv", status=1).stderr
    assert "m.txt: tree 0: Muster does not support linear trees" in error


def train_muster(muster, frame, labels, objective, *options):
    """Trains `m.txt` on `t.csv`, and returns it as LightGBM loads it."""
    frame.assign(y=labels).to_csv(muster.folder / "t.csv", index=False)
    task = "--label", "y", "--objective", objective, "-p", "num_iterations=6"
    muster.run("train", "t.csv", *task, "-o", "m.txt", *options)
    return lightgbm.Booster(model_file=muster.folder / "m.txt")


def test_importances_are_those_of_lightgbm_under_the_true_names(muster, frame):
    labels = signal(frame)
    frame = frame.rename(columns={"a": "speed, [m/s]", "b": "\x1b[2Jgröße"}).assign(flat=1)
    booster = train_muster(muster, frame, labels, "regression")
    splits, gains = booster.feature_importance("split"), booster.feature_importance("gain")
    assert muster.json("importance", "m.txt") == [
        {"feature": frame.columns[i], "splits": splits[i], "gain": pytest.approx(gains[i])}
        for i in np.argsort(-gains)
    ]
    assert "  \\x1b[2Jgröße\n" in muster.run("importance", "m.txt").stdout

    def section(text):
        return text.partition("\nfeature_importances:\n")[2].partition("\n\n")[0]

    ours = section((muster.folder / "m.txt").read_text())
    assert ours == section(booster.model_to_string()) != ""


def test_names_stay_text_in_the_header(muster, frame):
    labels = signal(frame)
    frame.columns = ["=1+1", 'say "a", b', "-1", "@x\ny", "-2+3"]
    assert_same_results(muster, train_muster(muster, frame, labels, "regression"), frame)
    header = predict(muster, "--contributions")[0]
    assert header == ["'=1+1", 'say "a", b', "-1", "'@x\\x0ay", "'-2+3", "expected_score"]


@pytest.fixture
def words(frame):
    """The frame with columns of text, booleans and large ids."""
    towns = np.array(["Zürich", "New York, NY", "=x", 'a "b"', "Oslo"])
    return frame.assign(
        town=pd.Series(towns[frame.code % 5]).mask(frame.c.isna()),
        flag=frame.a > 0.5,
        code=100_000_000 + 7 * frame.code,
    )


def test_reads_the_categories_of_a_model_trained_on_a_data_frame(muster, frame, words):
    rows = words.astype(dict.fromkeys(["code", "town", "flag"], "category"))
    rows["town"] = rows.town.cat.reorder_categories(rows.town.cat.categories[::-1])
    rows["a"] = pd.cut(frame.a, [-9, -1, 1, 9], labels=["low", "middle", "high"])  # Ordered.
    booster = train_lightgbm(muster, rows, signal(frame) + (words.town == "Oslo") + words.flag)
    rows["town"] = rows.town.cat.rename_categories({"=x": "unseen"})
    rows.to_csv(muster.folder / "t.csv", index=False)
    assert_same_results(muster, booster, rows)


def test_refuses_to_guess_which_column_has_ordered_categories(muster, frame):
    size = pd.cut(frame.a, [-9, 0, 9], labels=["small", "large"])
    train_lightgbm(muster, frame.assign(size=size, odd=frame.code % 2), signal(frame))
    error = muster.run("predict", "m.txt", "t.csv", status=1).stderr
    assert "does not show which feature each list is for" in error


def test_lightgbm_predicts_from_a_data_frame_with_the_model_of_muster(muster, frame, words):
    classes = np.array(["=low", "mid, or so", "top"])[(signal(frame) * 3).astype(int)]
    options = "--categorical", "code", "-p", "min_data_per_group=5"
    booster = train_muster(muster, words.drop(columns="flag"), classes, "multiclass", *options)
    rows = pd.read_csv(muster.folder / "t.csv").drop(columns="y")
    assert booster.feature_importance()[[4, 5]].all()
    assert_same_results(muster, booster, rows.astype({"code": "category", "town": "category"}))
    assert predict(muster)[0] == ["'=low", "mid, or so", "top"]
    assert predict(muster, "--contributions")[0][6:8] == ["'=low:expected_score", "mid, or so:a"]


def test_categories_that_kept_their_padding_in_a_data_frame_are_found(muster):
    frame = pd.DataFrame({"job": pd.Categorical([" clerk", " cook", " pilot"] * 100)})
    params = {"objective": "binary", "verbose": -1}
    booster = lightgbm.train(params, lightgbm.Dataset(frame, [1, 0, 0] * 100), 10)
    booster.save_model(muster.folder / "padded.txt")
    frame.to_csv(muster.folder / "padded.csv", index=False)
    lines = muster.run("predict", "padded.txt", "padded.csv").stdout.splitlines()
    np.testing.assert_allclose(np.loadtxt(lines[1:]), booster.predict(frame), atol=1e-12)
