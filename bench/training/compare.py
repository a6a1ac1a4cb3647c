"""Runs Muster, LightGBM and XGBoost in turn, from a CSV file to a model, and prints a table."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import xgboost
from peer import LIGHTGBM_SETTINGS, PEERS
from sklearn.metrics import roc_auc_score
from tables import Table, binary_tables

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


def run_muster(options: argparse.Namespace, csv: Path, model: Path) -> Run:
    """Charges Muster for everything: start-up, and the sum of its processes' peaks."""
    command = [options.muster, "train", csv, "--label", "label", "--objective", "binary"]
    command += ["--output", model, "--device", "cpu", "--threads", options.threads, "--json"]
    command += ["-p", f"num_leaves={options.leaves}", "-p", f"num_iterations={options.rounds}"]
    peaks: dict[int, float] = {}
    start = time.perf_counter()
    words = [str(word) for word in command]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while True:
        try:
            output, errors = process.communicate(timeout=0.05)
            break
        except subprocess.TimeoutExpired:
            record_peaks(process.pid, peaks)
    total = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(errors.decode())
    return Run(json.loads(output)["seconds"]["train"], total, sum(peaks.values()))


def run_peer(name: str, options: argparse.Namespace, csv: Path, model: Path) -> Run:
    sizes = (options.leaves, options.rounds, options.threads)
    command = [sys.executable, HERE / "peer.py", name, csv, model, *sizes]
    return Run(**json.loads(subprocess.check_output([str(word) for word in command])))


def auc(name: str, model: Path, test: Table) -> float:
    if name == "XGBoost":
        scores = xgboost.Booster(model_file=model).inplace_predict(test.features)
    else:
        scores = lightgbm.Booster(model_file=model).predict(test.features)
    return float(roc_auc_score(test.labels, scores))


def report(runs: dict[str, list[Run]], aucs: dict[str, float], rounds: int) -> None:
    medians = {
        name: Run(*map(statistics.median, zip(*(vars(run).values() for run in each), strict=True)))
        for name, each in runs.items()
    }
    print("| | ms per tree | File to model, s | Peak MiB | Test AUC |\n|---|--:|--:|--:|--:|")
    for name, run in medians.items():
        per_tree = 1000 * run.train / rounds
        print(f"| {name} | {per_tree:.1f} | {run.total:.2f} | {run.mib:.0f} | {aucs[name]:.4f} |")
    ours = medians.pop("Muster")
    lightgbms = [medians[name] for name in LIGHTGBM_SETTINGS]
    print(
        f"\nPer tree: {min(run.train for run in medians.values()) / ours.train:.2f}x the fastest."
        f" File to model: {min(run.total for run in lightgbms) / ours.total:.2f}x the fastest"
        f" LightGBM, in {ours.mib / min(run.mib for run in lightgbms):.0%} of the least memory."
        f" AUC less LightGBM's: {aucs['Muster'] - aucs['LightGBM row-wise']:+.4f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"rows": 1_000_000, "features": 28, "leaves": 255, "rounds": 100, "threads": 2}
    for name, default in {**sizes, "repeats": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**6, help="default: fresh")
    parser.add_argument("--muster", type=Path, default=HERE.parents[1] / "build/bin/muster")
    options = parser.parse_args()

    train, test = binary_tables(options.seed, options.rows, 200_000, options.features)
    runs: dict[str, list[Run]] = defaultdict(list)
    aucs = {}
    with tempfile.TemporaryDirectory() as folder:
        csv, model = Path(folder, "train.csv"), Path(folder, "model.ubj")
        train.write_csv(csv)
        print(
            f"{options.rows} x {options.features} ({csv.stat().st_size / 1e6:.0f} MB), "
            f"{options.leaves} leaves, {options.rounds} trees, {options.threads} threads, "
            f"seed {options.seed}, median of {options.repeats}. "
            f"LightGBM {lightgbm.__version__}, XGBoost {xgboost.__version__}.\n",
            flush=True,
        )
        for _ in range(options.repeats):
            for name in ["Muster", *PEERS]:
                if name == "Muster":
                    runs[name].append(run_muster(options, csv, model))
                else:
                    runs[name].append(run_peer(name, options, csv, model))
                if name not in aucs:
                    aucs[name] = auc(name, model, test)
    report(runs, aucs, options.rounds)


if __name__ == "__main__":
    main()
