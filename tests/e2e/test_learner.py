"""The learner through the command, against LightGBM itself."""

import json

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score


def save(path, labels, features):
    np.savetxt(path, np.column_stack([labels, features]), fmt="%.17g", delimiter=",")


def options(params):
    return [word for name, value in params.items() for word in ("-p", f"{name}={value}")]


def fit_both(muster, features, labels, params, weights=None):
    """Muster's model and LightGBM's, both as LightGBM boosters."""
    save(muster.folder / "t.csv", labels, features)
    if weights is not None:
        np.savetxt(muster.folder / "t.csv.weight", weights)
    rest = {name: value for name, value in params.items() if name != "objective"}
    command = "train", "t.csv", "--label", 0, "--objective", params["objective"], "-o", "m.txt"
    muster.run(*command, *options(rest))
    theirs = lightgbm.train(
        params | {"verbose": -1}, lightgbm.Dataset(features, labels, weight=weights)
    )
    return lightgbm.Booster(model_file=muster.folder / "m.txt"), theirs


def smooth_table(seed, rows):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 6))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.5 * x[:, 3] + 0.3 * random.normal(size=rows)
    return random, x, y


@pytest.mark.parametrize("name", ["lightgbm-binary", "horse-colic"])
def test_real_data_reaches_its_gate_and_lightgbm_predicts_the_same(cluster, shared, name):
    manifest = json.loads((shared / "data/manifest.json").read_text())
    entry = next(entry for entry in manifest if entry["name"] == name)
    train, test = (shared / "data" / entry[part] for part in ("train", "test"))
    ignore = [word for column in entry["ignore_columns"] for word in ("--ignore", column)]
    result = cluster.muster.json(
        *("train", train, "--valid", test, "--label", entry["label"], *ignore, "-o", "m.txt"),
        *("--objective", entry["objective"], "--workers", 4, *cluster.option),
    )
    assert result["workers"] == 4
    assert result["metrics"][entry["metric"]] >= entry["gate"]

    table = np.genfromtxt(test, delimiter=entry["delimiter"])
    features = np.delete(table, [entry["label"], *entry["ignore_columns"]], axis=1)
    theirs = lightgbm.Booster(model_file=cluster.muster.folder / "m.txt").predict(features)
    ours = np.loadtxt(cluster.muster.run("predict", "m.txt", test).stdout.splitlines()[1:])
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "regression"},
        {"objective": "regression", "lambda_l1": 2, "lambda_l2": 30, "min_gain_to_split": 5},
        {"objective": "regression", "max_depth": 2, "learning_rate": 0.5, "max_bin": 20},
        {"objective": "binary", "min_data_in_leaf": 300},
        {"objective": "binary", "min_sum_hessian_in_leaf": 80},
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_each_parameter_means_what_it_does_in_lightgbm(muster, params, weighted):
    random, x, y = smooth_table(0, 3000)
    x[random.random(x.shape) < 0.1] = np.nan
    labels = y > 0 if params["objective"] == "binary" else y
    weights = random.uniform(0.2, 3, len(y)) if weighted else None
    ours, theirs = fit_both(
        muster, x, labels, params | {"num_iterations": 4, "num_leaves": 8}, weights
    )
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), rtol=0, atol=1e-5)


def test_weights_decide_between_contradicting_rows(muster):
    x = np.tile(np.linspace(-1, 1, 400), 2)[:, None]
    labels = np.concatenate([x[:400, 0] > 0, x[400:, 0] < 0])
    for weights, expected in ((np.repeat([9, 1], 400), 0.9), (np.repeat([1, 9], 400), 0.1)):
        ours, _ = fit_both(muster, x, labels, {"objective": "binary"}, weights)
        assert ours.predict([[0.5], [-0.5]]) == pytest.approx([expected, 1 - expected], abs=0.01)


def test_metrics_are_those_of_the_whole_weighted_set(cluster):
    random, x, y = smooth_table(1, 2001)
    folder, weights = cluster.muster.folder, random.uniform(0, 3, len(y))
    save(folder / "v.csv", y > 0, x)
    np.savetxt(folder / "v.csv.weight", weights)
    metrics = cluster.muster.json(
        *("train", "v.csv", "--valid", "v.csv", "--label", 0, "--objective", "binary"),
        *("-o", "m.txt", "--mesh", "2x2", *cluster.option),
        *options({"num_iterations": 2, "num_leaves": 4, "metric": "auc,binary_logloss,rmse"}),
    )["metrics"]
    p = lightgbm.Booster(model_file=folder / "m.txt").predict(x)
    expected = {
        "auc": roc_auc_score(y > 0, p, sample_weight=weights),
        "binary_logloss": log_loss(y > 0, p, sample_weight=weights),
        "rmse": np.sqrt(np.average((p - (y > 0)) ** 2, weights=weights)),
    }
    assert metrics == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("rows", [3, 12000])
def test_the_model_file_is_the_same_on_every_layout(muster, rows):
    random, x, y = smooth_table(2, rows)
    x[random.random(x.shape) < 0.05] = np.nan
    save(muster.folder / "t.csv", y, x)
    params = {"num_iterations": 8, "min_data_in_leaf": 1, "min_data_in_bin": 1}
    command = "train", "t.csv", "--label", 0, "--objective", "regression", "-o", "m.txt"
    models = set()
    for mesh in ("1x1", "2x1", "3x1", "1x3", "2x2", "5x1"):
        for threads, pool in ((1, 1024), (2, 1024), (2, 0.01)):
            layout = "--mesh", mesh, "--threads", threads, "-p", f"histogram_pool_size={pool}"
            muster.run(*command, *options(params), *layout)
            models.add((muster.folder / "m.txt").read_bytes())
    assert len(models) == 1
    assert models.pop().count(b"split_feature=") == 8


def one_outlier(random, x, y):
    y[0] = 1e6
    return None, {}


def weights_over_twelve_decades(random, x, y):
    return 10 ** random.uniform(-6, 6, len(y)), {}


def huge_noise_in_a_corner(random, x, y):
    corner = x[:, 5] > 0.85
    x[corner] = 9  # One point, so that no split can fit its labels.
    y[corner] = np.resize([1e6, -1e6], corner.sum())
    y[np.flatnonzero(corner)[-1]] *= 1 - corner.sum() % 2
    return None, {}


def heavy_corner(weight):
    def skew(random, x, y):
        corner = x[:, 5] > 1.28
        x[corner] = 9
        y[corner] = random.choice([3, -3], corner.sum())
        return np.where(corner, weight, 1), {"min_data_in_leaf": 0}

    return skew


@pytest.mark.parametrize(
    "skew",
    [
        one_outlier,
        weights_over_twelve_decades,
        huge_noise_in_a_corner,
        *map(heavy_corner, (1e6, 1e12)),
    ],
)
def test_skewed_data_trains_about_as_well_as_with_lightgbm(muster, skew):
    random, x, y = smooth_table(3, 20000)
    weights, params = skew(random, x, y)
    _, test_x, test_y = smooth_table(4, 5000)
    test_x[:, 5] = np.minimum(test_x[:, 5], 0.5)
    ours, theirs = (
        np.sqrt(np.mean((model.predict(test_x) - test_y) ** 2))
        for model in fit_both(muster, x, y, {"objective": "regression"} | params, weights)
    )
    print(f"RMSE {ours:.4f} against LightGBM's {theirs:.4f}")
    assert ours < 1.1 * theirs
