"""Fixtures for scripts/test-packages."""

import shutil
import subprocess

import pytest
from debian_root import TRAIN, Root, package
from harness import MUSTER, write_table


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """What the build folder's own command makes of TRAIN."""
    folder = tmp_path_factory.mktemp("model")
    write_table(folder / "train.csv", 5000)
    arguments = TRAIN.replace("/srv/muster/", "").split()
    subprocess.check_call([MUSTER, *arguments, "-o", "model.txt"], cwd=folder)
    return (folder / "model.txt").read_text()


@pytest.fixture
def clean_root(tmp_path):
    root = Root(tmp_path)
    yield root
    shutil.rmtree(root.folder)


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    """A running system with the .deb and Slurm."""
    root = Root(tmp_path_factory.mktemp("machine"))
    slurm = ("slurmd", "slurmctld", "slurm-client")
    root.install(package(".deb"), "systemd-sysv", "dbus", "iproute2", *slurm)
    root.run("systemctl disable slurmd slurmctld")
    with root.booted():
        yield root
    shutil.rmtree(root.folder)
