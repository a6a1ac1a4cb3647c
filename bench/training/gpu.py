"""Runs Muster and whichever GPU peers can be imported on one GPU, and prints tables."""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from workloads import METRICS, Array, Table, Workload, dense, multiclass, two_classes, write_parquet

PROGRAMS = Path(__file__).resolve().parents[1] / "bin"  # In what scripts/gpu-bundle packs.
WORKLOADS = {
    "tall": Workload(dense(two_classes), 10_000_000, 28),
    "wide": Workload(dense(two_classes), 400_000, 2_000, {"num_iterations": 50}),
    "multiclass": Workload(
        multiclass, 500_000, 54, {"objective": "multiclass", "num_class": 7, "num_iterations": 50}
    ),
}
DEFAULT_PARAMS = {"objective": "binary", "num_leaves": 255, "num_iterations": 100}
DEPTH = 8  # Of the peers' level-wise trees, which so have as many leaves.

Params = dict[str, Any]
# A setting's name, and a function from a number of rounds to a predictor.
Trainers = Iterator[tuple[str, Callable[[int], Callable[[Array], Array]]]]


def xgboost_trainers(xgboost: ModuleType, train: Table, params: Params) -> Trainers:
    import cupy

    data = xgboost.QuantileDMatrix(cupy.asarray(train.features), train.labels, max_bin=255)
    common = {"device": "cuda", "eta": 0.1, "max_bin": 255, "objective": "binary:logistic"}
    if "num_class" in params:
        common |= {"objective": "multi:softprob", "num_class": params["num_class"]}
    for name, growth in {
        "lossguide": {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 255},
        f"depth {DEPTH}": {"max_depth": DEPTH},
    }.items():

        def fit(rounds: int, growth: Any = growth) -> Callable[[Array], Array]:
            booster = xgboost.train(common | growth, data, rounds)
            return lambda x: np.asarray(booster.inplace_predict(cupy.asarray(x)).get())

        yield f"XGBoost {xgboost.__version__}, {name}", fit


def lightgbm_trainers(lightgbm: ModuleType, train: Table, params: Params) -> Trainers:
    common = params | {"device_type": "cuda", "verbose": -1}
    del common["num_iterations"]
    data = lightgbm.Dataset(train.features, train.labels, params=common).construct()

    def fit(rounds: int) -> Callable[[Array], Array]:
        booster = lightgbm.train(common, data, rounds, keep_training_booster=True)
        return lambda x: np.asarray(booster.predict(x))

    yield f"LightGBM {lightgbm.__version__}", fit


PEERS = {"xgboost": xgboost_trainers, "lightgbm": lightgbm_trainers}


def run_peers(
    names: list[str], train: Table, test: Table, params: Params, limit: float
) -> Iterator[tuple[str, float, Array | None]]:
    """Seconds a round, and predictions unless all the rounds would take more than `limit`.

    A peer is not charged for setting up: the time of a one-round run is taken off.
    """
    rounds = params["num_iterations"]
    for module_name in names:
        try:
            module = importlib.import_module(module_name)
        except ImportError:
            print(f"{module_name} is not installed.", file=sys.stderr)
            continue
        for name, fit in PEERS[module_name](module, train, params):
            seconds: dict[int, float] = {}
            for count in (1, 1, 4, rounds):
                if count == rounds and (seconds[4] - seconds[1]) / 3 * rounds > limit:
                    break
                start = time.perf_counter()
                predict = fit(count)
                seconds[count] = time.perf_counter() - start
            most = max(seconds)
            predictions = predict(test.features) if most == rounds else None
            yield name, (seconds[most] - seconds[1]) / (most - 1), predictions


def output_of(*command: Any) -> bytes:
    run = subprocess.run([str(word) for word in command], capture_output=True)
    if run.returncode != 0:
        sys.exit(run.stderr.decode())
    return run.stdout


def run_muster(muster: Path, data: Path, test: Table, params: Params) -> tuple[float, Array]:
    """Seconds a round, with the copy to the GPU and all other set-up counted, and predictions."""
    model = data.with_name("model.txt")
    options = [f"--param={name}={value}" for name, value in params.items()]
    report = output_of(
        muster, "train", data, "--label=0", "--device=cuda:0", "-o", model, "--json", *options
    )
    held_out = write_parquet(test, data.with_name("test.parquet"))
    table = pyarrow.csv.read_csv(pa.py_buffer(output_of(muster, "predict", model, held_out)))
    seconds = json.loads(report)["seconds"]["train"] / params["num_iterations"]
    return seconds, np.stack([column.to_numpy() for column in table.columns], axis=1).squeeze()


def compare(title: str, options: argparse.Namespace, folder: Path) -> None:
    workload = WORKLOADS[title]
    params: Params = DEFAULT_PARAMS | workload.params
    train, test = workload.tables(options.seed)
    data = write_parquet(train, folder / "train.parquet")
    metric, measure = METRICS[params["objective"]]
    print(f"## {title}: {workload.rows} x {workload.features}, {params}\n")
    print(f"| | ms a tree | Times Muster's | Test {metric} |\n|---|--:|--:|--:|")
    ours, our_predictions = run_muster(options.muster, data, test, params)

    def report(name: str, seconds: float, predictions: Array | None) -> None:
        score = (
            "stopped early" if predictions is None else f"{measure(test.labels, predictions):.4f}"
        )
        per_tree = 1000 * seconds / params.get("num_class", 1)
        print(f"| {name} | {per_tree:.2f} | {seconds / ours:.1f} | {score} |", flush=True)

    report("Muster", ours, our_predictions)
    for result in run_peers(options.peers, train, test, params, options.limit):
        report(*result)
    words = [f"{name}={value}" for name, value in params.items()]
    print("\n" + output_of(options.profiler, data, *words).decode(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--limit", type=float, default=20, help="seconds for one peer's run")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**6, help="default: fresh")
    parser.add_argument("--muster", type=Path, default=PROGRAMS / "muster")
    parser.add_argument("--profiler", type=Path, default=PROGRAMS / "profile_gpu")
    options = parser.parse_args()
    print(f"Seed {options.seed}.\n")
    for title in options.workloads:
        with tempfile.TemporaryDirectory() as folder:
            compare(title, options, Path(folder))


if __name__ == "__main__":
    main()
