"""Seeded synthetic tables for the training benchmark."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray


@dataclass(frozen=True)
class Table:
    features: NDArray[np.float32]
    labels: NDArray[np.int8]

    def write_csv(self, path: Path) -> None:
        """The label is the first column. Numbers take about 11 bytes each."""
        columns = {f"x{i}": column for i, column in enumerate(self.features.T)}
        plain = pyarrow.csv.WriteOptions(quoting_header="none")  # LightGBM refuses quoted names.
        pyarrow.csv.write_csv(pa.table({"label": self.labels, **columns}), path, plain)


def binary_tables(seed: int, rows: int, test_rows: int, features: int) -> tuple[Table, Table]:
    """A training and a test table: a linear trend, waves and interactions, under logistic noise."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows + test_rows, features), dtype=np.float32)
    signal = x @ random.standard_normal(features) * (1.5 / np.sqrt(features))
    for _ in range(3):
        a, b, c, d = (x[:, i] for i in random.choice(features, 4, replace=False))
        signal += 0.7 * (np.sin(2 * a) + b * c + np.abs(d) - 0.8)
    labels = (signal + random.logistic(size=len(x)) > 0).astype(np.int8)
    return Table(x[:rows], labels[:rows]), Table(x[rows:], labels[rows:])
