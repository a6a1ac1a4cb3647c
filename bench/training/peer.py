"""Trains one peer on a file, in a process of its own, and prints its seconds and memory as JSON.

Usage: peer.py NAME DATA MODEL PARAMS, where PARAMS is a JSON object under LightGBM's names.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pyarrow.csv
import xgboost

LIGHTGBM_SETTINGS = {
    "LightGBM row-wise": {"force_row_wise": True},
    "LightGBM col-wise": {"force_col_wise": True},
    "LightGBM quantized row-wise": {"force_row_wise": True, "use_quantized_grad": True},
    "LightGBM quantized col-wise": {"force_col_wise": True, "use_quantized_grad": True},
}
PEERS = [*LIGHTGBM_SETTINGS, "XGBoost"]
XGBOOST_OBJECTIVES = {
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "regression_l1": "reg:absoluteerror",
    "lambdarank": "rank:ndcg",
}
XGBOOST_NAMES = {
    "num_leaves": "max_leaves",
    "num_threads": "nthread",
    "num_class": "num_class",
    "bagging_fraction": "subsample",
    "feature_fraction": "colsample_bytree",
}

Params = dict[str, Any]
Trainer = Callable[[], Any]


def load_for_lightgbm(name: str, path: str, params: Params) -> Trainer:
    params = params | LIGHTGBM_SETTINGS[name] | {"header": path.endswith(".csv"), "verbose": -1}
    data = lightgbm.Dataset(path, params=params).construct()
    return lambda: lightgbm.train(params, data, keep_training_booster=True)


def load_for_xgboost(path: str, params: Params) -> Trainer:
    settings = {theirs: params[ours] for ours, theirs in XGBOOST_NAMES.items() if ours in params}
    settings |= {"objective": XGBOOST_OBJECTIVES[params["objective"]], "eta": 0.1, "max_bin": 255}
    settings |= {"grow_policy": "lossguide", "max_depth": 0}
    if path.endswith(".csv"):
        pyarrow.set_cpu_count(params["num_threads"])
        labels, *columns = (column.to_numpy() for column in pyarrow.csv.read_csv(path).columns)
        categories = params.get("categorical_feature", "").split(",")
        queries = Path(f"{path}.query")
        data: xgboost.DMatrix = xgboost.QuantileDMatrix(
            np.stack(columns, axis=1, dtype=np.float32),
            labels,
            group=np.loadtxt(queries, dtype=int) if queries.exists() else None,
            feature_types=["c" if str(i) in categories else "q" for i in range(len(columns))],
            enable_categorical=True,
            max_bin=255,
            nthread=params["num_threads"],
        )
    else:
        data = xgboost.DMatrix(f"{path}?format=libsvm", nthread=params["num_threads"])
        xgboost.train(settings, data, 1)  # Bins the matrix, which is not to count as training.
    return lambda: xgboost.train(settings, data, params["num_iterations"])


def peak_mib() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def main(name: str, path: str, model: str, params: Params) -> None:
    # The clock and the memory baseline start after the imports, so Python itself is not charged.
    baseline, start = peak_mib(), time.perf_counter()
    train = (
        load_for_xgboost(path, params)
        if name == "XGBoost"
        else load_for_lightgbm(name, path, params)
    )
    loaded = time.perf_counter()
    booster = train()
    trained = time.perf_counter()
    booster.save_model(model)
    total = time.perf_counter() - start
    print(json.dumps({"train": trained - loaded, "total": total, "mib": peak_mib() - baseline}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], json.loads(sys.argv[4]))
