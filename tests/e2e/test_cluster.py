"""Jobs on a coordinator and workers that were started separately."""

import json
import socket

import grpc
import pytest
from harness import children_of, is_running, wait_for, write_table
from long_jobs import ENDLESS
from raw_calls import bearing, field, open_channel, own_token
from relay import Relay

SHORT = ("-p", "num_iterations=5")


def start_endless_job(cluster, muster, train):
    """Returns the client, the job's id and its workers' pids by rank, once trees are growing."""
    client = muster.start(*train, *cluster.option, *ENDLESS, "--output", "endless.txt")
    job = client.stderr.readline().split()[-1]

    def growing():
        status = cluster.status()
        return any(j["id"] == job and j["round"] > 0 for j in status["jobs"]) and status

    (world,) = wait_for(growing)["worlds"]
    return client, job, [member["pid"] for member in world["members"]]


def idle_pids(cluster):
    return {worker["pid"] for worker in cluster.status()["workers"] if worker["state"] == "idle"}


def test_trains_on_a_mesh_the_model_that_one_process_does(cluster, muster, train):
    write_table(muster.folder / "test.csv", 500, seed=1)
    job = (*train, "--valid", "test.csv", "-p", "num_iterations=20")
    run = muster.run(*job, *cluster.option, "--mesh", "2x2", "--output", "mesh.txt", "--json")
    muster.run(*job, "--output", "alone.txt")

    result = json.loads(run.stdout)
    assert result.pop("metrics")["auc"] > 0.85
    assert result.pop("seconds").keys() == {"load", "train"}
    assert result.pop("mesh") == "2x2"
    assert result == {"rows": 2000, "features": 4, "rounds": 20, "workers": 4, "recoveries": 0}
    assert "[0, 2] [1, 3]" in run.stderr and "[0, 1] [2, 3]" in run.stderr
    assert (muster.folder / "mesh.txt").read_bytes() == (muster.folder / "alone.txt").read_bytes()


def test_jobs_submitted_at_once_all_finish(cluster, muster, train):
    clients = [
        muster.start(*train, *cluster.option, *SHORT, "--workers", i % 4 + 1, "--output", f"m{i}")
        for i in range(8)
    ]
    for client in clients:
        muster.finish(client)
    assert len({(muster.folder / f"m{i}").read_bytes() for i in range(8)}) == 1


def test_bad_input_fails_once_and_spares_the_workers_and_the_output(cluster, muster, train):
    workers = {worker["pid"] for worker in cluster.status()["workers"]}
    table = muster.folder / "train.csv"
    good = table.read_bytes()
    table.write_bytes(good + b"1,caf\xe9,3,4,0\n")
    (muster.folder / "model.txt").write_text("the old model")

    run = muster.run(*train, *cluster.option, "--output", "model.txt", status=1)
    assert run.stderr.count("train.csv") == 1 and "2002" in run.stderr
    assert (muster.folder / "model.txt").read_text() == "the old model"
    table.write_bytes(good)
    muster.run(*train, *cluster.option, *SHORT, "--output", "model.txt")
    wait_for(lambda: idle_pids(cluster) == workers)


def test_a_job_outlives_its_client_and_can_be_cancelled_watched_and_fetched(cluster, muster, train):
    first, endless, _ = start_endless_job(cluster, muster, train)
    second = muster.start(*train, *cluster.option, *SHORT, "--output", "never.txt")
    queued = second.stderr.readline().split()[-1]
    assert second.stderr.readline() == "waiting for other jobs to finish\n"
    second.kill()

    assert (
        "no model"
        in muster.run("job", "fetch", queued, *cluster.option, "-o", "m", status=1).stderr
    )
    muster.run("job", "cancel", endless, *cluster.option)
    assert "cancelled" in muster.finish(first, status=1).stderr
    assert muster.json("job", "watch", queued, *cluster.option)["rounds"] == 5
    muster.run("job", "fetch", queued, "-o", "m", env={"MUSTER_COORDINATOR": cluster.address})
    assert (muster.folder / "m").read_text().count("Tree=") == 5
    states = {job["id"]: job["state"] for job in muster.json("job", "list", *cluster.option)}
    assert (states[endless], states[queued]) == ("cancelled", "succeeded")


def test_a_model_larger_than_a_grpc_message_arrives_whole(cluster, muster, train):
    params = ("num_leaves=1000", "min_data_in_leaf=1", "num_iterations=50", "learning_rate=0.01")
    job = ("train", "train.csv", "--label", "a", "--objective", "regression", "--workers", 1)
    muster.run(*job, *cluster.option, *(f"-p{param}" for param in params), "--output", "big.txt")
    model = (muster.folder / "big.txt").read_text()
    assert len(model) > 4 << 20 and model.count("Tree=") == 50
    assert muster.run("predict", "big.txt", "train.csv").stdout.count("\n") == 2001


def test_serves_health_and_reflection(cluster):
    service = b"muster.v1.Coordinator"
    with open_channel(cluster.address) as channel:
        check = channel.unary_unary("/grpc.health.v1.Health/Check")
        serving = b"\x08\x01"
        assert check(b"", timeout=10) == check(field(1, service), timeout=10) == serving
        reflect = channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        )
        list_services, describe_symbol = field(7, b"*"), field(4, service)
        with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            list(reflect(iter([describe_symbol]), timeout=10))
        auth = bearing(own_token())
        listing, description = reflect(iter([list_services, describe_symbol]), 10, auth)
    assert service in listing and b"SubmitJob" in description


def test_a_worker_that_loses_its_connection_resumes_and_delivers(empty_cluster, muster, train):
    with Relay(empty_cluster.address) as relay:
        muster.start("worker", "--coordinator", relay.address, "--device", "cpu", stderr=None)
        (worker,) = wait_for(lambda: idle_pids(empty_cluster))
        relay.cut_after(20_000)  # In the middle of the model.
        muster.run(*train, *empty_cluster.option, "--output", "resumed.txt")
        assert relay.connections == 2
        wait_for(lambda: idle_pids(empty_cluster) == {worker})
    assert (muster.folder / "resumed.txt").read_text().count("Tree=") == 100


def test_a_worker_waits_for_its_coordinator_and_both_stop_cleanly(empty_cluster, muster):
    cluster = empty_cluster
    cluster.coordinator.terminate()
    muster.finish(cluster.coordinator)
    supervisor = cluster.start_worker()
    (worker,) = wait_for(lambda: children_of(supervisor.pid))
    cluster.start_coordinator()

    listed = {"host": socket.gethostname(), "pid": worker, "device": "cpu", "state": "idle"}
    assert wait_for(lambda: cluster.status()["workers"]) == [listed]
    assert str(worker) in muster.run("status", *cluster.option).stdout
    supervisor.terminate()
    muster.finish(supervisor)
    assert not is_running(worker) and cluster.status()["workers"] == []


def test_jobs_and_models_survive_a_killed_coordinator(empty_cluster, muster, train):
    cluster = empty_cluster
    cluster.add_workers(1)
    done = muster.run(*train, *cluster.option, *SHORT, "--output", "first.txt").stderr.split()[2]
    client = muster.start(*train, *cluster.option, *SHORT, "--workers", 2, "--output", "second.txt")
    assert "submitted" in client.stderr.readline()
    cluster.kill_coordinator()
    cluster.start_coordinator()
    cluster.start_worker()

    muster.finish(client)
    muster.run("job", "fetch", done, *cluster.option, "--output", "fetched.txt")
    models = {
        (muster.folder / f"{name}.txt").read_text() for name in ("first", "second", "fetched")
    }
    assert len(models) == 1


def test_a_second_coordinator_gets_neither_the_port_nor_the_state(empty_cluster, muster):
    same_port = muster.run("coordinator", "--listen", empty_cluster.address, status=1)
    same_state = muster.run("coordinator", "--listen", "127.0.0.1:0", "--state", "state", status=1)
    assert "cannot listen" in same_port.stderr
    assert "in use by another coordinator" in same_state.stderr
