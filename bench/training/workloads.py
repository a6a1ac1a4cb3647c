"""Seeded synthetic problems for the training benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import scipy.sparse
from numpy.typing import NDArray
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import ndcg_score, roc_auc_score

Array = NDArray[Any]
Random = np.random.Generator
QUERY_ROWS = 100
CATEGORY_COUNTS = (4, 10, 30, 100, 250, 1000, 5000)


@dataclass(frozen=True)
class Table:
    features: Any  # An array, or a CSR matrix.
    labels: Array

    def write(self, folder: Path, ranking: bool = False, kind: str = "") -> Path:
        """Writes the label first. By default as CSV, about 11 bytes a number; LibSVM if sparse."""
        kind = kind or ("svm" if scipy.sparse.issparse(self.features) else "csv")
        path = folder / f"train.{kind}"
        if kind == "svm":
            dump_svmlight_file(self.features, self.labels, str(path))
        elif kind == "parquet":
            write_parquet(self, path)
        else:
            plain = pyarrow.csv.WriteOptions(quoting_header="none")  # LightGBM refuses quotes.
            with pa.output_stream(path) as stream:  # Compresses, if the name says so.
                pyarrow.csv.write_csv(self.arrow(slice(None)), stream, plain)
        if ranking:
            Path(f"{path}.query").write_text(f"{QUERY_ROWS}\n" * (len(self.labels) // QUERY_ROWS))
        return path

    def arrow(self, rows: slice) -> pa.Table:
        names = ["label", *(f"x{i}" for i in range(self.features.shape[1]))]
        return pa.table([self.labels[rows], *self.features[rows].T.copy()], names)


def write_parquet(table: Table, path: Path) -> Path:
    """A row group at a time, since a column of a whole row-major table is slow to gather."""
    step = max(20_000, 2**24 // (table.features.shape[1] + 1))
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with pyarrow.parquet.ParquetWriter(path, table.arrow(slice(0)).schema, **plain) as writer:
        for start in range(0, len(table.labels), step):
            writer.write_table(table.arrow(slice(start, start + step)))
    return path


def signal_of(random: Random, x: Array) -> Array:
    """A linear trend, waves and interactions."""
    signal: Array = x @ random.standard_normal(x.shape[1]) * (1.5 / np.sqrt(x.shape[1]))
    for _ in range(3):
        a, b, c, d = (x[:, i] for i in random.choice(x.shape[1], 4, replace=False))
        signal += 0.7 * (np.sin(2 * a) + b * c + np.abs(d) - 0.8)
    return signal


def two_classes(random: Random, signal: Array) -> Array:
    return (signal + random.logistic(size=len(signal)) > 0).astype(np.int8)


def dense(labels: Callable[[Random, Array], Array]) -> Callable[[Random, int, int], Table]:
    def make(random: Random, rows: int, features: int) -> Table:
        x = random.standard_normal((rows, features), dtype=np.float32)
        return Table(x, labels(random, signal_of(random, x)))

    return make


def heavy_tailed(random: Random, signal: Array) -> Array:
    return np.asarray(signal + random.standard_t(3, len(signal)), dtype=np.float32)


def grades(random: Random, signal: Array) -> Array:
    return np.digitize(signal + random.standard_normal(len(signal)), [0.5, 2, 3.2, 4.5])


def multiclass(random: Random, rows: int, features: int, classes: int = 7) -> Table:
    x = random.standard_normal((rows, features), dtype=np.float32)
    scores = np.stack([signal_of(random, x) for _ in range(classes)], axis=1)
    return Table(x, (scores + random.gumbel(size=scores.shape)).argmax(axis=1))


def categorical(random: Random, rows: int, features: int) -> Table:
    """The first columns are categories, whose frequencies fall off as real ones do."""
    x = random.standard_normal((rows, features), dtype=np.float32)
    hidden = x.copy()
    for column, count in enumerate(CATEGORY_COUNTS * 2):
        weights = 1 / np.arange(1, count + 1)
        codes = random.choice(count, rows, p=weights / weights.sum())
        x[:, column], hidden[:, column] = codes, random.standard_normal(count)[codes]
    return Table(x, two_classes(random, signal_of(random, hidden)))


def integers(random: Random, rows: int, features: int) -> Table:
    """Flags, ratings and small counts: each column has from 2 to 16 values."""
    hidden = random.standard_normal((rows, features), dtype=np.float32)
    levels = np.resize(np.array([2, 3, 5, 8, 16], np.float32), features)
    x = np.clip(np.floor((hidden + 2) / 4 * levels), 0, levels - 1)
    return Table(x, two_classes(random, signal_of(random, hidden)))


def sparse(random: Random, rows: int, features: int) -> Table:
    """1% of the values are counts, and the rest zero. Some columns are far commoner than others."""
    entries = rows * features // 100
    columns = (features * random.random(entries) ** 2).astype(np.int32)
    places = random.integers(rows, size=entries, dtype=np.int32), columns
    counts = random.geometric(0.3, entries).astype(np.float32)
    x = scipy.sparse.csr_matrix((counts, places), shape=(rows, features))
    signal = x.log1p() @ (random.standard_normal(features) / (1 + np.arange(features) / 30))
    return Table(x, two_classes(random, 2 * (signal - signal.mean()) / signal.std()))


def ndcg(labels: Array, scores: Array) -> float:
    gains = (2.0**labels - 1).reshape(-1, QUERY_ROWS)
    return float(ndcg_score(gains, scores.reshape(-1, QUERY_ROWS), k=10))


def log_loss(labels: Array, probabilities: Array) -> float:
    return float(-np.log(probabilities[np.arange(len(labels)), labels]).mean())


METRICS: dict[str, tuple[str, Callable[[Array, Array], float]]] = {
    "binary": ("AUC", roc_auc_score),
    "multiclass": ("log loss", log_loss),
    "regression_l1": ("MAE", lambda labels, values: float(np.abs(labels - values).mean())),
    "lambdarank": ("NDCG@10", ndcg),
}
LOSSES = {"log loss", "MAE"}  # Of the other metrics, more is better.


@dataclass(frozen=True)
class Workload:
    make: Callable[[Random, int, int], Table]
    rows: int
    features: int
    params: dict[str, Any] = field(default_factory=dict)  # By LightGBM's names.
    title: str = ""

    def tables(self, seed: int) -> tuple[Table, Table]:
        """One to train on and one to test on."""
        test_rows = min(200_000, max(20_000, self.rows // 5))
        both = self.make(np.random.default_rng(seed), self.rows + test_rows, self.features)
        train, test = slice(self.rows), slice(self.rows, None)
        return (
            Table(both.features[train], both.labels[train]),
            Table(both.features[test], both.labels[test]),
        )


def boosting(rounds: int, leaves: int = 63, **others: Any) -> dict[str, Any]:
    return {"num_iterations": rounds, "num_leaves": leaves, **others}


BINARY = dense(two_classes)
SAMPLED = boosting(100, bagging_fraction=0.7, bagging_freq=1, feature_fraction=0.7)
CATEGORIES = boosting(50, categorical_feature=",".join(map(str, range(2 * len(CATEGORY_COUNTS)))))
CLASSES = boosting(15, objective="multiclass", num_class=20)
RANKING = boosting(100, objective="lambdarank")
L1 = boosting(100, objective="regression_l1")
# A workload that names a metric is scored on the test rows after every round.
WORKLOADS = {
    "small": Workload(BINARY, 5_000, 20, boosting(100, 31), "Small"),
    "shallow": Workload(BINARY, 1_000_000, 28, boosting(50, 31), "31 leaves"),
    "dense": Workload(BINARY, 1_000_000, 28, boosting(50, 255), "255 leaves"),
    "tall": Workload(BINARY, 10_000_000, 28, boosting(15, 255), "Tall"),
    "wide": Workload(BINARY, 50_000, 2_000, boosting(15), "Wide"),
    "sparse": Workload(sparse, 50_000, 20_000, boosting(20), "Sparse, 1% filled"),
    "categorical": Workload(categorical, 500_000, 28, CATEGORIES, "Up to 5,000 categories"),
    "integers": Workload(integers, 500_000, 28, boosting(100), "Integers of 2 to 16 values"),
    "multiclass": Workload(partial(multiclass, classes=20), 200_000, 54, CLASSES, "20 classes"),
    "ranking": Workload(dense(grades), 200_000, 50, RANKING, "Ranking"),
    "l1": Workload(dense(heavy_tailed), 500_000, 28, L1, "L1"),
    "sampled": Workload(BINARY, 500_000, 28, SAMPLED, "70% of rows and columns"),
    "validated": Workload(BINARY, 500_000, 28, boosting(100, metric="auc"), "AUC every round"),
    "long": Workload(BINARY, 100_000, 28, boosting(1000), "1,000 rounds"),
}
DEFAULT_PARAMS: dict[str, Any] = {"objective": "binary", "num_leaves": 63, "num_iterations": 100}
