"""LightGBM and XGBoost: their settings, and how each bins a table and trains on it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import xgboost
from workloads import QUERY_ROWS, Array, Table

Params = dict[str, Any]  # By LightGBM's names.
Rounds = Iterator[Any]  # Yields the booster after each round.

LIGHTGBM_SETTINGS: dict[str, Params] = {
    "LightGBM row-wise": {"force_row_wise": True},
    "LightGBM col-wise": {"force_col_wise": True},
    "LightGBM quantized row-wise": {"force_row_wise": True, "use_quantized_grad": True},
    "LightGBM quantized col-wise": {"force_col_wise": True, "use_quantized_grad": True},
}
XGBOOST_SETTINGS: dict[str, Params] = {
    "XGBoost lossguide": {"grow_policy": "lossguide"},
    "XGBoost depthwise": {"grow_policy": "depthwise"},
}
ONE_THREAD = ", 1 thread"  # May follow the name of a setting.
XGBOOST_OBJECTIVES = {
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "regression_l1": "reg:absoluteerror",
    "lambdarank": "rank:ndcg",
}
XGBOOST_NAMES = {
    "num_leaves": "max_leaves",
    "num_threads": "nthread",
    "num_class": "num_class",
    "bagging_fraction": "subsample",
    "feature_fraction": "colsample_bytree",
    "metric": "eval_metric",
}


def peer_of(setting: str) -> str:
    return setting.split()[0]


def categories_of(params: Params) -> list[int]:
    return [int(column) for column in params.get("categorical_feature", "").split(",") if column]


def queries_of(table: Table, params: Params) -> list[int] | None:
    is_ranking = params["objective"] == "lambdarank"
    return [QUERY_ROWS] * (len(table.labels) // QUERY_ROWS) if is_ranking else None


def lightgbm_params(params: Params) -> Params:
    kept = {name: value for name, value in params.items() if name != "categorical_feature"}
    return kept | {"verbose": -1}


def xgboost_params(params: Params) -> Params:
    named = {theirs: params[ours] for ours, theirs in XGBOOST_NAMES.items() if ours in params}
    objective = XGBOOST_OBJECTIVES[params["objective"]]
    return named | {"objective": objective, "eta": 0.1, "max_bin": 255, "max_depth": 0}


def bin_for_lightgbm(table: Table, params: Params, like: Any = None) -> lightgbm.Dataset:
    return lightgbm.Dataset(
        table.features,
        table.labels,
        reference=like,
        group=queries_of(table, params),
        categorical_feature=categories_of(params) or "auto",
        params=lightgbm_params(params),
    ).construct()


def bin_for_xgboost(table: Table, params: Params, like: Any = None) -> xgboost.DMatrix:
    categories = categories_of(params)
    types = ["c" if i in categories else "q" for i in range(table.features.shape[1])]
    return xgboost.QuantileDMatrix(
        table.features,
        table.labels,
        ref=like,
        group=queries_of(table, params),
        feature_types=types if categories else None,
        enable_categorical=bool(categories),
        max_bin=255,
        nthread=params["num_threads"],
    )


BINNERS: dict[str, Callable[..., Any]] = {"LightGBM": bin_for_lightgbm, "XGBoost": bin_for_xgboost}


def lightgbm_rounds(params: Params, rounds: int, train: Any, valid: Any) -> Rounds:
    booster = lightgbm.Booster(params, train)
    if valid is not None:
        booster.add_valid(valid, "valid")
    for _ in range(rounds):
        booster.update()
        if valid is not None:
            booster.eval_valid()
        yield booster


def xgboost_rounds(params: Params, rounds: int, train: Any, valid: Any) -> Rounds:
    booster = xgboost.Booster(params, [train] if valid is None else [train, valid])
    for number in range(rounds):
        booster.update(train, number)
        if valid is not None:
            booster.eval(valid)
        yield booster


def predict(booster: Any, features: Any, threads: int) -> Array:
    """By each peer's fastest call."""
    if isinstance(booster, xgboost.Booster):
        return np.asarray(booster.inplace_predict(features, validate_features=False))
    options = {"num_threads": threads, "predict_disable_shape_check": True}
    return np.asarray(booster.predict(features, **options))


def params_of(setting: str, params: Params) -> Params:
    """All the parameters of a setting, by its peer's names."""
    name = setting.removesuffix(ONE_THREAD)
    params = params if name == setting else params | {"num_threads": 1}
    if name in LIGHTGBM_SETTINGS:
        return lightgbm_params(params) | LIGHTGBM_SETTINGS[name]
    return xgboost_params(params) | XGBOOST_SETTINGS[name]


def rounds_of(setting: str, params: Params, train: Any, valid: Any = None) -> Rounds:
    start = lightgbm_rounds if peer_of(setting) == "LightGBM" else xgboost_rounds
    return start(params_of(setting, params), params["num_iterations"], train, valid)


def trainers(train: Table, test: Table, params: Params) -> dict[str, Callable[[], Rounds]]:
    """A way to start each setting. Each peer bins the table once, for all of its settings."""
    binned = {}
    for peer, bin_table in BINNERS.items():
        data = bin_table(train, params)
        binned[peer] = data, bin_table(test, params, data) if "metric" in params else None
    settings = [*LIGHTGBM_SETTINGS, *XGBOOST_SETTINGS]
    if params["num_threads"] > 1 and train.features.size < 10**6:  # Threads may cost them time.
        settings += [setting + ONE_THREAD for setting in settings]
    return {each: partial(rounds_of, each, params, *binned[peer_of(each)]) for each in settings}
