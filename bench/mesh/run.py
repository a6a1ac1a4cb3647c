"""Trains on each layout of two cores, beside LightGBM's data-parallel learner, and prints Markdown.

Needs user namespaces, access to /dev/net/tun, iproute2 and a C++ compiler.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import lightgbm

sys.path.extend(str(Path(__file__).resolve().parents[1] / name) for name in ("support", "training"))

from contenders import Layout, LightGbm, Muster, Params, Run
from links import FAST, SLOW, Link
from network import Network
from peer import LIGHTGBM_SETTINGS
from processes import MUSTER
from workloads import METRICS, Table, Workload, dense, two_classes

# A setting of LightGBM's counts if its AUC is at most this far below Muster's.
AUC_TOLERANCE = 0.002
TRIAL_TREES = 8
THREADS, ROWS, FEATURES = Layout("1x1"), Layout("2x1"), Layout("1x2")
TCP, DELAYED = Layout("2x1", FAST), Layout("2x1", SLOW)
TITLES = {
    THREADS: "one worker, two threads",
    ROWS: "2x1 on one host",
    FEATURES: "1x2 on one host",
    TCP: "2x1 over TCP",
    DELAYED: "2x1 over delayed TCP",
}


@dataclass(frozen=True)
class Result:
    """For one tree."""

    ms: float
    rounds: float
    megabytes: float  # Sent by each worker.
    auc: float

    def row(self, title: str) -> str:
        sent = f"{self.megabytes:.1f}" if self.megabytes else ""
        return f"| {title} | {self.ms:.1f} | {self.rounds:.1f} | {sent} | {self.auc:.4f} |"


def auc_of(run: Run, test: Table) -> float:
    scores = lightgbm.Booster(model_str=run.model).predict(test.features)
    return float(METRICS["binary"][1](test.labels, scores))


def summarize(runs: list[Run], trees: int, auc: float) -> Result:
    ms = 1000 * median(run.seconds for run in runs) / trees
    return Result(ms, runs[0].rounds / trees, runs[0].bytes / 2e6 / trees, auc)


def fastest_setting(peer: LightGbm, params: Params, test: Table, auc: float) -> tuple[str, Run]:
    """The quickest in a short trial, of those that finish a full run as accurate as `auc`."""
    short = params | {"num_iterations": TRIAL_TREES}
    trials = {name: peer.train(FAST, short | own) for name, own in LIGHTGBM_SETTINGS.items()}
    seconds = {name: run.seconds for name, run in trials.items() if run}
    print(f"In a trial of {TRIAL_TREES} trees over TCP:\n")
    for name, run in trials.items():
        print(
            f"- {name}:", f"{1000 * run.seconds / TRIAL_TREES:.0f} ms a tree" if run else "failed"
        )
    print()
    for name in sorted(seconds, key=seconds.__getitem__):
        run = peer.train(FAST, params | LIGHTGBM_SETTINGS[name])
        if run and auc_of(run, test) >= auc - AUC_TOLERANCE:
            return name, run
        print(f"In a full run, {name} {'was less accurate' if run else 'failed'}.\n")
    sys.exit("no setting of LightGBM's is as accurate as Muster")


def compare(muster: Muster, peer: LightGbm, params: Params, test: Table, repeats: int) -> None:
    trees = params["num_iterations"]
    one_tree = muster.train(TCP, params | {"num_iterations": 1})
    runs = {layout: [muster.train(layout, params)] for layout in TITLES}
    auc = auc_of(runs[THREADS][0], test)
    setting, first = fastest_setting(peer, params, test, auc)

    def run_peer(link: Link) -> Run:
        run = peer.train(link, params | LIGHTGBM_SETTINGS[setting])
        return run or sys.exit(f"{setting} failed on a later run")

    peer_runs = {TCP: [first], DELAYED: [run_peer(SLOW)]}
    for _ in range(repeats - 1):
        for layout in TITLES:
            runs[layout].append(muster.train(layout, params))
        peer_runs[TCP].append(run_peer(FAST))
    if len({run.model for each in runs.values() for run in each}) > 1:
        sys.exit("Muster's model depends on the layout")

    ours = {layout: summarize(each, trees, auc) for layout, each in runs.items()}
    theirs = {key: summarize(each, trees, auc_of(each[0], test)) for key, each in peer_runs.items()}
    print("| | ms a tree | Rounds a tree | MB a tree from each worker | Test AUC |")
    print("|---|--:|--:|--:|--:|")
    for layout, title in TITLES.items():
        # What the first tree and loading sent is left out.
        sent = (runs[layout][0].bytes - one_tree.bytes) / 2e6 / (trees - 1) if layout.link else 0
        print(replace(ours[layout], megabytes=sent).row(f"Muster, {title}"))
        if layout in theirs:
            print(theirs[layout].row(f"{setting}, {title}"))
    print(
        f"\nOver TCP Muster is {theirs[TCP].ms / ours[TCP].ms:.2f}x LightGBM, and with the delay"
        f" {theirs[DELAYED].ms / ours[DELAYED].ms:.2f}x. On one host, 2x1 has"
        f" {ours[THREADS].ms / ours[ROWS].ms:.0%} of the speed of two threads, and 1x2"
        f" {ours[THREADS].ms / ours[FEATURES].ms:.0%}. Muster's model is the same on all five."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"rows": 1_000_000, "features": 28, "leaves": 255, "trees": 40, "repeats": 3}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**6, help="default: fresh")
    parser.add_argument("--muster", type=Path, default=MUSTER)
    options = parser.parse_args()
    if options.trees < 2:
        parser.error("--trees must be at least 2")

    params = {"objective": "binary", "num_leaves": options.leaves, "num_iterations": options.trees}
    train, test = Workload(dense(two_classes), options.rows, options.features).tables(options.seed)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        network = Network(stack, folder)
        print(
            f"{options.rows:,} x {options.features}, binary, {options.leaves} leaves,"
            f" {options.trees} trees, seed {options.seed}, LightGBM {lightgbm.__version__}. Medians"
            f" of {options.repeats}, but one run of LightGBM with the delay. A round trip took"
            f" {network.round_trip_ms(FAST):.2f} ms over TCP, and {network.round_trip_ms(SLOW):.2f}"
            " ms with the delay.\n",
            flush=True,
        )
        muster = Muster(options.muster.resolve(), network, train, folder)
        compare(muster, LightGbm(stack, network, train, folder), params, test, options.repeats)


if __name__ == "__main__":
    main()
