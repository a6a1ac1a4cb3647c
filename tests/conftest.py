"""Fixtures for tests of the muster command and the Python package. MUSTER_BIN names the binary."""

import os
import signal
from contextlib import closing

import pytest
from harness import REPOSITORY, Cluster, Muster, write_table

# A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Keeps the token that coordinators make out of the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "MUSTER_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def package_path():
    """Lets the Python processes that tests start import the built package."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(REPOSITORY / "build/python"), prepend=os.pathsep)
        yield


@pytest.fixture
def muster(tmp_path):
    """Runs the command in the test's own folder."""
    with closing(Muster(tmp_path)) as runner:
        yield runner


@pytest.fixture
def empty_cluster(muster):
    """A coordinator of the test's own, with no workers yet."""
    cluster = Cluster(muster)
    cluster.start_coordinator()
    return cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A coordinator with 4 workers, shared by a module's tests: leave it in good health."""
    with closing(Muster(tmp_path_factory.mktemp("cluster"))) as runner:
        cluster = Cluster(runner)
        cluster.start_coordinator()
        cluster.add_workers(4)
        yield cluster


@pytest.fixture
def train(tmp_path):
    """The arguments that train a classifier on a small table in the test's folder."""
    write_table(tmp_path / "train.csv", 2000)
    return "train", "train.csv", "--label", "y", "--objective", "binary"


@pytest.fixture(scope="session")
def shared():
    """The folder of sample data and cases beside the checkout."""
    folder = REPOSITORY.parent / "shared"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
