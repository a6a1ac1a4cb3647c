"""Trains one peer on a CSV file, in a process of its own, and prints its seconds as JSON.

Usage: peer.py NAME CSV MODEL LEAVES ROUNDS THREADS
"""

import json
import sys
import time

LIGHTGBM_SETTINGS = {
    "LightGBM row-wise": {"force_row_wise": True},
    "LightGBM col-wise": {"force_col_wise": True},
    "LightGBM quantized row-wise": {"force_row_wise": True, "use_quantized_grad": True},
    "LightGBM quantized col-wise": {"force_col_wise": True, "use_quantized_grad": True},
}
PEERS = [*LIGHTGBM_SETTINGS, "XGBoost"]


def peak_mib() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def main(name: str, csv: str, model: str, leaves: int, rounds: int, threads: int) -> None:
    # The clock and the memory baseline start after the import, so Python itself is not charged.
    if name in LIGHTGBM_SETTINGS:
        import lightgbm

        baseline, start = peak_mib(), time.perf_counter()
        params = {"objective": "binary", "num_leaves": leaves, "num_threads": threads}
        params |= {"header": True, "verbose": -1, **LIGHTGBM_SETTINGS[name]}
        data = lightgbm.Dataset(csv, params=params).construct()
        loaded = time.perf_counter()
        booster = lightgbm.train(params, data, rounds, keep_training_booster=True)
        trained = time.perf_counter()
        booster.save_model(model)
    else:
        import numpy as np
        import pyarrow.csv
        import xgboost

        baseline, start = peak_mib(), time.perf_counter()
        pyarrow.set_cpu_count(threads)
        labels, *columns = (column.to_numpy() for column in pyarrow.csv.read_csv(csv).columns)
        matrix = xgboost.QuantileDMatrix(
            np.stack(columns, axis=1, dtype=np.float32), labels, max_bin=255, nthread=threads
        )
        loaded = time.perf_counter()
        params = {"objective": "binary:logistic", "eta": 0.1, "nthread": threads, "max_bin": 255}
        params |= {"grow_policy": "lossguide", "max_leaves": leaves, "max_depth": 0}
        ensemble = xgboost.train(params, matrix, rounds)
        trained = time.perf_counter()
        ensemble.save_model(model)
    total = time.perf_counter() - start
    print(json.dumps({"train": trained - loaded, "total": total, "mib": peak_mib() - baseline}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], *map(int, sys.argv[4:7]))
