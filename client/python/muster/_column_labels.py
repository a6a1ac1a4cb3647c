"""The labels of a frame's columns. The core matches strings, and numbers are checked here."""

import itertools
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from muster import _core
from muster._columns import is_instance

Numbers = tuple[object, ...]


@dataclass(frozen=True)
class Numbering:
    """The numbers that labelled the training data's columns. Such columns go by position, so other
    numbers in a later table would mean that other columns stand in their places.

    Attributes:
        columns: All of them.
        layouts: Those that a later table may have: all, all but the label, or the features.
    """

    columns: Numbers
    layouts: frozenset[Numbers]

    @classmethod
    def of(cls, data: Any, source: _core.Source) -> "Numbering | None":
        """None unless numbers label the columns of `data`."""
        if not (columns := _numbers_of(data)):
            return None

        def without(*positions: str) -> Numbers:
            return tuple(label for i, label in enumerate(columns) if str(i) not in positions)

        features = without(source.label, source.weight, source.query, *source.ignore)
        return cls(columns, frozenset([columns, without(source.label), features]))

    def check(self, data: Any, name: str) -> None:
        """Refuses a later table that other numbers label."""
        columns = _numbers_of(data)
        if columns and columns not in self.layouts:
            raise self.mismatch(columns, name, "the training data")

    def mismatch(self, columns: Numbers, their_name: str, own_name: str) -> ValueError:
        """The error for a table that has those columns instead of these."""
        own, theirs = set(self.columns), set(columns)
        extra = [f"a column {label}, which {own_name} has not" for label in theirs - own]
        absent = [f"no column {label}, which {own_name} has" for label in own - theirs]
        difference = min(extra or absent or [f"other columns than {own_name}"])
        return ValueError(
            f"{their_name} has {difference}. Columns that are labelled by numbers go by position:"
            " if that is meant, give them the same numbers, or pass `frame.to_numpy()`"
        )


def as_names(labels: Sequence[Any]) -> list[str]:
    """Numbers are no names. They must ascend, so that equal labels are at equal positions."""
    if len({isinstance(label, str) for label in labels}) > 1:
        raise TypeError("some columns are named by strings and some are not; make all strings")
    if not _are_numbers(labels):
        return [str(label) for label in labels]
    for before, after in itertools.pairwise(labels):
        if after < before:
            raise ValueError(
                f"columns that are labelled by numbers go by position, but {after} comes after"
                f" {before}: sort them, as `frame.sort_index(axis=1)` does, or name them by strings"
                " in training and afterwards, as `frame.rename(columns=str)` does"
            )
    return []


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


def _are_numbers(labels: Iterable[object]) -> bool:
    return all(isinstance(label, numbers.Real) for label in labels)


def _numbers_of(data: Any) -> Numbers:
    """Empty unless numbers label the columns. A NaN, which equals nothing, becomes None."""
    is_labelled = is_instance(data, "pandas", "DataFrame") or isinstance(data, Mapping)
    if not is_labelled or not _are_numbers(data):
        return ()
    return tuple(label if label == label else None for label in data)
