"""Runs Muster beside the fastest settings of LightGBM and XGBoost, on freshly seeded data.

Rewrites the tables and the chart in docs/, where rows that are not run keep their figures. Exits
with 1 if a model is less accurate than LightGBM's.
"""

import argparse
import hashlib
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import lightgbm
import xgboost

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

import chart
import report
from problem import Bench
from processes import BUILD, REPOSITORY
from programs import run
from race import race
from stages import STAGES
from workloads import WORKLOADS

RESULTS_VERSION = 1
KINDS = dict.fromkeys(WORKLOADS, "race") | dict.fromkeys(STAGES, "stage")
KINDS |= {"scaling": "scaling", "mesh": "mesh"}
ALSO_ON_ONE_THREAD = ["small", "shallow", "dense"]
GENERATED = re.compile(r"(?<=<!-- compare.py writes from here -->\n).*(?=<!-- to here -->)", re.S)


def time_alone(bench: Bench, name: str, threads: int) -> None:
    problem = bench.problem(name, threads)
    command = problem.train_command()
    took = 1000 * run(*command).reported("train") / problem.params["num_iterations"]
    digest = hashlib.sha256(problem.model.read_bytes()).hexdigest()[:8]
    print(f"{name}: {took:.2f} ms a round, model {digest}\n ", *command, flush=True)


def scaling(bench: Bench, threads: int) -> list[report.Record]:
    results = []
    for rows in (WORKLOADS["tall"].rows // 10, WORKLOADS["tall"].rows):
        problem = bench.problem("tall", threads, rows)
        whole = run(*problem.train_command(), watch=True)
        stages = {stage: whole.reported(stage) for stage in ("load", "train")}
        results.append({"shape": problem.shape, "total": whole.seconds, "mib": whole.mib} | stages)
    return results


def measure(bench: Bench, name: str, threads: int) -> Any:
    if name in WORKLOADS:
        return race(bench, name, threads)
    if name in STAGES:
        return list(STAGES[name](bench, threads))
    if name == "scaling":
        return scaling(bench, threads)
    rows = bench.problem("dense", threads).workload.rows
    options = [f"--seed={bench.seed}", f"--muster={bench.muster}", f"--rows={rows}"]
    return run(sys.executable, REPOSITORY / "bench/mesh/run.py", *options).output.decode()


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{len(os.sched_getaffinity(0))} cores" + (f" of {model[1]}" if model else "")
    return f"{processor}, beside LightGBM {lightgbm.__version__} and XGBoost {xgboost.__version__}"


def publish(row: report.Record, docs: Path) -> None:
    """Puts the row in place of any earlier run of it."""
    store, page = docs / "benchmarks.json", docs / "benchmarks.md"
    stored = json.loads(store.read_text()) if store.exists() else {}
    earlier = stored["rows"] if stored.get("version") == RESULTS_VERSION else []
    latest = {(each["name"], each["threads"]): each for each in [*earlier, row]}
    rows = [each for name in KINDS for each in latest.values() if each["name"] == name]
    lines = ",\n".join(map(json.dumps, rows))
    store.write_text(f'{{"version": {RESULTS_VERSION}, "rows": [\n{lines}\n]}}\n')
    page.write_text(GENERATED.sub(lambda _: f"\n{report.markdown(rows)}\n\n", page.read_text()))
    (docs / "benchmarks.svg").write_text(chart.draw(report.panels(rows)))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"default: all of {', '.join(KINDS)}")
    parser.add_argument("--skip", nargs="+", default=[], metavar="ROW")
    parser.add_argument("--threads", type=int, help="default: 2, and for a few rows 1 as well")
    parser.add_argument("--alone", action="store_true", help="only time Muster's training")
    parser.add_argument("--scale", type=float, default=1, help="a share of the tables' rows")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**6, help="default: fresh")
    parser.add_argument("--data", type=Path, help="keeps the files, for runs with the same seed")
    parser.add_argument("--docs", type=Path, help="default: docs/, unless --scale is given")
    parser.add_argument("--build", type=Path, default=BUILD)
    options = parser.parse_args()
    known = WORKLOADS if options.alone else KINDS
    if unknown := {*options.rows, *options.skip} - known.keys():
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    options.rows = [name for name in options.rows or known if name not in options.skip]
    if options.scale == 1:
        options.docs = options.docs or REPOSITORY / "docs"
    return options


def run_row(bench: Bench, name: str, threads: int, docs: Path | None) -> bool:
    """Whether it was accurate."""
    start = time.perf_counter()
    row = {"kind": KINDS[name], "name": name, "threads": threads, "seed": bench.seed}
    result = measure(bench, name, threads)
    row |= {"machine": machine(), "result": result}
    print(report.SECTIONS[KINDS[name]][1]([row]))
    took = time.perf_counter() - start
    print(f"{name} on {report.threads_text(threads)} took {took:.0f} s.\n", flush=True)
    if docs:
        publish(row, docs)
    return name not in WORKLOADS or bool(result["accurate"])


def main() -> None:
    options = parse_options()
    inaccurate = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.data or scratch).resolve()
        bench = Bench(options.build.resolve(), folder, options.seed, options.scale)
        for name in options.rows:
            if options.alone:
                time_alone(bench, name, options.threads or 2)
                continue
            usual = [2, 1] if name in ALSO_ON_ONE_THREAD else [2]
            for threads in [options.threads] if options.threads else usual:
                if not run_row(bench, name, threads, options.docs):
                    inaccurate.append(name)
    if inaccurate:
        sys.exit(f"Less accurate than LightGBM: {', '.join(inaccurate)}")


if __name__ == "__main__":
    main()
