"""muster.Client against a real cluster."""

import os
import signal
import sys
import threading

import pytest
from harness import write_table

from muster import Client, Error, train

PARAMS = {"objective": "binary", "num_iterations": 20}


def test_a_job_gives_the_model_of_one_process(cluster, tmp_path):
    path = write_table(tmp_path / "t.csv", 2000)
    client = Client(cluster.address)
    job = client.submit(PARAMS, path, "y", ignore=[3], valid=path, mesh="2x2", job_id="first")
    seen = []
    model = job.result(on_change=seen.append)

    expected = train(PARAMS, path, "y", ignore=[3], valid=path)
    assert model.to_string() == expected.to_string()
    assert model.metrics == expected.metrics
    assert (seen[-1].state, seen[-1].round, seen[-1].workers) == ("succeeded", 20, 4)
    assert client.job("first").status() == seen[-1]
    assert seen[-1] in client.jobs()
    assert len(client.status()["workers"]) == 4


@pytest.mark.filterwarnings("error")
def test_an_id_that_gives_a_finished_job_is_warned_of(cluster, tmp_path):
    path = write_table(tmp_path / "t.csv", 200)
    client = Client(cluster.address)
    first = client.submit(PARAMS, path, "y", job_id="nightly").result()
    write_table(path, 200, seed=1)
    with pytest.warns(UserWarning, match="job nightly ended earlier"):
        again = client.submit(PARAMS, path, "y", job_id="nightly")
    assert again.result().to_string() == first.to_string()


def test_failures_name_their_cause(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("MUSTER_COORDINATOR", cluster.address)
    client = Client()
    path = write_table(tmp_path / "t.csv", 100)
    with pytest.raises(ValueError, match="did you mean"):
        client.submit(PARAMS | {"num_leafs": 2}, path, "y")
    with pytest.raises(Error, match='no column "z"'):
        client.submit(PARAMS, path, "z").result()
    with pytest.raises(Error, match="outside the worker's --data-root"):
        client.submit(PARAMS, "/elsewhere/t.csv", "y").result()
    with pytest.raises(Error, match="absent") as caught:
        client.job("absent").status()
    assert caught.value.code == "NOT_FOUND"
    (tmp_path / "token").write_text("x" * 40)
    with pytest.raises(PermissionError):
        Client(token_file=tmp_path / "token").jobs()


def test_a_wait_ends_without_ending_the_job(empty_cluster, tmp_path):
    job = Client(empty_cluster.address).submit(PARAMS, write_table(tmp_path / "t.csv", 100), "y")
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.1)
    assert job.status().state == "queued"

    empty_cluster.kill_coordinator()
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        job.wait()

    empty_cluster.start_coordinator()
    job.cancel()
    with pytest.raises(Error) as caught:
        job.result()
    assert caught.value.code == "CANCELLED"


def test_the_launchers_own_coordinator_is_refused(muster):
    result = muster.run(
        "run", "--", sys.executable, "-c", "import muster; muster.Client()", status=1
    )
    assert "has no workers" in result.stderr
