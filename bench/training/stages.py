"""The stages other than training, through each interface, beside the peers' like calls."""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas
import pyarrow.csv
import pyarrow.parquet
import xgboost
from peer import BINNERS, lightgbm_params, params_of, peer_of, predict, rounds_of
from problem import Bench, Problem
from programs import assignments, cluster, printed_by, run, seconds_of
from race import race
from workloads import Table

warnings.filterwarnings("ignore", ".*Text file input has been deprecated")  # By XGBoost.

Figures = Iterator[dict[str, Any]]
STUMP = {"num_iterations": 1, "num_leaves": 2}  # Muster has no call that only loads.
FORMATS = {"csv": "CSV", "csv.zst": "zstd CSV", "parquet": "Parquet", "svm": "LibSVM"}
SINGLE_ROWS = 500
EXPLAINED_ROWS = 250


def figure(stage: str, case: str, interface: str, ours: float, **peers: float) -> dict[str, Any]:
    return {"stage": stage, "case": case, "interface": interface, "muster": ours, "peers": peers}


def package(bench: Bench) -> Any:
    sys.path.insert(0, str(bench.build / "python"))
    import muster

    return muster


def lightgbm_command(bench: Bench, *words: Any) -> list[Any]:
    library = Path(lightgbm.__file__).parent / "lib/lib_lightgbm.so"
    return [bench.program("time_lightgbm"), library, *words]


def lightgbm_training(problem: Problem, kind: str, setting: str) -> list[Any]:
    params = params_of(setting, problem.params) | {"header": kind == "csv"}
    words = problem.file(kind), problem.model, " ".join(assignments(params))
    return lightgbm_command(problem.bench, "train", *words, params["num_iterations"])


def from_commands(stage: str, case: str, problem: Problem, kind: str, setting: str) -> Figures:
    """From a file to a saved model. The clock includes starting each program."""
    ours = problem.train_command(kind)
    theirs = seconds_of(run, *lightgbm_training(problem, kind, setting))
    yield figure(stage, case, "Command", seconds_of(run, *ours), LightGBM=theirs)
    with cluster(problem.bench.muster, problem.bench.folder, problem.threads) as contact:
        yield figure(stage, case, "Job", seconds_of(run, *ours, *contact), LightGBM=theirs)


def start_up(bench: Bench, threads: int) -> Figures:
    problem = bench.problem("small", threads, rows=100, **STUMP)
    yield from from_commands(
        "Start-up", "one split on 100 rows", problem, "csv", "LightGBM col-wise"
    )

    def importing(module: str) -> float:
        code = f"import sys; sys.path.insert(0, {str(bench.build / 'python')!r}); import {module}"
        return seconds_of(run, sys.executable, "-c", code)

    peers = {peer: importing(peer.lower()) for peer in BINNERS}
    yield figure("Start-up", "import", "Python", importing("muster"), **peers)


def load_for(peer: str, path: Path, params: dict[str, Any]) -> None:
    """By the peer's own reader where it has one, and otherwise through Arrow."""
    if peer == "LightGBM" and path.suffix in (".csv", ".svm"):
        header = {"header": path.suffix == ".csv"}
        lightgbm.Dataset(path, params=lightgbm_params(params) | header).construct()
    elif path.suffix == ".svm":
        matrix = xgboost.DMatrix(f"{path}?format=libsvm", nthread=params["num_threads"])
        xgboost.QuantileDMatrix(matrix.get_data(), max_bin=255, nthread=params["num_threads"])
    else:
        read = pyarrow.parquet.read_table if path.suffix == ".parquet" else pyarrow.csv.read_csv
        table = read(path)
        BINNERS[peer](Table(table.drop_columns("label"), table["label"].to_numpy()), params)


def loading(bench: Bench, threads: int) -> Figures:
    pyarrow.set_cpu_count(threads)
    train = package(bench).train
    dense = bench.problem("dense", threads, rows=500_000, **STUMP)
    sparse = bench.problem("sparse", threads, **STUMP)
    for kind, title in FORMATS.items():
        problem = sparse if kind == "svm" else dense
        path, case = problem.file(kind), f"{title}, {problem.shape}"
        peers = {peer: seconds_of(load_for, peer, path, problem.params) for peer in BINNERS}
        ours = seconds_of(train, problem.params, path, 0)
        yield figure("Loading and binning", case, "Python", ours, **peers)
        if kind == "csv":
            yield from from_commands(
                "Loading and binning", case, problem, kind, "LightGBM col-wise"
            )

    for title, problem in {"NumPy": dense, "pandas": dense, "SciPy": sparse}.items():
        table = problem.tables()[0]
        if title == "pandas":
            table = Table(pandas.DataFrame(table.features).add_prefix("x"), table.labels)
        peers = {peer: seconds_of(BINNERS[peer], table, problem.params) for peer in BINNERS}
        ours = seconds_of(train, problem.params, table.features, table.labels)
        yield figure("Binning", f"{title}, {problem.shape}", "Python", ours, **peers)


def fit(setting: str, problem: Problem) -> Any:
    data = BINNERS[peer_of(setting)](problem.tables()[0], problem.params)
    *_, booster = rounds_of(setting, problem.params, data)
    return booster


def whole_runs(bench: Bench, threads: int) -> Figures:
    for name in ("small", "shallow"):
        problem = bench.problem(name, threads)
        fastest: dict[str, str] = {}
        for setting in race(bench, name, threads)["settings"]:
            if setting["state"] != "worse":
                fastest.setdefault(peer_of(setting["name"]), setting["name"])

        stage, case = "Data to model", f"CSV, {problem.shape}"
        command, job = from_commands(stage, case, problem, "csv", fastest["LightGBM"])
        yield from (command, job)
        params = {key: value for key, value in problem.params.items() if key != "num_threads"}
        words = threads, "train", problem.file("csv"), problem.model, *assignments(params)
        ours = seconds_of(run, bench.program("time_muster"), *words)
        yield figure(stage, case, "C++", ours, **command["peers"])

        table = problem.tables()[0]
        ours = seconds_of(package(bench).train, problem.params, table.features, table.labels)
        peers = {peer: seconds_of(fit, setting, problem) for peer, setting in fastest.items()}
        yield figure(stage, f"NumPy, {problem.shape}", "Python", ours, **peers)

        ours = run(*problem.train_command("csv"), watch=True).mib
        theirs = run(*lightgbm_training(problem, "csv", fastest["LightGBM"]), watch=True).mib
        yield figure("Peak memory", case, "Command", ours, LightGBM=theirs) | {"unit": "MiB"}


class Models:
    """100 trees from each peer. Muster reads LightGBM's file, so those two walk the same trees."""

    def __init__(self, bench: Bench, threads: int, leaves: int) -> None:
        problem = bench.problem("long", threads, num_iterations=100, num_leaves=leaves)
        self.bench, self.threads, self.case = bench, threads, f"100 trees of {leaves} leaves"
        self.peers = {
            peer_of(setting): fit(setting, problem)
            for setting in ("LightGBM col-wise", "XGBoost lossguide")
        }
        self.path = bench.folder / f"model-{leaves}-{threads}.txt"
        self.peers["LightGBM"].save_model(self.path)
        self.ours = package(bench).Model.load(self.path)
        self.table = bench.problem("dense", threads).tables()[1]

    def matrix(self, rows: int | None) -> Path:
        path = self.bench.folder / "matrix"
        self.table.features[:rows].astype(np.float64).tofile(path)
        return path

    def in_cpp(self, call: str, rows: int | None) -> float:
        program = self.bench.program("time_muster")
        return printed_by(program, self.threads, call, self.path, self.matrix(rows))

    def batch(self, stage: str, call: str, rows: int | None, theirs: Callable[..., Any]) -> Figures:
        """`call` is "predict" or "explain". The peers' Python is a thin layer over their C."""
        table = Table(self.table.features[:rows], self.table.labels[:rows])
        case = f"{len(table.labels):,} rows, {self.case}"
        ours = partial(getattr(self.ours, call), threads=self.threads)
        if not np.allclose(ours(table.features), theirs(self.peers["LightGBM"], table.features)):
            sys.exit(f"{stage}: Muster's results are not LightGBM's")
        peers = {
            peer: seconds_of(theirs, each, table.features) for peer, each in self.peers.items()
        }
        yield figure(stage, case, "Python", seconds_of(ours, table.features), **peers)
        yield figure(stage, case, "C++", self.in_cpp(call, rows), **peers)

        data, output = table.write(self.bench.folder), self.bench.folder / "output.csv"
        options = ["--threads", self.threads, "-o", output]
        options += ["--contributions"] if call == "explain" else []
        # The model has no names for its features, so Muster is given no label either.
        features = data.with_name("features.csv")
        pyarrow.csv.write_csv(table.arrow(slice(None)).drop_columns("label"), features)
        seconds = seconds_of(run, self.bench.muster, "predict", self.path, features, *options)
        words = call, self.path, data, f"num_threads={self.threads} verbose=-1", output
        peers = {"LightGBM": seconds_of(run, *lightgbm_command(self.bench, *words))}
        yield figure(stage, case, "Command", seconds, **peers)

    def single_rows(self) -> Figures:
        rows = np.split(self.table.features[:SINGLE_ROWS], SINGLE_ROWS)

        def each_row(score: Callable[[Any], Any]) -> float:
            return seconds_of(lambda: list(map(score, rows))) / SINGLE_ROWS

        peers = {
            peer: each_row(partial(predict, booster, threads=1))
            for peer, booster in self.peers.items()
        }
        yield figure("One row", self.case, "Python", each_row(self.ours.predict), **peers)
        count = len(self.table.labels) // 10
        theirs = printed_by(*lightgbm_command(self.bench, "rows", self.path, self.matrix(count)))
        ours = self.in_cpp("rows", count)
        yield figure("One row", self.case, "C++", ours / count, LightGBM=theirs / count)


models = cache(Models)


def prediction(bench: Bench, threads: int) -> Figures:
    for leaves in (31, 255):
        theirs = partial(predict, threads=threads)
        yield from models(bench, threads, leaves).batch("Prediction", "predict", None, theirs)
    for leaves in (31, 255):
        yield from models(bench, threads, leaves).single_rows()


def explanation(bench: Bench, threads: int) -> Figures:
    def explain(booster: Any, features: Any) -> Any:
        if isinstance(booster, xgboost.Booster):
            return booster.predict(xgboost.DMatrix(features, nthread=threads), pred_contribs=True)
        return booster.predict(features, pred_contrib=True, num_threads=threads)

    yield from models(bench, threads, 255).batch("SHAP", "explain", EXPLAINED_ROWS, explain)


STAGES = {
    "start-up": start_up,
    "loading": loading,
    "whole": whole_runs,
    "prediction": prediction,
    "shap": explanation,
}
