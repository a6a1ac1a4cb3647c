"""The mesh that workers choose when a job names none."""

import json
import os
import re
import signal

import numpy as np
import pytest
from long_jobs import LONG, finish_undisturbed, start_job


def chosen(log):
    return re.findall(r"chose mesh (\w+)", log)


@pytest.mark.parametrize(("rows", "features", "mesh"), [(100_000, 2, "2x1"), (300, 400, "1x2")])
def test_the_mesh_follows_the_shape_of_the_data_unless_given(muster, rows, features, mesh):
    table = np.random.default_rng(0).standard_normal((rows, 1 + features))
    np.savetxt(muster.folder / "t.csv", table, "%.3f", ",")
    job = "train", "t.csv", "--label", 0, "--objective", "regression", "--device", "cpu"
    job += "--threads", 1, "-p", "num_iterations=10"

    free = muster.run(*job, "--workers", 2, "-o", "chosen.txt", "--json")
    assert chosen(free.stderr) == [json.loads(free.stdout)["mesh"]] == [mesh]
    given = muster.run(*job, "--mesh", mesh[::-1], "-o", "given.txt", "--json")
    assert json.loads(given.stdout)["mesh"] == mesh[::-1]
    assert f"mesh {mesh[::-1]} " in given.stderr and not chosen(given.stderr)
    assert muster.json(*job, "-o", "alone.txt")["mesh"] == "1x1"
    assert (muster.folder / "chosen.txt").read_bytes() == (muster.folder / "given.txt").read_bytes()


def test_the_workers_left_after_a_loss_choose_again(empty_cluster, muster, train):
    supervisors = empty_cluster.add_workers(3)
    client, _ = start_job(empty_cluster, train, *LONG)
    os.kill(supervisors[0].pid, signal.SIGKILL)

    _, log = finish_undisturbed(muster, train, client)
    assert [np.prod(list(map(int, mesh.split("x")))) for mesh in chosen(log)] == [3, 2]
