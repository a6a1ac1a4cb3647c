"""The package as a whole. scripts/check-install tries it as pip installs it."""

import subprocess
import sys

import pytest
from harness import PATIENCE_SECONDS, REPOSITORY

import muster

EXAMPLES = REPOSITORY / "examples/python"


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, text=True, timeout=PATIENCE_SECONDS, **options)


def test_carries_the_command():
    assert muster.__version__ in python("-m", "muster", "--version")


def test_training_imports_nothing_but_numpy():
    loaded = python("-c", "import muster, sys; muster.train, muster.Client; print(*sys.modules)")
    assert not {"pandas", "pyarrow", "scipy", "sklearn", "torch"} & set(loaded.split())


def test_every_name_is_documented():
    assert all(getattr(muster, name).__doc__ for name in dir(muster))


@pytest.mark.parametrize("order", ["muster._core grpc pyarrow", "pyarrow grpc muster._core"])
def test_works_beside_other_copies_of_its_libraries(order, tmp_path):
    python(REPOSITORY / "tests/python/import_orders.py", *order.split(), cwd=tmp_path)


@pytest.mark.parametrize("example", ["train.py", "search.py"])
def test_examples_in_one_process(example, tmp_path):
    assert "AUC" in python(EXAMPLES / example, cwd=tmp_path)


def test_example_on_ranks():
    launcher = "-m", "muster", "run", "--per-node", 2, "--"
    assert "2 ranks" in python(*launcher, sys.executable, EXAMPLES / "train_on_ranks.py")


def test_example_without_arguments_shows_its_usage():
    with pytest.raises(subprocess.CalledProcessError) as caught:
        python(EXAMPLES / "submit.py", stderr=subprocess.STDOUT)
    assert "HOST:PORT FILE LABEL" in caught.value.output


def test_example_on_a_cluster(cluster, train, tmp_path):
    output = python(EXAMPLES / "submit.py", cluster.address, "train.csv", "y", cwd=tmp_path)
    assert "succeeded" in output
    assert muster.Model.load(tmp_path / "model.txt").feature_names == ["a", "b", "c", "d"]
