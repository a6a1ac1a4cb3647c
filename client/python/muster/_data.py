"""Tables, and the roles of their columns."""

import itertools
import numbers
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from muster import _core
from muster._columns import as_array, as_column, from_arrow, is_instance, matrix_columns

StrPath: TypeAlias = str | os.PathLike[str]
ColumnKey: TypeAlias = str | int
ColumnKeys: TypeAlias = ColumnKey | Iterable[ColumnKey] | None
Params: TypeAlias = Mapping[str, Any]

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


def is_key(value: object) -> bool:
    """Whether the value names a column, rather than being one."""
    return isinstance(value, str | int | np.integer)


def as_paths(data: object) -> list[str] | None:
    """The paths that `data` is, if it is one or a list of them."""
    items: Any = data if isinstance(data, list | tuple) and data else [data]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return None
    return [os.fspath(item) for item in items]


def spell_params(params: Params) -> list[tuple[str, str]]:
    """The parameters as the command takes them. None leaves one at its default."""

    def spell(value: object) -> str:
        if isinstance(value, Mapping):
            raise TypeError(f"a parameter's value is a number, a string or a list, not {value!r}")
        if isinstance(value, set | frozenset):
            value = sorted(value)
        if isinstance(value, Iterable) and not isinstance(value, str):
            return ",".join(map(spell, value))
        return str(value)

    return [(name, spell(value)) for name, value in params.items() if value is not None]


def check_unambiguous(data: Any, keys: Iterable[object]) -> None:
    """Refuses a number that is one column's label in a frame, and another column's position."""
    if not is_instance(data, "pandas", "DataFrame"):
        return
    positions = {label: position for position, label in enumerate(data)}
    for key in keys:
        if isinstance(key, int | np.integer) and positions.get(key, key) != key:
            raise ValueError(
                f"the column labelled {key} is at position {positions[key]}, so {key} is ambiguous:"
                " name the columns by strings, as `frame.rename(columns=str)` does"
            )


def as_keys(keys: Any) -> list[ColumnKey]:
    """None, one column or several, as a list."""
    return [] if keys is None else [keys] if is_key(keys) else list(keys)


def make_source(
    roles: Mapping[str, Any],
    ignore: ColumnKeys,
    categorical: ColumnKeys,
    table: _core.Table | None = None,
) -> _core.Source:
    """The roles that are given by naming a column of `table`, or of some files."""
    names = table.names if table else []

    def spell(key: Any) -> str:
        if isinstance(key, str):
            return key
        if isinstance(key, bool):
            raise TypeError("columns are given by name or position, not by a mask")
        position = operator.index(key)
        if table is None:
            return str(position)
        if not -table.width <= position < table.width:
            raise ValueError(f"there is no column {position} among {table.width}")
        position %= table.width
        if names and names[position] and names.count(names[position]) == 1:
            return names[position]  # A position would lose to a name that spells it.
        return str(position + table.is_sparse)  # As in LibSVM, the label comes first.

    source = _core.Source()
    for role, value in roles.items():
        if is_key(value):
            setattr(source, role, spell(value))
        elif value is not None and table is None:
            raise TypeError(f"with files, `{role}` is the name or the position of a column")
    source.ignore = list(map(spell, as_keys(ignore)))
    source.categorical = list(map(spell, as_keys(categorical)))
    return source


def as_table(data: Any) -> _core.Table:
    """A view of a table's columns."""
    table = _core.Table()
    if is_instance(data, "scipy.sparse", "spmatrix", "sparray"):
        _set_sparse(table, data)
        return table
    names, columns = _named_columns(data)
    table.names = _as_names(names)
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


def _as_names(labels: Sequence[Any]) -> list[str]:
    """Numbers are no names. They must ascend, so that equal labels are at equal positions."""
    if len({isinstance(label, str) for label in labels}) > 1:
        raise TypeError("some columns are named by strings and some are not; make all strings")
    if not all(isinstance(label, numbers.Real) for label in labels):
        return [str(label) for label in labels]
    for before, after in itertools.pairwise(labels):
        if after < before:
            raise ValueError(
                f"columns that are labelled by numbers go by position, but {after} comes after"
                f" {before}: sort them, as `frame.sort_index(axis=1)` does, or name them by strings"
                " in training and afterwards, as `frame.rename(columns=str)` does"
            )
    return []


def _named_columns(data: Any) -> tuple[Sequence[object], list[_core.Column]]:
    if is_instance(data, "pandas", "DataFrame") or isinstance(data, Mapping):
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
