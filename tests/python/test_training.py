"""muster.train and its models."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest
from learning import options, save, smooth_table

from muster import Dataset, Error, Model, train

_, X, Y = smooth_table(0, 3000)
CLASSES = np.digitize(Y, [-0.5, 0.5])
SHORT = {"objective": "regression", "num_iterations": 10}


def test_weights_queries_and_scores_are_those_of_side_files(muster):
    random = np.random.default_rng(1)
    weights, scores = random.random(len(Y)), random.normal(size=len(Y))
    save(muster.folder / "t.csv", CLASSES, X)
    for suffix, values in {"weight": weights, "init": scores, "query": [30] * 100}.items():
        np.savetxt(muster.folder / f"t.csv.{suffix}", values, fmt="%.17g")
    params = SHORT | {"objective": "lambdarank", "eval_at": 3}
    result = muster.json(
        "train", "t.csv", "--valid", "t.csv", "--label", 0, "-o", "m.txt", *options(params)
    )

    queries = [f"q{row // 30}" for row in range(len(Y))]
    rows = Dataset(np.column_stack([CLASSES, X]), 0, weights, queries, scores)
    model = train(params, rows, valid=rows)
    assert model.to_string() == (muster.folder / "m.txt").read_text()
    assert model.metrics == result["metrics"]


def test_early_stopping_history_and_callback():
    calls = []
    params = {"objective": "regression", "n_estimators": 500, "eta": 0.5, "early_stopping": 5}
    model = train(
        params | {"metric": ["l1", "rmse"], "first_metric_only": True},
        X[:2000],
        Y[:2000],
        valid=[(X[2000:], Y[2000:]), Dataset(X[:2000], Y[:2000])],
        callback=lambda number, metrics: calls.append((number, metrics["l1"])),
    )
    curve = model.history["l1"]
    assert calls == list(curve.items())
    assert model.num_rounds == min(curve, key=curve.get) == len(curve) - 5
    assert model.metrics["l1"] == pytest.approx(np.abs(model.predict(X[2000:]) - Y[2000:]).mean())
    assert model.metrics["valid_2.l1"] < model.metrics["l1"]


def test_continuing_adds_trees(tmp_path):
    params = SHORT | {"objective": "multiclass"}
    first = train(params, X, CLASSES)
    first.save(tmp_path / "m.txt")
    continued = train(params, X, CLASSES, init_model=tmp_path / "m.txt")
    scores = first.predict(X, raw=True)
    rest = train(params, X, CLASSES, init_score=scores)
    assert continued.num_rounds == 20
    assert continued.predict(X, raw=True) == pytest.approx(scores + rest.predict(X, raw=True))


@pytest.mark.parametrize(("objective", "labels"), [("binary", Y > 0), ("multiclass", CLASSES)])
def test_lightgbm_agrees_with_a_saved_model(tmp_path, objective, labels):
    model = train(SHORT | {"objective": objective}, X, labels)
    model.save(tmp_path / "m.txt")
    booster = lightgbm.Booster(model_file=tmp_path / "m.txt")
    assert np.allclose(model.predict(X), booster.predict(X), rtol=0, atol=1e-12)
    assert np.array_equal(model.predict(X[:1]), model.predict(X)[:1])
    contributions = model.explain(X)
    assert np.allclose(contributions.reshape(len(X), -1), booster.predict(X, pred_contrib=True))
    assert np.allclose(contributions.sum(axis=-1), model.predict(X, raw=True))
    assert np.allclose(model.importance(), booster.feature_importance("gain"))
    assert np.array_equal(model.importance("split"), booster.feature_importance("split"))
    assert model.objective == objective


def test_a_model_survives_a_file_a_string_and_a_pickle(tmp_path):
    model = train(SHORT, X, Y, valid=(X, Y))
    model.save(tmp_path / "m.txt")
    unpickled = pickle.loads(pickle.dumps(model))
    assert unpickled.history == model.history
    for copy in unpickled, Model.load(tmp_path / "m.txt"), Model.from_string(model.to_string()):
        assert np.array_equal(copy.predict(X), model.predict(X))
    with pytest.raises(ValueError):
        Model.from_string(model.to_string()[:900])
    with pytest.raises(FileNotFoundError, match="absent.txt"):
        Model.load(tmp_path / "absent.txt")
    with pytest.raises(Error, match="absent.csv") as caught:
        model.predict(tmp_path / "absent.csv")
    assert pickle.loads(pickle.dumps(caught.value)).code == "NOT_FOUND"


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"num_leafs": 3}, "did you mean num_leaves"),
        ({"n_estimators": 3}, "num_iterations is given as both"),
        ({"linear_tree": True}, "not supported"),
        ({"categorical_feature": [0]}, "arguments"),
        ({"device": "tpu"}, "not auto, cpu, cuda"),
        ({"objective": None}, "objective is missing"),
        ({"early_stopping_round": 3}, "needs a validation set"),
    ],
)
def test_a_wrong_parameter_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        train(SHORT | params, X, Y)


def test_a_gpu_gives_the_same_model_and_is_never_quietly_replaced():
    expected = train(SHORT, X, Y).to_string()
    assert train(SHORT | {"device": "auto"}, X, Y).to_string() == expected
    with pytest.raises(Error, match="device cuda"):
        train(SHORT | {"device": "cuda:99"}, X, Y)


def test_a_callbacks_exception_ends_training():
    with pytest.raises(ZeroDivisionError):
        train(SHORT, X, Y, callback=lambda number, metrics: 1 / (3 - number))


def test_other_threads_run_and_ctrl_c_ends_training():
    def interrupt():
        time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt).start()
        train(SHORT | {"num_iterations": 10**9, "learning_rate": 1e-6}, X, Y)


def test_a_program_can_end_while_daemon_threads_are_in_calls():
    script = """
import muster, numpy, threading
rows = numpy.arange(4000.0).reshape(-1, 2)
model = muster.train({"objective": "l2"}, rows, rows[:, 0])
store = muster.dist.init().store
def repeat(call, *arguments):
    while True:
        call(*arguments)
def train(callback):
    muster.train({"objective": "l2", "n_iter": 10**7, "eta": 1e-6}, rows, 0, callback=callback)
for task in (
    (model.predict, rows),
    (model.predict, rows[:1]),
    (store.get, "never set"),
    (train, lambda *_: None),
    (train, lambda *_: threading.Event().wait(0.01)),
):
    threading.Thread(target=repeat, args=task, daemon=True).start()
threading.Event().wait(0.1)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def train_text(threads):
    return train(SHORT | {"num_threads": threads}, np.tile(X, (9, 1)), np.tile(Y, 9)).to_string()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_children_get_the_same_model():
    with ThreadPoolExecutor(3) as pool:
        (expected,) = set(pool.map(train_text, [1, 2, 0]))
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply_async(train_text, [2]).get(60) == expected
