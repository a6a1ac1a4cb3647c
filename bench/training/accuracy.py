"""Compares each objective's test loss with LightGBM's, averaged over seeds. Exits 1 on a miss.

On skewed data LightGBM's own loss jumps with max_bin, so there its worst over 250 to 255 is taken.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from sklearn import metrics

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from processes import MUSTER, run
from programs import assignments
from workloads import QUERY_ROWS, Array, Random, grades, heavy_tailed, ndcg, signal_of, two_classes

ROWS = 10_000
MARGIN = 0.01


@dataclass(frozen=True)
class Case:
    params: dict[str, Any]
    labels: Callable[[Random, Array], Array]
    loss: Callable[[Array, Array], float]
    skewed: bool = False
    weight_decades: float = 0
    outliers: int = 0


def noisy(random: Random, signal: Array) -> Array:
    return signal + random.standard_normal(len(signal))


def counts(random: Random, signal: Array) -> Array:
    return np.asarray(random.poisson(np.exp(signal / 3)))


def amounts(random: Random, signal: Array) -> Array:
    return np.asarray(random.gamma(2, np.exp(signal / 3)))


def claims(random: Random, signal: Array) -> Array:
    return np.asarray(random.gamma(counts(random, signal - 2), 1))


def shares(random: Random, signal: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-noisy(random, signal))))


def huber(labels: Array, values: Array) -> float:
    errors = np.abs(labels - values)
    return float(np.where(errors < 0.9, errors**2 / 2, 0.9 * (errors - 0.45)).mean())


def cross_entropy(labels: Array, p: Array) -> float:
    return float(-np.mean(labels * np.log(p) + (1 - labels) * np.log1p(-p)))


def case(objective: str, *rest: Any, **params: Any) -> Case:
    return Case({"objective": objective, **params}, *rest)


rmse = metrics.root_mean_squared_error
CASES = {
    "regression": case("regression", noisy, rmse),
    "l1": case("regression_l1", heavy_tailed, metrics.mean_absolute_error),
    "quantile": case("quantile", noisy, lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.9)),
    "huber": case("huber", heavy_tailed, huber),
    "poisson": case("poisson", counts, metrics.mean_poisson_deviance),
    "gamma": case("gamma", amounts, metrics.mean_gamma_deviance),
    "tweedie": case("tweedie", claims, lambda y, p: metrics.mean_tweedie_deviance(y, p, power=1.5)),
    "binary": case("binary", two_classes, metrics.log_loss),
    "cross-entropy": case("cross_entropy", shares, cross_entropy),
    "multiclass": case("multiclass", grades, metrics.log_loss, num_class=5),
    "lambdarank": case("lambdarank", grades, lambda y, p: -np.log(ndcg(y, p))),
    "sampled": case("regression", noisy, rmse, subsample=0.6, bagging_freq=1, sub_feature=0.7),
    "weighted l1": Case({"objective": "l1"}, heavy_tailed, metrics.mean_absolute_error, False, 1),
    "outliers": Case({"objective": "regression"}, noisy, rmse, skewed=True, outliers=3),
    "wide weights": Case({"objective": "regression"}, noisy, rmse, skewed=True, weight_decades=12),
    "rare positives": Case(
        {"objective": "binary", "lambda_l2": 1},
        lambda random, signal: two_classes(random, signal - 8),
        metrics.log_loss,
        skewed=True,
    ),
}


def losses(case: Case, seed: int, muster: Path, folder: Path) -> tuple[float, float]:
    """Muster's and LightGBM's."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((3 * ROWS, 10)).round(5)
    y = case.labels(random, signal_of(random, x)).astype(np.float32)
    y[: case.outliers] = 1e6
    weights = 10 ** (case.weight_decades * (random.random(ROWS) - 0.5))
    groups = (
        [QUERY_ROWS] * (ROWS // QUERY_ROWS) if case.params["objective"] == "lambdarank" else None
    )

    data, model = folder / "train.csv", folder / "model.txt"
    np.savetxt(data, np.column_stack([y, x])[:ROWS], fmt="%.9g", delimiter=",")
    if case.weight_decades:
        np.savetxt(f"{data}.weight", weights)
    if groups:
        np.savetxt(f"{data}.query", groups, fmt="%d")
    run(muster, "train", data, "--label=0", "-o", model, *assignments(case.params, "--param="))

    boosters = [lightgbm.Booster(model_file=model)]
    for max_bin in range(250 if case.skewed else 255, 256):
        table = lightgbm.Dataset(
            x[:ROWS], y[:ROWS], weight=weights if case.weight_decades else None, group=groups
        )
        settings = {"max_bin": max_bin, "verbose": -1, "force_row_wise": True}
        boosters.append(lightgbm.train(case.params | settings, table))
    ours, *theirs = (case.loss(y[ROWS:], np.asarray(b.predict(x[ROWS:]))) for b in boosters)
    return ours, max(theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--muster", type=Path, default=MUSTER)
    options = parser.parse_args()
    print("| Case | Muster | LightGBM | Difference |\n|---|--:|--:|--:|")
    worst = 0.0
    for name in options.cases:
        results = []
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                results.append(losses(CASES[name], seed, options.muster, Path(folder)))
        ours, theirs = np.mean(results, axis=0)
        worst = max(worst, ours / theirs - 1)
        print(f"| {name} | {ours:.5g} | {theirs:.5g} | {ours / theirs - 1:+.2%} |", flush=True)
    return 0 if worst <= MARGIN else 1


if __name__ == "__main__":
    sys.exit(main())
