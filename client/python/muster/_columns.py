"""Views of other libraries' arrays as columns. What a cell means is left to the core."""

import datetime
import decimal
import numbers
import sys
from typing import Any

import numpy as np
import numpy.typing as npt

from muster._core import Column

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Up to so many rows, a copy of a column takes far less time than pandas needs to hand it out.
_SHORT_FRAME_ROWS = 256
_EXACT_BOUND = 2**53
_SPELLABLE = (str, numbers.Real, np.bool_, decimal.Decimal, datetime.date, datetime.time)


def is_instance(value: object, module: str, *types: str) -> bool:
    """Like isinstance, for a library that need not be installed."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, t) for t in types))


def from_arrow(data: Any) -> tuple[list[str], list[Column]] | None:
    """The names and columns of whatever offers Arrow's C interfaces. An array has no name."""
    if hasattr(data, "__arrow_c_stream__"):
        return Column.of_arrow_stream(data.__arrow_c_stream__())
    if hasattr(data, "__arrow_c_array__"):
        return Column.of_arrow_array(*data.__arrow_c_array__())
    return None


def as_array(data: Any) -> npt.NDArray[Any]:
    """An array in which a masked cell is missing."""
    if is_instance(data, "numpy.ma", "MaskedArray") and np.ma.is_masked(data):
        return np.where(np.ma.getmaskarray(data), _missing_in(data), np.asarray(data))
    array = np.asarray(data)
    # From a list, NumPy would make words of the numbers and the NaNs that stand among words.
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        return np.asarray(data, dtype=object)
    return array


def matrix_columns(matrix: npt.NDArray[Any]) -> list[Column]:
    """The columns of an array of two dimensions."""
    dtype = matrix.dtype
    if dtype.kind not in "biuf":
        return [_array_column(column) for column in matrix.T]
    if dtype.kind == "f" and dtype.itemsize not in (4, 8):
        dtype = np.dtype(np.float64)
    return Column.of_matrix(np.require(matrix, dtype.newbyteorder("="), ["ALIGNED"]))


def frame_columns(frame: Any) -> list[Column]:
    """The columns of a pandas frame."""
    if len(frame) <= _SHORT_FRAME_ROWS and all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes.tolist()
    ):
        matrix = frame.to_numpy(np.float64)
        if not (np.abs(matrix) >= _EXACT_BOUND).any():
            return matrix_columns(matrix)
    return [_pandas_column(series) for _, series in frame.items()]


def as_column(data: Any, what: str) -> Column:
    """One column, from a series, an array or a list. `what` names it in errors."""
    if is_instance(data, "pandas", "Series", "Index"):
        return _pandas_column(data)
    if is_instance(data, "pandas.api.extensions", "ExtensionArray"):
        return _pandas_column(sys.modules["pandas"].Series(data, copy=False))
    if is_instance(data, "pandas", "DataFrame") and data.shape[1] == 1:
        return _pandas_column(data.iloc[:, 0])
    if arrow := from_arrow(data):
        columns = arrow[1]
    else:
        array = as_array(data)
        if array.ndim not in (1, 2):
            raise ValueError(f"{what} must have a value for each row, not the shape {array.shape}")
        columns = matrix_columns(array[:, np.newaxis] if array.ndim == 1 else array)
    if len(columns) != 1:
        raise ValueError(f"{what} must be one column, not {len(columns)}")
    return columns[0]


def _missing_in(masked: Any) -> Any:
    """A missing value beside which the array's others keep their meaning and their digits."""
    kind = masked.dtype.kind
    if kind in "mM":
        return np.array("NaT", masked.dtype)
    return np.nan if _fits_doubles(masked) else None


def _array_column(array: npt.NDArray[Any]) -> Column:
    kind = array.dtype.kind
    if kind in "biuf":
        return matrix_columns(array[:, np.newaxis])[0]
    if kind == "M":
        unit, count = np.datetime_data(array.dtype)
        unit = unit if unit in _TICKS_PER_SECOND and count == 1 else "s"
        ticks = np.require(array, f"datetime64[{unit}]", ["ALIGNED"]).view(np.int64)
        return Column.of_times(ticks, _TICKS_PER_SECOND[unit])
    if kind == "m":
        return _array_column(array / np.timedelta64(1, "s"))
    if kind in "OSTU":
        return _text_column(array.tolist())
    return Column.unsupported(len(array), str(array.dtype))


def _text_column(cells: list[Any]) -> Column:
    """Python's objects as a CSV file would spell them."""
    texts = []
    for cell in cells:
        if type(cell) is str:
            texts.append(cell)
        elif cell is None or type(cell).__name__ in ("NAType", "NaTType"):
            texts.append("")
        elif isinstance(cell, bytes):
            texts.append(cell.decode(errors="backslashreplace"))
        elif isinstance(cell, np.floating):
            texts.append(repr(float(cell)))
        elif isinstance(cell, datetime.timedelta):
            texts.append(repr(cell.total_seconds()))
        elif isinstance(cell, _SPELLABLE):
            texts.append(str(cell))
        else:
            return Column.unsupported(len(cells), type(cell).__name__)
    return Column.of_texts(texts)


def _pandas_column(series: Any) -> Column:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _array_column(series.to_numpy())
    if isinstance(dtype, pandas.CategoricalDtype):
        dictionary = _distinct_column(dtype.categories)
        return Column.of_codes(_array_column(series.array.codes), dictionary, is_categorical=True)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _array_column(series.array.tz_convert(None).to_numpy())
    if hasattr(series.array, "__arrow_array__") and getattr(dtype, "storage", "") == "pyarrow":
        return as_column(series.array.__arrow_array__(), str(series.name))
    if _fits_doubles(series):
        return _array_column(series.to_numpy(dtype=np.float64, na_value=np.nan))
    try:
        codes, distinct = series.factorize()
    except TypeError:  # Lists, dictionaries and the like have no hash.
        return _array_column(series.to_numpy())
    return Column.of_codes(_array_column(codes), _distinct_column(distinct), is_categorical=False)


def _fits_doubles(values: Any) -> bool:
    if values.dtype.kind in "iu":
        return not ((values >= _EXACT_BOUND) | (values <= -_EXACT_BOUND)).any()
    return values.dtype.kind in "bf"


def _distinct_column(index: Any) -> Column:
    """The values of an index. Intervals, such as `cut` makes, and periods are their spellings."""
    if is_instance(index, "pandas", "IntervalIndex", "PeriodIndex"):
        index = index.astype(str)
    return _array_column(index.to_numpy())
