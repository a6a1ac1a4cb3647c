"""Times `fit` of Muster's classifier and of LightGBM's in turn, and prints tables.

Run it with the package on the path: PYTHONPATH=build/python python bench/python/fit.py
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas
from sklearn.metrics import roc_auc_score

import muster

sys.path.append(str(Path(__file__).resolve().parents[1] / "training"))

from peer import LIGHTGBM_SETTINGS
from workloads import dense, two_classes

FEATURES = 28
TEST_ROWS = 100_000
# A setting that loses more AUC than this against LightGBM's default is not of equal accuracy.
AUC_MARGIN = 0.002


def contenders(rows: int, options: argparse.Namespace) -> dict[str, Any]:
    shared = {"num_leaves": options.leaves, "n_jobs": options.threads}
    models: dict[str, Any] = {"Muster": muster.Classifier(**shared)}
    for name, settings in LIGHTGBM_SETTINGS.items():
        models[name] = lightgbm.LGBMClassifier(verbose=-1, **shared | settings)
        if rows < 100_000:  # Threads may cost it more than they save.
            one_thread = shared | settings | {"n_jobs": 1}
            models[f"{name}, 1 thread"] = lightgbm.LGBMClassifier(verbose=-1, **one_thread)
    return models


def compare(rows: int, kind: str, options: argparse.Namespace) -> None:
    table = dense(two_classes)(np.random.default_rng(options.seed), rows + TEST_ROWS, FEATURES)
    features = table.features
    if kind == "pandas":
        features = pandas.DataFrame(features.astype(np.float64)).add_prefix("x")
    train, labels = features[:rows].copy(), table.labels[:rows]

    models = contenders(rows, options)
    seconds = defaultdict(list)
    for _ in range(options.repeats * (1 if rows >= 100_000 else 3)):
        for name, model in models.items():
            time.sleep(0.02)  # Lets the last contender's threads stop spinning.
            start = time.perf_counter()
            model.fit(train, labels)
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    scores = {
        name: roc_auc_score(table.labels[rows:], model.predict_proba(features[rows:])[:, 1])
        for name, model in models.items()
    }

    print(f"## {rows} x {FEATURES} from {kind}\n\n| | fit, s | Test AUC |\n|---|--:|--:|")
    for name in models:
        print(f"| {name} | {medians[name]:.4f} | {scores[name]:.4f} |")
    ours = medians.pop("Muster")
    equals = [name for name in medians if scores[name] >= scores["LightGBM row-wise"] - AUC_MARGIN]
    print(
        f"\n{min(medians[name] for name in equals) / ours:.2f}x the fastest LightGBM of equal"
        f" accuracy, and {min(medians.values()) / ours:.2f}x the fastest of all.\n",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 1000])
    parser.add_argument(
        "--kinds", nargs="+", choices=["numpy", "pandas"], default=["numpy", "pandas"]
    )
    parser.add_argument("--leaves", type=int, default=31, help="default: 31")
    parser.add_argument("--threads", type=int, default=2, help="default: 2")
    parser.add_argument("--repeats", type=int, default=3, help="default: 3")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**6, help="default: fresh")
    options = parser.parse_args()
    print(f"LightGBM {lightgbm.__version__}, 100 rounds, {vars(options)}\n")
    for rows in options.rows:
        for kind in options.kinds:
            compare(rows, kind, options)


if __name__ == "__main__":
    main()
