"""Runs Muster beside the fastest settings of LightGBM and XGBoost, on freshly seeded data."""

import argparse
import hashlib
import tempfile
import time
from pathlib import Path

from problem import Bench
from programs import run
from race import race
from workloads import WORKLOADS

REPOSITORY = Path(__file__).resolve().parents[2]


def time_alone(bench: Bench, name: str, threads: int) -> None:
    problem = bench.problem(name, threads)
    command = problem.train_command()
    took = 1000 * run(*command).reported("train") / problem.params["num_iterations"]
    digest = hashlib.sha256(problem.model.read_bytes()).hexdigest()[:8]
    print(f"{name}: {took:.2f} ms a round, model {digest}\n ", *command, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--alone", action="store_true", help="only time Muster's training")
    parser.add_argument("--threads", type=int, default=2, help="default: 2")
    parser.add_argument("--scale", type=float, default=1, help="a share of the tables' rows")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**6, help="default: fresh")
    parser.add_argument("--data", type=Path, help="keeps the files, for runs with the same seed")
    parser.add_argument("--build", type=Path, default=REPOSITORY / "build")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.data or Path(scratch)
        bench = Bench(options.build, Path("lightgbm"), folder, options.seed, options.scale)
        for name in options.rows:
            if options.alone:
                time_alone(bench, name, options.threads)
            else:
                print(race(bench.problem(name, options.threads)), flush=True)


if __name__ == "__main__":
    main()
