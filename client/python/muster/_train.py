"""Training in this process, alone or as one of several ranks."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from muster import _core
from muster._arguments import (
    ColumnKeys,
    Params,
    StrPath,
    as_keys,
    as_paths,
    is_key,
    make_source,
    spell_params,
)
from muster._column_labels import Numbering, check_unambiguous
from muster._data import Dataset, as_labelled_table
from muster._model import Model, as_model
from muster._ranks import called_together, failing_together, gather, group_of
from muster.dist import Group

Callback = Callable[[int, dict[str, float]], object]


@called_together
def train(
    params: Params,
    data: Any,
    label: Any = None,
    *,
    weight: Any = None,
    query: Any = None,
    init_score: Any = None,
    categorical: ColumnKeys = None,
    ignore: ColumnKeys = None,
    valid: Any = None,
    init_model: Model | StrPath | None = None,
    callback: Callback | None = None,
    distributed: bool | Group = False,
) -> Model:
    """Trains gradient-boosted trees, the same that `muster train` grows on the same table.

    Args:
        params: LightGBM's parameters, under any of their names. "objective" is required.
            "num_threads" and "device" ("cpu", the default, "cuda", "cuda:N" or "auto") never
            change the model.
        data: A table (see `Dataset`) or a `Dataset`; or a file, folder or pattern, or a list of
            those.
        label, weight, query, init_score: As in `Dataset`.
        categorical: Columns of numbers that are categories. Columns of words, and those of a
            categorical type, need not be listed.
        ignore: Columns that are not features.
        valid: A validation set or a list of them. Each is a `Dataset`, a pair of a table and its
            labels, or a table with the same columns as `data`; or a path, if `data` is files.
        init_model: A model, or its file, to add trees to.
        callback: Called after each round with its number, from 1, and any metrics.
        distributed: True to train with all ranks of `muster.dist`, or a group to train with its
            members. Each passes its own rows and otherwise the same arguments, and gets the model
            that one process would from all the rows in rank order.

    Raises:
        ValueError: A parameter or a cell is wrong. The message names it.
        muster.Error: A file is missing, memory is short, or a GPU or another rank failed.
    """
    with failing_together(distributed):
        beside = {"label": label, "weight": weight, "query": query, "init_score": init_score}
        beside = {role: values for role, values in beside.items() if values is not None}
        dataset = replace(data, **beside) if isinstance(data, Dataset) else Dataset(data, **beside)
        source, tables, numbering = _inputs(dataset, valid, ignore, categorical)
        spelt = spell_params(params)
        _check_text(spelt)
        base = None if init_model is None else as_model(init_model)
    numbering = _shared_numbering(numbering, base, distributed)

    native, metrics, history, notes = _core.train(
        spelt,
        source,
        tables,
        None if base is None else base._native,
        group_of(distributed),
        None if callback is None else _ignoring_result(callback),
    )
    model = Model(native)
    model.metrics = dict(metrics)
    model.notes = notes
    model._numbering = numbering
    for number, values in history:
        for name, value in values:
            model.history.setdefault(name, {})[number] = value
    return model


def _inputs(
    dataset: Dataset, valid: Any, ignore: ColumnKeys, categorical: ColumnKeys
) -> tuple[_core.Source, list[_core.Table], Numbering | None]:
    roles = {"label": dataset.label, "weight": dataset.weight, "query": dataset.query}
    valid_sets = [] if valid is None else valid if isinstance(valid, list) else [valid]
    if paths := as_paths(dataset.data):
        if dataset.init_score is not None:
            raise TypeError("with files, initial scores come from .init files")
        source = make_source(roles, ignore, categorical)
        source.train = paths
        source.valid = _valid_paths(valid_sets)
        return source, [], None
    ignore = as_keys(ignore)
    # Not `categorical`, in which LightGBM's users expect a number to be a position.
    check_unambiguous(dataset.data, [*roles.values(), *ignore])
    table = as_labelled_table(dataset)
    source = make_source(roles, ignore, categorical, table)
    numbering = Numbering.of(dataset.data, source)
    others = [_valid_table(one, i, roles, numbering) for i, one in enumerate(valid_sets, start=1)]
    return source, [table, *others], numbering


def _shared_numbering(
    own: Numbering | None, base: Model | None, distributed: bool | Group
) -> Numbering | None:
    """That of all ranks' rows. All check the same numberings, and so raise alike."""
    everyones = gather((own, base and base._numbering), distributed)
    numbered = [(rank, one) for rank, (one, _) in enumerate(everyones) if one]
    if not numbered:
        return None
    first_rank, first = numbered[0]
    for rank, one in numbered:
        if one.columns != first.columns:
            raise first.mismatch(one.columns, f"rank {rank}", f"rank {first_rank}")
    for _, earlier in everyones:
        if earlier and earlier.layouts.isdisjoint(first.layouts):
            raise earlier.mismatch(first.columns, "the data", "that of `init_model`")
    return first


def _check_text(params: list[tuple[str, str]]) -> None:
    """The call into the core would refuse these on one rank alone."""
    for name, value in params:
        if not isinstance(name, str):
            raise TypeError(f"a parameter's name is a string, not {name!r}")
        (name + value).encode()


def _ignoring_result(callback: Callback) -> Callable[[int, Iterable[tuple[str, float]]], None]:
    def call(number: int, metrics: Iterable[tuple[str, float]]) -> None:
        callback(number, dict(metrics))

    return call


def _valid_paths(sets: list[Any]) -> list[str]:
    paths = as_paths(sets) if sets else []
    if paths is None:
        raise TypeError("when the training data is files, so is each validation set")
    return paths


def _valid_table(
    given: Any, number: int, roles: dict[str, Any], numbering: Numbering | None
) -> _core.Table:
    if as_paths(given):
        raise TypeError("when the training data is in memory, so is each validation set")
    if not isinstance(given, Dataset):
        given = Dataset(*given) if isinstance(given, tuple) else Dataset(given)
    name = f"validation set {number}"
    for role, expected in roles.items():
        key = getattr(given, role)
        if is_key(key) and not (is_key(expected) and key == expected):
            raise ValueError(f"{name}: `{role}` can only name the column that it does in training")
    if given.label is None and not is_key(roles["label"]):
        raise ValueError(f"{name} has no labels: pass it as (table, labels)")
    table = as_labelled_table(given)
    if numbering:
        numbering.check(given.data, name)
    table.name = name
    return table
