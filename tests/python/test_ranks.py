"""Training with each rank of a world passing its own rows."""

import pickle
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from harness import PATIENCE_SECONDS
from learning import smooth_table
from ranks import run_ranks, start_rank

from muster import Classifier, Dataset, Error, Ranker, Regressor, dist, train

# The second rank has no rows, and the third has more than its share.
STARTS = [0, 600, 600, 6000]
PARAMS = {"num_iterations": 6, "bin_construct_sample_cnt": 1000, "min_data_per_group": 10}
RANDOM, X, Y = smooth_table(0, STARTS[-1])
WEIGHTS, SCORES = RANDOM.random(len(Y)), RANDOM.normal(size=(len(Y), 3))
# The first rank sees only some of the words and of the classes.
CLASSES = np.where(np.arange(len(Y)) < 600, Y > 0, np.digitize(Y, [-0.5, 0.5]))
FRAME = pd.DataFrame(X).add_prefix("x").assign(word=np.array(["c", "b", "a"])[CLASSES])
FRAME.loc[::3, "word"] = None
WIDE = RANDOM.normal(size=(300, 400))


def train_all(rows, distributed):
    """Models of every kind, with their metrics."""
    multiclass = PARAMS | {"objective": "multiclass", "bagging_fraction": 0.8, "bagging_freq": 1}
    data = Dataset(FRAME[rows], CLASSES[rows], WEIGHTS[rows], init_score=SCORES[rows])
    first = train(multiclass, data, valid=data, distributed=distributed)
    sparse = scipy.sparse.csr_array(np.where(X > 1, X, 0)[rows])
    sizes = [20] * (len(Y[rows]) // 20)
    ranker = Ranker(n_estimators=5)
    coded = pa.table(FRAME.astype({"word": "category"}))[rows]
    models = [
        first,
        train(multiclass, data, valid=data, init_model=first, distributed=distributed),
        train({"objective": "l1", "n_iter": 5}, sparse, Y[rows], distributed=distributed),
        train({"objective": "l2", "n_iter": 5}, coded, Y[rows], distributed=distributed),
        Classifier(n_estimators=5).fit(X[rows], CLASSES[rows], distributed=distributed).model_,
        ranker.fit(X[rows], CLASSES[rows], group=sizes, distributed=distributed).model_,
    ]
    return [(model.to_string(), model.metrics) for model in models]


def train_wide(rows, distributed):
    """On a table for which ranks do better to share out the features."""
    return train(
        PARAMS | {"objective": "l2"}, WIDE[rows], 0, valid=WIDE[rows], distributed=distributed
    )


def save_models(world):
    rows = slice(STARTS[world.rank], STARTS[world.rank + 1])
    models = {"all": train_all(rows, distributed=True)}
    models["wide"] = train_wide(slice(100 * world.rank, 100 * world.rank + 100), distributed=True)
    if world.rank != 1:
        ends = world.create_group("ends", [2, 0])
        half = slice(150 * ends.rank, 150 * ends.rank + 150)
        models["wide in a group"] = train_wide(half, ends)
    Path(f"models{world.rank}").write_bytes(pickle.dumps(models))
    dist.barrier()


def test_ranks_get_the_model_of_all_their_rows_on_a_mesh_that_suits_them(muster):
    run_ranks(muster, save_models, 3)
    expected = train_all(slice(None), distributed=False)
    wide = train_wide(slice(None), distributed=False)
    for rank in range(3):
        models = pickle.loads((muster.folder / f"models{rank}").read_bytes())
        assert models.pop("all") == expected
        assert len(models) == (1 if rank == 1 else 2)
        for model, mesh in zip(models.values(), ["1x3", "1x2"], strict=False):
            assert (model.to_string(), model.metrics) == (wide.to_string(), wide.metrics)
            assert model.notes[-1].startswith(f"chose mesh {mesh}")


def make_mistakes_in_the_core(rank):
    params = PARAMS | {"objective": "regression"}
    right = {"params": params, "data": X, "label": Y}
    for mistake, message in (
        (
            {"label": np.where(np.arange(len(Y)) == 5, np.inf, Y)},
            "^the data of rank 1, row 5: the label inf is not finite$",
        ),
        ({"data": X[:, 1:]}, "rank 1 has 5 columns where rank 0 has 6 columns"),
        ({"weight": WEIGHTS}, "rank 1 has weights where rank 0 has no weights"),
        ({"params": params | {"eta": 0.2}}, "rank 1 has the parameters"),
        ({"params": params | {"eta": -1}}, "learning_rate must be"),
    ):
        with pytest.raises(ValueError, match=message):
            train(**right | (mistake if rank == 1 else {}), distributed=True)


def make_mistakes_in_python(rank):
    """The core never sees these. If one raised on its rank alone, later calls would mispair."""
    params = PARAMS | {"objective": "regression"}
    rows = {"X": X, "y": CLASSES}
    for call, right, mistakes in (
        (
            train,
            {"params": params, "data": X, "label": Y},
            [{"data": None}, {"data": []}, {"data": Y}, {"valid": "a.csv"}, {"init_model": "none"}]
            + [{"data": pd.DataFrame(X).iloc[:, ::-1]}]
            + [{"params": params | wrong} for wrong in ({1: 2}, {"eta": {}}, {"eta": "\udc80"})],
        ),
        (Regressor().fit, rows, [{"X": Y}, {"y": None}, {"sample_weight": 1}]),
        (Classifier().fit, rows, [{"X": []}, {"y": [None]}, {"eval_set": [(X, CLASSES + 5)]}]),
        (Ranker().fit, rows | {"group": [len(X)]}, [{"group": None}, {"eval_set": [(X, CLASSES)]}]),
    ):
        for mistake in [*mistakes, {"no_such_keyword": 1}]:
            with pytest.raises((TypeError, ValueError), match="^rank 1: "):
                call(**right | (mistake if rank == 1 else {}), distributed=True)


def pass_rows_that_do_not_go_together(rank):
    """Each rank's rows are right by themselves."""
    params = PARAMS | {"objective": "regression"}
    with pytest.raises(ValueError, match="^rank 1 has a column 3, which rank 0 has not"):
        train(params, pd.DataFrame(X)[[0, 1, 3 if rank == 1 else 2]], Y, distributed=True)

    def train_on(*cells_by_rank):
        column = pd.Categorical(np.resize(np.array(cells_by_rank[rank], object), len(Y)))
        return train(params, {"c": column}, Y, distributed=True)

    for cells, message in (
        ((["NA", "US"], [None, "US"], ["US"]), "is read as missing"),
        ((["NA", "US"], ["US"], ["None", "US"]), "is read as missing"),
        ((["01"], ["2"], ["1"]), '"01" and "1" are the same number'),
    ):
        with pytest.raises(ValueError, match=message):
            train_on(*cells)
    train_on(["NA", "US"], ["NA", "DE"], ["US"])
    train_on(["01", "1"], ["a"], ["1"])


def make_mistakes(world):
    make_mistakes_in_python(world.rank)
    make_mistakes_in_the_core(world.rank)
    pass_rows_that_do_not_go_together(world.rank)
    dist.barrier()


def test_all_ranks_hear_of_ones_mistake_and_can_go_on(muster):
    run_ranks(muster, make_mistakes, 3)


def train_for_ever(world):
    def announce(number, metrics):
        if number == 1:
            print("training", flush=True)

    params = {"objective": "l2", "num_iterations": 10**9, "learning_rate": 1e-6}
    train(params, X, Y, callback=announce, distributed=True)


def test_ctrl_c_on_one_rank_ends_all(empty_cluster):
    first, second = (
        start_rank(empty_cluster, train_for_ever, stderr=subprocess.PIPE, size=2, rank=rank)
        for rank in range(2)
    )
    assert second.stdout.readline() == "training\n"
    second.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in second.communicate(timeout=PATIENCE_SECONDS)[1]
    assert "rank 1" in first.communicate(timeout=PATIENCE_SECONDS)[1].splitlines()[-1]


def fail_in_a_callback(world):
    def fail(number, metrics):
        if world.rank == 0 and number == 3:
            raise KeyError

    # Two features make at most two blocks, and their many bins make it worth it.
    params = {"objective": "l2", "num_iterations": 5, "max_bin": 1000, "min_data_in_bin": 1}
    arguments = params, X[:300, :2], Y[:300]
    assert train(*arguments, distributed=True).notes[-1].startswith("chose mesh 2x2")
    with pytest.raises(KeyError if world.rank == 0 else Error):
        train(*arguments, callback=fail, distributed=True)
    # Nobody leaves, which would wake the others, until all have raised.
    world.store.set(f"raised {world.rank}", "")
    for rank in range(world.size):
        world.store.get(f"raised {rank}")


def test_a_callbacks_exception_reaches_every_row_and_column_of_a_mesh(muster):
    run_ranks(muster, fail_in_a_callback, 4)
