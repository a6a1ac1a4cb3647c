"""Parameters, paths and the roles of columns, spelt as the core takes them."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from muster import _core

StrPath: TypeAlias = str | os.PathLike[str]
ColumnKey: TypeAlias = str | int
ColumnKeys: TypeAlias = ColumnKey | Iterable[ColumnKey] | None
Params: TypeAlias = Mapping[str, Any]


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
