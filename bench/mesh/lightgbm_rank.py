"""One of LightGBM's two data-parallel workers, which keeps its half of the table between runs.

Usage: lightgbm_rank.py TABLE.npz. Each line of input is a run's parameters as JSON, and each line
of output its seconds and bytes. Neither counts binning or connecting.
"""

import json
import os
import sys
import time

import lightgbm
import numpy as np
from links import FAST, SLOW, bytes_carried


def carried() -> int:
    return bytes_carried(FAST) + bytes_carried(SLOW)


def main(path: str) -> None:
    results = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # LightGBM logs its attempts to connect there.
    with np.load(path) as table:
        data = lightgbm.Dataset(table["features"], table["labels"], free_raw_data=False)
    for line in sys.stdin:
        params = json.loads(line)
        data.params = data.params or params  # The first run's, with which it is binned.
        booster = lightgbm.Booster(params, data)
        start, before = time.perf_counter(), carried()
        try:
            for _ in range(params["num_iterations"]):
                booster.update()
        except lightgbm.basic.LightGBMError:
            sys.exit(1)  # It has printed the cause.
        result = {"seconds": time.perf_counter() - start, "bytes": carried() - before}
        booster.save_model(f"{path}.txt")
        booster.free_network()
        print(json.dumps(result), file=results, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
