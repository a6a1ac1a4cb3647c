"""Seeded synthetic problems for the training benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import scipy.sparse
from numpy.typing import NDArray
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import log_loss, ndcg_score, roc_auc_score

Array = NDArray[Any]
Random = np.random.Generator
QUERY_ROWS = 100
CATEGORY_COUNTS = (4, 10, 30, 100, 250, 1000, 5000)


@dataclass(frozen=True)
class Table:
    features: Any  # An array, or a CSR matrix.
    labels: Array

    def write(self, folder: Path, ranking: bool = False) -> Path:
        """CSV with the label first and about 11 bytes a number, or LibSVM if sparse."""
        if scipy.sparse.issparse(self.features):
            path = folder / "train.svm"
            dump_svmlight_file(self.features, self.labels, str(path))
            return path
        path = folder / "train.csv"
        columns = {f"x{i}": column for i, column in enumerate(self.features.T)}
        plain = pyarrow.csv.WriteOptions(quoting_header="none")  # LightGBM refuses quoted names.
        pyarrow.csv.write_csv(pa.table({"label": self.labels, **columns}), path, plain)
        if ranking:
            Path(f"{path}.query").write_text(f"{QUERY_ROWS}\n" * (len(self.labels) // QUERY_ROWS))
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


def multiclass(random: Random, rows: int, features: int) -> Table:
    x = random.standard_normal((rows, features), dtype=np.float32)
    scores = np.stack([signal_of(random, x) for _ in range(7)], axis=1)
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


METRICS: dict[str, tuple[str, Callable[[Array, Array], float]]] = {
    "binary": ("AUC", roc_auc_score),
    "multiclass": ("log loss", log_loss),
    "regression_l1": ("MAE", lambda labels, values: float(np.abs(labels - values).mean())),
    "lambdarank": ("NDCG@10", ndcg),
}


@dataclass(frozen=True)
class Workload:
    make: Callable[[Random, int, int], Table]
    rows: int
    features: int
    params: dict[str, Any] = field(default_factory=dict)  # By LightGBM's names.

    def tables(self, seed: int) -> tuple[Table, Table]:
        """One to train on and one to test on."""
        test_rows = min(200_000, max(20_000, self.rows // 5))
        both = self.make(np.random.default_rng(seed), self.rows + test_rows, self.features)
        train, test = slice(self.rows), slice(self.rows, None)
        return (
            Table(both.features[train], both.labels[train]),
            Table(both.features[test], both.labels[test]),
        )


SAMPLING = {"bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.7}
CATEGORIES = {"categorical_feature": ",".join(map(str, range(2 * len(CATEGORY_COUNTS))))}
WORKLOADS = {
    "dense": Workload(dense(two_classes), 1_000_000, 28, {"num_leaves": 255}),
    "small": Workload(dense(two_classes), 5_000, 20, {"num_leaves": 31}),
    "wide": Workload(dense(two_classes), 50_000, 500, {"num_iterations": 30}),
    "sampled": Workload(dense(two_classes), 500_000, 28, SAMPLING),
    "l1": Workload(dense(heavy_tailed), 500_000, 28, {"objective": "regression_l1"}),
    "categorical": Workload(categorical, 500_000, 28, CATEGORIES),
    "sparse": Workload(sparse, 50_000, 20_000, {"num_iterations": 30}),
    "multiclass": Workload(
        multiclass, 200_000, 54, {"objective": "multiclass", "num_class": 7, "num_iterations": 20}
    ),
    "ranking": Workload(dense(grades), 200_000, 50, {"objective": "lambdarank"}),
}
DEFAULT_PARAMS: dict[str, Any] = {"objective": "binary", "num_leaves": 63, "num_iterations": 100}
