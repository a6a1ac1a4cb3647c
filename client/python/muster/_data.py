"""Tables in memory, as views that the core can read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from muster import _core
from muster._arguments import is_key
from muster._column_labels import as_names
from muster._columns import (
    as_array,
    as_column,
    frame_columns,
    from_arrow,
    is_instance,
    matrix_columns,
)

_MAX_SPARSE_WIDTH = 100_000_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table with the values that go beside it. Nothing is read or copied until training.

    Attributes:
        data: A NumPy array, a SciPy sparse matrix, a pandas or Polars frame, an Arrow table, or a
            mapping from names to columns.
        label: A value for each row, or the name or position of the column that has them.
        weight: Likewise. Weights are finite and not negative.
        query: Likewise, for ranking: an id that the consecutive rows of a query share.
        init_score: The raw scores that boosting starts from: one for each row, or an array with a
            column for each class.
    """

    data: Any
    label: Any = None
    weight: Any = None
    query: Any = None
    init_score: Any = None


def as_table(data: Any) -> _core.Table:
    """A view of a table's columns."""
    table = _core.Table()
    if is_instance(data, "scipy.sparse", "spmatrix", "sparray"):
        _set_sparse(table, data)
        return table
    names, columns = _named_columns(data)
    table.names = as_names(names)
    table.columns = columns
    table.num_rows = len(columns[0]) if columns else 0
    return table


def as_labelled_table(dataset: Dataset) -> _core.Table:
    """A view of a table, and of the values that are beside it rather than in it."""
    table = as_table(dataset.data)
    for role in ("label", "weight", "query"):
        values = getattr(dataset, role)
        if values is not None and not is_key(values):
            setattr(table, role, as_column(values, f"`{role}`"))
    if dataset.init_score is not None:
        is_matrix = np.ndim(dataset.init_score) == 2
        table.initial_scores = (
            _named_columns(dataset.init_score)[1]
            if is_matrix
            else [as_column(dataset.init_score, "`init_score`")]
        )
    return table


def _named_columns(data: Any) -> tuple[Sequence[object], list[_core.Column]]:
    if is_instance(data, "pandas", "DataFrame"):
        return data.columns.tolist(), frame_columns(data)
    if isinstance(data, Mapping):
        return list(data), [as_column(values, f"column {name!r}") for name, values in data.items()]
    if is_instance(data, "polars", "LazyFrame"):
        data = data.collect()
    if not is_instance(data, "pandas", "Series") and (arrow := from_arrow(data)) and arrow[0]:
        return arrow
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _named_columns({name: data[name] for name in data.dtype.names})
    array = as_array(data)
    if array.ndim != 2:
        raise ValueError(
            f"a table has rows and columns, but this {type(data).__name__} has the shape"
            f" {array.shape}"
        )
    return [], matrix_columns(array)


def _set_sparse(table: _core.Table, matrix: Any) -> None:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError("a sparse matrix must have rows and columns of real numbers")
    table.num_rows, width = matrix.shape
    if width > _MAX_SPARSE_WIDTH:
        raise ValueError(f"a sparse matrix has at most {_MAX_SPARSE_WIDTH} columns, not {width}")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    table.set_sparse(
        width,
        np.ascontiguousarray(rows.indptr, np.int64),
        np.ascontiguousarray(rows.indices, np.int32),
        as_column(rows.data, "the entries"),
    )
