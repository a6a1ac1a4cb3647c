"""Training the same small problem with Muster and with LightGBM."""

import lightgbm
import numpy as np


def save(path, labels, features):
    np.savetxt(path, np.column_stack([labels, features]), fmt="%.17g", delimiter=",")


def options(params):
    return [word for name, value in params.items() for word in ("-p", f"{name}={value}")]


def fit(muster, params, *arguments):
    """Trains on t.csv, and returns the model as LightGBM loads it."""
    muster.run("train", "t.csv", "--label", 0, "-o", "m.txt", *options(params), *arguments)
    return lightgbm.Booster(model_file=muster.folder / "m.txt")


def fit_both(muster, features, labels, params, weights=None, queries=None):
    save(muster.folder / "t.csv", labels, features)
    if weights is not None:
        np.savetxt(muster.folder / "t.csv.weight", weights)
    if queries is not None:
        np.savetxt(muster.folder / "t.csv.query", queries, fmt="%d")
    table = lightgbm.Dataset(features, labels, weight=weights, group=queries, params=params)
    return fit(muster, params), lightgbm.train(params | {"verbose": -1}, table)


def smooth_table(seed, rows):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 6))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.5 * x[:, 3] + 0.3 * random.normal(size=rows)
    return random, x, y
