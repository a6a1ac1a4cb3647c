"""The learner through the command, against LightGBM itself."""

import lightgbm
import numpy as np
import pytest
from learning import fit, fit_both, options, save, smooth_table

LABELS = {
    "binary": lambda y: y > 0,
    "cross_entropy": lambda y: 1 / (1 + np.exp(-y)),
    "multiclass": lambda y: np.digitize(y, [-0.5, 0.5]),
    "lambdarank": lambda y: np.digitize(y, [0, 1, 2]),
    "poisson": lambda y: np.floor(np.exp(y / 2)),
    "tweedie": lambda y: np.maximum(y, 0),
    "gamma": lambda y: np.exp(y / 2),
}


def problem(objective, rows=3000):
    """Has missing values, a mostly zero column, and in column 5 categories."""
    random, x, y = smooth_table(0, rows)
    x[:, 4] *= random.random(rows) < 0.05
    x[:, 5] = random.integers(12, size=rows)
    y += 2 * x[:, 4] + np.cos(3 * x[:, 5])
    x[:, :4][random.random((rows, 4)) < 0.1] = np.nan
    labels = np.float32(LABELS.get(objective, lambda y: y)(y))
    return random, x, labels, [30] * (rows // 30) if objective == "lambdarank" else None


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "regression"},
        {"objective": "regression", "lambda_l1": 2, "lambda_l2": 30, "min_gain_to_split": 5},
        {"objective": "regression", "max_depth": 2, "learning_rate": 0.5, "max_bin": 20},
        {"objective": "regression", "max_bin": 900, "boost_from_average": False},
        {"objective": "regression", "categorical_feature": 5},
        {"objective": "regression", "categorical_feature": 5, "max_cat_to_onehot": 20},
        {"objective": "regression", "max_delta_step": 0.9},
        {"objective": "regression", "monotone_constraints": "1,0,0,1,0,-1"},
        {"objective": "binary", "min_data_in_leaf": 300},
        {"objective": "binary", "min_sum_hessian_in_leaf": 80, "sigmoid": 2},
        {"objective": "binary", "is_unbalance": True},
        {"objective": "binary", "scale_pos_weight": 3},
        {"objective": "huber", "alpha": 0.5},
        {"objective": "poisson"},
        {"objective": "gamma"},
        {"objective": "tweedie", "tweedie_variance_power": 1.2},
        {"objective": "cross_entropy"},
        {"objective": "multiclass", "num_class": 3},
        {"objective": "lambdarank", "lambdarank_truncation_level": 10},
        {"objective": "lambdarank", "lambdarank_norm": False},
        {"objective": "regression_l1"},
        {"objective": "quantile", "alpha": 0.7},
    ],
    ids=str,
)
def test_each_parameter_means_what_it_does_in_lightgbm(muster, params):
    random, x, labels, queries = problem(params["objective"])
    params = params | {"num_iterations": 3, "num_leaves": 6}
    # Weighted quantiles are not interpolated as LightGBM's are.
    exact = params["objective"] not in ("regression_l1", "quantile")
    for weights in [None, random.uniform(0.2, 3, len(x))][: 2 if exact else 1]:
        ours, theirs = fit_both(muster, x, labels, params, weights, queries)
        np.testing.assert_allclose(ours.predict(x), theirs.predict(x), rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    ("objective", "metrics"),
    [
        ("tweedie", "l1,l2,rmse,mape,quantile,huber,poisson,tweedie"),
        ("gamma", "gamma"),
        ("binary", "auc,binary_logloss,binary_error"),
        ("cross_entropy", "cross_entropy"),
        ("multiclass", "multi_logloss,multi_error"),
        ("lambdarank", "ndcg"),
    ],
)
def test_metrics_are_lightgbms_over_all_shards(cluster, tmp_path, objective, metrics):
    random, x, labels, queries = problem(objective, 600)
    data, weights = tmp_path / "t.csv", np.float32(random.uniform(0, 3, len(x)))
    save(data, labels, x)
    np.savetxt(f"{data}.weight", weights)
    if queries:
        np.savetxt(f"{data}.query", queries, fmt="%d")
    params = {"objective": objective, "metric": metrics, "num_iterations": 2, "num_leaves": 4}
    params |= {"num_class": 3} if objective == "multiclass" else {}
    ours = cluster.muster.json(
        *("train", data, "--valid", data, "--label", 0, "-o", tmp_path / "m.txt", "--mesh", "2x2"),
        *cluster.option,
        *options(params),
    )["metrics"]

    scores = lightgbm.Booster(model_file=tmp_path / "m.txt").predict(x, raw_score=True)
    table = lightgbm.Dataset(x, labels, weight=weights, group=queries, init_score=scores)
    evaluated = lightgbm.Booster(params | {"verbose": -1}, table).eval_train()
    assert ours == pytest.approx({result[1]: result[2] for result in evaluated}, rel=1e-6)


def test_class_weights_act_as_row_weights(muster):
    _, x, labels, _ = problem("multiclass")
    params = {"objective": "multiclass", "num_iterations": 3}
    save(muster.folder / "t.csv", labels, x)
    balanced = fit(muster, params | {"class_weight": "balanced"}).predict(x)
    weights = len(x) / 3 / np.bincount(labels.astype(int))
    listed = fit(muster, params | {"class_weight": ",".join(map(str, weights))}).predict(x)
    np.savetxt(muster.folder / "t.csv.weight", weights[labels.astype(int)])
    np.testing.assert_allclose([balanced, listed], [fit(muster, params).predict(x)] * 2, atol=1e-9)


def test_weights_decide_between_contradicting_rows(muster):
    x = np.tile(np.linspace(-1, 1, 400), 2)[:, None]
    labels = np.concatenate([x[:400, 0] > 0, x[400:, 0] < 0])
    for weights, expected in ((np.repeat([9, 1], 400), 0.9), (np.repeat([1, 9], 400), 0.1)):
        ours, _ = fit_both(muster, x, labels, {"objective": "binary"}, weights)
        assert ours.predict([[0.5], [-0.5]]) == pytest.approx([expected, 1 - expected], abs=0.01)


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
