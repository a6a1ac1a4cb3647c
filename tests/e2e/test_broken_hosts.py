"""Jobs on hosts that cannot read their files."""

import json
import re

import pytest
from harness import wait_for
from long_jobs import ENDLESS, job_of, start_job


@pytest.fixture
def add_host(empty_cluster, muster, train):
    """Starts a worker on a host whose view of the table is "sound", "unreadable" or "absent"."""
    table = muster.folder / train[1]
    table.rename(muster.folder / "view")
    table.symlink_to("/proc/self/cwd/view")

    def add(name, view):
        folder = muster.folder / name
        folder.mkdir()
        if view != "absent":
            (folder / "view").symlink_to("../view" if view == "sound" else "view")
        empty_cluster.start_worker("--host", name, cwd=folder)
        wait_for(lambda: any(each["host"] == name for each in empty_cluster.status()["workers"]))

    return add


@pytest.mark.parametrize("broken", ["a", "c"])
def test_a_job_goes_on_without_a_host_that_cannot_read(
    empty_cluster, muster, train, add_host, broken
):
    for name in "abc":
        add_host(name, "unreadable" if name == broken else "sound")
    run = muster.run(*train, *empty_cluster.option, "-o", "model.txt", "--json")
    assert re.search(rf"\(host {broken}, pid \d+\): cannot read \S+train.csv", run.stderr)
    assert json.loads(run.stdout)["recoveries"] == 1
    muster.run(*train, "-o", "plain.txt")
    assert (muster.folder / "model.txt").read_bytes() == (muster.folder / "plain.txt").read_bytes()


def test_a_job_fails_if_no_host_can_read(empty_cluster, muster, train, add_host):
    for name in "ab":
        add_host(name, "unreadable")
    run = muster.run(*train, *empty_cluster.option, "-o", "model.txt", status=1)
    assert "cannot read" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("newcomer", ["a", "c"])
def test_a_newcomer_without_the_files_costs_no_trees(empty_cluster, train, add_host, newcomer):
    add_host("b", "sound")
    start_job(empty_cluster, train, *ENDLESS)
    add_host(newcomer, "absent")
    wait_for(lambda: job_of(empty_cluster)["recoveries"])
    reached = job_of(empty_cluster)["round"]
    wait_for(lambda: job_of(empty_cluster)["round"] > reached + 100)
    job = job_of(empty_cluster)
    assert (job["state"], job["workers"], job["recoveries"]) == ("running", 1, 1)
