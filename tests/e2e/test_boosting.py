"""Early stopping, sampling, constraints, continuing, and configuration files."""

import lightgbm
import numpy as np
import pytest
from learning import fit, options, save, smooth_table

REGRESSION = {"objective": "regression"}


@pytest.fixture
def table(muster):
    _, x, y = smooth_table(0, 3000)
    save(muster.folder / "t.csv", y[:1000], x[:1000])
    save(muster.folder / "v.csv", y[1000:2000], x[1000:2000])
    save(muster.folder / "w.csv", y[2000:], x[2000:])
    return x[:1000], y[:1000]


def test_early_stopping_keeps_the_best_round(muster, table):
    params = REGRESSION | {"learning_rate": 0.6, "num_iterations": 500, "early_stopping_round": 5}
    # The third worker has no validation rows of the second set.
    (muster.folder / "w.csv").write_text("".join((muster.folder / "w.csv").open().readlines()[:2]))
    command = "train", "t.csv", "--label", 0, "-o", "m.txt", "--workers", 3, *options(params)
    result = muster.json(*command, "--valid", "v.csv")
    longer = fit(
        muster, REGRESSION | {"learning_rate": 0.6, "num_iterations": result["rounds"] + 5}
    )
    valid = np.loadtxt(muster.folder / "v.csv", delimiter=",")
    errors = [
        np.sqrt(np.mean((longer.predict(valid[:, 1:], num_iteration=i + 1) - valid[:, 0]) ** 2))
        for i in range(longer.num_trees())
    ]
    assert result["rounds"] == np.argmin(errors) + 1
    assert result["metrics"] == pytest.approx({"rmse": min(errors)})

    both = muster.json(*command, "--valid", "v.csv,w.csv", "-p", "is_training_metric=true")
    assert set(both["metrics"]) == {"rmse", "valid_2.rmse", "training.rmse"}
    assert lightgbm.Booster(model_file=muster.folder / "m.txt").num_trees() == both["rounds"]
    assert "needs --valid" in muster.run(*command, status=2).stderr


def test_sampling_takes_the_shares_asked_for(muster, table):
    params = REGRESSION | {"subsample": 0.5, "subsample_freq": 2, "colsample_bytree": 0.34}
    trees = [t["tree_structure"] for t in fit(muster, params).dump_model()["tree_info"]]
    rows = [tree["internal_count"] for tree in trees]
    assert rows[0::2] == rows[1::2] and len(set(rows)) > 10
    assert np.mean(rows) == pytest.approx(500, abs=15)

    def features(node):
        if "split_feature" not in node:
            return set()
        return (
            {node["split_feature"]} | features(node["left_child"]) | features(node["right_child"])
        )

    assert max(len(features(tree)) for tree in trees) == 2
    assert set().union(*map(features, trees)) == set(range(6))

    by_node = fit(muster, REGRESSION | {"feature_fraction_bynode": 0.1}).dump_model()["tree_info"]
    assert len({tree["tree_structure"]["split_feature"] for tree in by_node}) == 6
    assert max(len(features(tree["tree_structure"])) for tree in by_node) == 6


def test_monotone_constraints_hold_everywhere(muster, table):
    model = fit(muster, REGRESSION | {"monotone_constraints": "1,0,0,-1,0,0"}, "--mesh", "2x2")
    for feature, sign in ((0, 1), (3, -1)):
        sweeps = np.repeat(table[0][:50], 100, axis=0)
        sweeps[:, feature] = np.tile(np.linspace(-3, 3, 100), 50)
        assert (sign * np.diff(model.predict(sweeps).reshape(50, 100))).min() >= 0


def test_a_continued_model_is_the_one_trained_in_one_go(muster, table):
    whole = fit(muster, REGRESSION | {"num_iterations": 10}).predict(table[0])
    first = fit(muster, REGRESSION | {"num_iterations": 6}).predict(table[0])
    continued = fit(muster, REGRESSION | {"num_iterations": 4}, "--input-model", "m.txt")
    assert continued.num_trees() == 10
    np.testing.assert_allclose(continued.predict(table[0]), whole, atol=1e-9)

    np.savetxt(muster.folder / "t.csv.init", first)
    rest = fit(muster, REGRESSION | {"num_iterations": 4})
    np.testing.assert_allclose(first + rest.predict(table[0]), whole, atol=1e-9)


def test_a_lightgbm_configuration_file(muster, table):
    (muster.folder / "train.conf").write_bytes(
        b"\xef\xbb\xbftask = train\r\n# positions do not count the label\r\nignore_column = 0,1\r\n"
        b"data = t.csv\r\nvalid_data = v.csv\r\nnum_trees = 50  # overridden\r\nmetric = l1,l2\r\n"
        b"tree_learner = serial\r\nnum_machines = 1\r\nlocal_listen_port = 12400\r\n"
    )
    result = muster.json("train", "--config", "train.conf", "-p", "n_estimators=3")
    assert (result["rounds"], result["features"], set(result["metrics"])) == (3, 4, {"l1", "l2"})
    model = (muster.folder / "LightGBM_model.txt").read_text()
    assert "feature_names=Column_3 Column_4 Column_5 Column_6" in model

    (muster.folder / "train.conf").write_text("data = t.csv\nlerning_rate = 1\n")
    error = muster.run("train", "--config", "train.conf", status=2).stderr
    assert "train.conf, line 2" in error and "did you mean learning_rate?" in error
