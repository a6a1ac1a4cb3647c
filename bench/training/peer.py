"""LightGBM and XGBoost: their settings, and how each bins a table and trains on it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import lightgbm
import xgboost
from workloads import QUERY_ROWS, Array, Table

Params = dict[str, Any]  # By LightGBM's names.
Predictor = Callable[[Any], Array]
# Yields after each round, and does no work in between.
Rounds = Iterator[Predictor]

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


def categories_of(params: Params) -> list[int]:
    return [int(column) for column in params.get("categorical_feature", "").split(",") if column]


def queries_of(table: Table, params: Params) -> list[int] | None:
    is_ranking = params["objective"] == "lambdarank"
    return [QUERY_ROWS] * (len(table.labels) // QUERY_ROWS) if is_ranking else None


def lightgbm_params(params: Params) -> Params:
    return {name: params[name] for name in params.keys() - {"categorical_feature"}} | {
        "verbose": -1
    }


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


def lightgbm_rounds(params: Params, train: Any, valid: Any) -> Rounds:
    booster = lightgbm.Booster(params, train)
    if valid is not None:
        booster.add_valid(valid, "valid")
    for _ in range(params["num_iterations"]):
        booster.update()
        if valid is not None:
            booster.eval_valid()
        yield booster.predict  # type: ignore[misc]


def xgboost_rounds(params: Params, rounds: int, train: Any, valid: Any) -> Rounds:
    booster = xgboost.Booster(params, [train] if valid is None else [train, valid])
    for number in range(rounds):
        booster.update(train, number)
        if valid is not None:
            booster.eval(valid)
        yield partial(booster.inplace_predict, validate_features=False)


def trainers(train: Table, test: Table, params: Params) -> dict[str, Callable[[], Rounds]]:
    """A way to start each setting. Each peer bins the table once, for all of its settings."""

    def binned(bin_table: Callable[..., Any]) -> tuple[Any, Any]:
        data = bin_table(train, params)
        return data, bin_table(test, params, data) if "metric" in params else None

    for_lightgbm, for_xgboost = binned(bin_for_lightgbm), binned(bin_for_xgboost)
    variants = {"": params}
    if params["num_threads"] > 1 and train.features.size < 10**6:  # Threads may cost them time.
        variants[", 1 thread"] = params | {"num_threads": 1}
    starts: dict[str, Callable[[], Rounds]] = {}
    for suffix, each in variants.items():
        for name, setting in LIGHTGBM_SETTINGS.items():
            theirs = lightgbm_params(each) | setting
            starts[name + suffix] = partial(lightgbm_rounds, theirs, *for_lightgbm)
        for name, setting in XGBOOST_SETTINGS.items():
            theirs, rounds = xgboost_params(each) | setting, params["num_iterations"]
            starts[name + suffix] = partial(xgboost_rounds, theirs, rounds, *for_xgboost)
    return starts
