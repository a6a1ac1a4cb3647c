"""Training with each rank of a world passing its own rows."""

import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from harness import PATIENCE_SECONDS
from learning import smooth_table

from muster import Classifier, Dataset, Ranker, Regressor, dist, train

# The second rank has no rows, and the third has more than its share.
STARTS = [0, 600, 600, 6000]
PARAMS = {"num_iterations": 6, "bin_construct_sample_cnt": 1000, "min_data_per_group": 10}
RANDOM, X, Y = smooth_table(0, STARTS[-1])
WEIGHTS, SCORES = RANDOM.random(len(Y)), RANDOM.normal(size=(len(Y), 3))
# The first rank sees only some of the words and of the classes.
CLASSES = np.where(np.arange(len(Y)) < 600, Y > 0, np.digitize(Y, [-0.5, 0.5]))
FRAME = pd.DataFrame(X).add_prefix("x").assign(word=np.array(["c", "b", "a"])[CLASSES])
FRAME.loc[::3, "word"] = None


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


def train_own_rows(rank):
    return train_all(slice(STARTS[rank], STARTS[rank + 1]), distributed=True)


def make_mistakes(rank):
    """Each is one rank's alone, and all must hear of it and be able to go on."""
    params = PARAMS | {"objective": "regression"}
    right = {"params": params, "data": X, "label": Y}
    messages = []
    for mistake in (
        {"label": np.where(np.arange(len(Y)) == 5, np.inf, Y)},
        {"data": X[:, 1:]},
        {"weight": WEIGHTS},
        {"params": params | {"eta": 0.2}},
        {"params": params | {"eta": -1}},
    ):
        with pytest.raises(ValueError) as caught:
            train(**right | (mistake if rank == 1 else {}), distributed=True)
        messages.append(str(caught.value))
    return messages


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
        for mistake in mistakes:
            with pytest.raises((TypeError, ValueError), match="^rank 1: "):
                call(**right | (mistake if rank == 1 else {}), distributed=True)


def train_in_a_group(rank):
    if rank == 1:
        return None
    group = dist.get_world().create_group("ends", [0, 2])
    rows = slice(STARTS[rank], STARTS[rank + 1])
    return train(PARAMS | {"objective": "l2"}, X[rows], Y[rows], distributed=group).to_string()


def train_for_ever():
    def announce(number, metrics):
        if number == 1:
            print("training", flush=True)

    params = {"objective": "l2", "num_iterations": 10**9, "learning_rate": 1e-6}
    train(params, X, Y, callback=announce, distributed=True)


@pytest.fixture
def start_ranks(empty_cluster):
    processes = []

    def start(size, task):
        for rank in range(size):
            command = [sys.executable, __file__, empty_cluster.address, str(size), str(rank), task]
            processes.append(
                subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            )
        return processes

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "e2e"), prepend=":")
        yield start
    for process in processes:
        with process:
            process.kill()


def test_ranks_get_the_model_of_all_their_rows_and_each_others_errors(start_ranks):
    expected = train_all(slice(None), distributed=False)
    of_group = train(PARAMS | {"objective": "l2"}, X, Y).to_string()
    for rank, process in enumerate(start_ranks(3, "check")):
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == 0, errors.decode()
        messages, models, group_model = pickle.loads(output)
        assert models == expected
        assert group_model == (None if rank == 1 else of_group)
        assert messages[0] == "the data of rank 1, row 5: the label inf is not finite"
        assert "rank 1 has 5 columns where rank 0 has 6 columns" in messages[1]
        assert "rank 1 has weights where rank 0 has no weights" in messages[2]
        assert "rank 1 has the parameters" in messages[3]
        assert "learning_rate must be" in messages[4]


def test_ctrl_c_on_one_rank_ends_all(start_ranks):
    first, second = start_ranks(2, "for ever")
    assert second.stdout.readline() == b"training\n"
    second.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in second.communicate(timeout=PATIENCE_SECONDS)[1]
    assert b"rank 1" in first.communicate(timeout=PATIENCE_SECONDS)[1].splitlines()[-1]


if __name__ == "__main__":
    address, size, rank, task = sys.argv[1:]
    rank = dist.init(address, size=int(size), rank=int(rank)).rank
    if task == "for ever":
        train_for_ever()
    make_mistakes_in_python(rank)
    results = make_mistakes(rank), train_own_rows(rank), train_in_a_group(rank)
    dist.barrier()
    sys.stdout.buffer.write(pickle.dumps(results))
