"""Runs Muster, LightGBM and XGBoost in turn, from a file to a model, and prints tables."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import astuple, dataclass
from pathlib import Path

import lightgbm
import numpy as np
import xgboost
from peer import LIGHTGBM_SETTINGS, PEERS, Params
from workloads import DEFAULT_PARAMS, METRICS, WORKLOADS, Array, Table

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Run:
    train: float  # Seconds from the binned table to the last tree.
    total: float  # Seconds from the file to the saved model.
    mib: float  # Peak resident memory.


def record_peaks(pid: int, peaks: dict[int, float]) -> None:
    """Notes the peak resident MiB so far of a process and of each of its descendants."""
    try:
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peaks[pid] = int(line.split()[1]) / 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                record_peaks(int(child), peaks)
    except (FileNotFoundError, ProcessLookupError):
        pass  # It has just ended.


def run_muster(muster: Path, data: Path, model: Path, params: Params) -> Run:
    """Charges Muster for everything: start-up, and the sum of its processes' peaks."""
    command = [str(muster), "train", str(data), "--label", "0", "--output", str(model), "--json"]
    command += ["--device", "cpu", *(f"--param={name}={value}" for name, value in params.items())]
    peaks: dict[int, float] = {}
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while True:
        try:
            output, errors = process.communicate(timeout=0.02)
            break
        except subprocess.TimeoutExpired:
            record_peaks(process.pid, peaks)
    total = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(errors.decode())
    return Run(json.loads(output)["seconds"]["train"], total, sum(peaks.values()))


def run_peer(name: str, data: Path, model: Path, params: Params) -> Run | None:
    """None if the peer fails, as quantized LightGBM can when rows are sampled."""
    command = [sys.executable, "-Wignore", str(HERE / "peer.py"), name, str(data), str(model)]
    run = subprocess.run([*command, json.dumps(params)], capture_output=True, text=True)
    if run.returncode == 0:
        return Run(**json.loads(run.stdout))
    print(f"{name} failed: {run.stderr.strip().splitlines()[-1:]}\n")
    return None


def predict(name: str, model: Path, test: Table) -> Array:
    if name == "XGBoost":
        booster = xgboost.Booster(model_file=model)
        return np.asarray(booster.inplace_predict(test.features, validate_features=False))
    return np.asarray(lightgbm.Booster(model_file=model).predict(test.features))


def report(runs: dict[str, list[Run]], scores: dict[str, float], metric: str, rounds: int) -> None:
    medians = {
        name: Run(*map(statistics.median, zip(*map(astuple, each), strict=True)))
        for name, each in runs.items()
    }
    print(f"| | ms a round | File to model, s | Peak MiB | Test {metric} |\n|---|--:|--:|--:|--:|")
    for name, run in medians.items():
        per_round = 1000 * run.train / rounds
        print(
            f"| {name} | {per_round:.2f} | {run.total:.2f} | {run.mib:.0f} | {scores[name]:.4f} |"
        )
    ours = medians.pop("Muster")
    lightgbms = [medians[name] for name in LIGHTGBM_SETTINGS if name in medians]
    print(
        f"\nTraining: {min(run.train for run in medians.values()) / ours.train:.2f}x the fastest."
        f" File to model: {min(run.total for run in lightgbms) / ours.total:.2f}x the fastest"
        f" LightGBM, in {ours.mib / max(1, min(run.mib for run in lightgbms)):.0%} of its memory."
        f" {metric} less LightGBM's: {scores['Muster'] - scores['LightGBM row-wise']:+.4f}.\n",
        flush=True,
    )


def compare(title: str, options: argparse.Namespace, folder: Path) -> None:
    workload = WORKLOADS[title]
    params = DEFAULT_PARAMS | workload.params | {"num_threads": options.threads}
    train, test = workload.tables(options.seed)
    data = train.write(folder, ranking=params["objective"] == "lambdarank")
    os.sync()  # Or writing the file would compete with the first run.
    size = f"{workload.rows} x {workload.features}, {data.stat().st_size / 1e6:.0f} MB"
    print(f"## {title}: {size}\n\n{params}\n", flush=True)

    metric, measure = METRICS[params["objective"]]
    model = folder / "model.ubj"
    runs: dict[str, list[Run]] = defaultdict(list)
    scores = {}
    for _ in range(options.repeats):
        for name in ["Muster", *PEERS]:
            if name == "Muster":
                runs[name].append(run_muster(options.muster, data, model, params))
            elif run := run_peer(name, data, model, params):
                runs[name].append(run)
            else:
                continue
            if name not in scores:
                scores[name] = measure(test.labels, predict(name, model, test))
    report(runs, scores, metric, params["num_iterations"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["dense"], help=", ".join(WORKLOADS))
    parser.add_argument("--threads", type=int, default=2, help="default: 2")
    parser.add_argument("--repeats", type=int, default=3, help="default: 3")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**6, help="default: fresh")
    parser.add_argument("--muster", type=Path, default=HERE.parents[1] / "build/bin/muster")
    options = parser.parse_args()
    print(
        f"LightGBM {lightgbm.__version__}, XGBoost {xgboost.__version__}, seed {options.seed}, "
        f"median of {options.repeats}.\n"
    )
    for title in options.workloads:
        with tempfile.TemporaryDirectory() as folder:
            compare(title, options, Path(folder))


if __name__ == "__main__":
    main()
