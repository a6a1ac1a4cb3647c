"""Jobs that lose workers, their coordinator or their disk."""

import gzip
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import Cluster, children_of, is_running, wait_for
from long_jobs import ENDLESS, LONG, ROUNDS, finish_undisturbed, job_of, start_job


@pytest.mark.parametrize("rank", [0, 2])
def test_a_killed_worker_is_named_and_changes_nothing(empty_cluster, muster, train, rank):
    empty_cluster.add_workers(4)
    client, pids = start_job(empty_cluster, train, *LONG, "--mesh", "2x2")
    os.kill(pids[rank], signal.SIGKILL)

    result, log = finish_undisturbed(muster, train, client)
    assert f"rank {rank} (host {socket.gethostname()}, pid {pids[rank]}) was lost" in log
    assert result["recoveries"] == 1 and "heartbeats" not in log


def test_a_job_shrinks_waits_below_its_minimum_and_grows_back(empty_cluster, muster, train):
    cluster = empty_cluster
    killed, drained, _ = cluster.add_workers(3)
    (worker,) = children_of(killed.pid)
    start_job(cluster, train, *ENDLESS, "--mesh", "1x3", "--min-workers", 2)
    killed.kill()
    wait_for(lambda: job_of(cluster)["workers"] == 2 and not is_running(worker))
    drained.terminate()
    muster.finish(drained)
    wait_for(lambda: "needs 2" in job_of(cluster).get("waiting_for", ""))
    reached = job_of(cluster)["round"]
    for workers in 2, 3:
        cluster.start_worker()
        wait_for(lambda workers=workers: job_of(cluster)["workers"] == workers)
    assert job_of(cluster)["round"] > reached


def test_a_frozen_worker_shows_in_status_is_dropped_and_cannot_disturb(muster, train):
    cluster = Cluster(muster)
    cluster.start_coordinator("--lease", 4)
    cluster.add_workers(2)
    client, (_, frozen) = start_job(cluster, train, *LONG)
    os.kill(frozen, signal.SIGSTOP)

    (stall,) = wait_for(lambda: cluster.status()["worlds"][0].get("stalls"))
    assert (stall["arrived"], stall["missing"]) == ([0], [1])
    assert f"pid {frozen}) has not arrived" in muster.run("status", *cluster.option).stdout
    wait_for(lambda: job_of(cluster)["recoveries"])
    os.kill(frozen, signal.SIGCONT)
    result, log = finish_undisturbed(muster, train, client)
    assert f"pid {frozen}) was lost: it stopped sending" in log and result["recoveries"] == 1
    wait_for(lambda: not is_running(frozen))


def test_changed_input_is_an_error(empty_cluster, muster, train):
    empty_cluster.add_workers(2)
    client, pids = start_job(empty_cluster, train, *ENDLESS)
    table = muster.folder / "train.csv"
    text = table.read_text()
    spot = text.index("1", 20_000)  # Outside the pieces that a fingerprint samples.
    table.write_text(text[:spot] + "2" + text[spot + 1 :])
    os.kill(pids[1], signal.SIGKILL)
    assert f"changed since the job began, starting with {table}" in muster.finish(client, 1).stderr


def test_changed_weights_of_compressed_data_are_an_error_whatever_its_name(
    empty_cluster, muster, train
):
    (muster.folder / "train.GZ").write_bytes(gzip.compress((muster.folder / train[1]).read_bytes()))
    weights = muster.folder / "train.weight"
    weights.write_text("1\n2\n" * 1000)
    empty_cluster.add_workers(2)
    client, pids = start_job(empty_cluster, ("train", "train.GZ", *train[2:]), *ENDLESS)
    weights.write_text("2\n1\n" * 1000)
    os.kill(pids[1], signal.SIGKILL)
    assert f"starting with {weights}" in muster.finish(client, 1).stderr


def is_asleep(pid):
    """Whether the process has all but stopped using the CPU."""

    def ticks():
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))

    before = ticks()
    time.sleep(0.3)
    return ticks() == before


@pytest.mark.parametrize("rank_0_dies", [False, True])
def test_a_job_ends_while_the_coordinator_is_down(muster, train, capfd, rank_0_dies):
    cluster = Cluster(muster)
    cluster.start_coordinator()
    cluster.add_workers(2)
    client, pids = start_job(cluster, train, *LONG)
    cluster.kill_coordinator()
    wait_for(lambda: is_asleep(pids[0]))
    if rank_0_dies:
        os.kill(pids[0], signal.SIGKILL)
    cluster.start_coordinator("--lease", 2)

    result, _ = finish_undisturbed(muster, train, client)
    assert result["recoveries"] == rank_0_dies
    cluster.kill_coordinator()
    if rank_0_dies:
        assert f"workers, from round {ROUNDS}" in capfd.readouterr().err


def test_a_reserved_world_and_its_groups_survive_a_restart(empty_cluster, muster):
    cluster = empty_cluster
    cluster.add_workers(2)
    muster.run("world", "create", "w", *cluster.option)
    muster.run("group", "create", "w", "g", "--ranks", "1,0", *cluster.option)
    for _ in range(2):
        sums = muster.json("group", "run", "w", "g", "all-reduce", "1", "2", *cluster.option)
        assert sums == [[3], [3]]
        cluster.kill_coordinator()
        cluster.start_coordinator()


def test_a_named_job_is_submitted_once(empty_cluster, muster, train):
    empty_cluster.add_workers(1)
    job = (*train, *empty_cluster.option, "--id", "nightly", "-o", "m")
    assert "submitted job nightly" in muster.run(*job).stderr
    again = muster.run(*job).stderr
    assert "job nightly ended earlier" in again and "submitted job" not in again
    assert [job["id"] for job in empty_cluster.status()["jobs"]] == ["nightly"]
    assert "another spec" in muster.run(*job, "-p", "num_leaves=5", status=1).stderr


def test_a_full_disk_is_reported_and_costs_nothing(empty_cluster, muster, train):
    cluster = empty_cluster
    cluster.add_workers(3)
    cluster.kill_coordinator()
    usual = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    cluster.coordinator = muster.start(
        "coordinator", "--listen", cluster.address, "--state", "state", restore_signals=False
    )
    signal.signal(signal.SIGXFSZ, usual)
    assert cluster.coordinator.stdout.readline().startswith("listening")
    wait_for(lambda: len(cluster.status()["workers"]) == 3)
    client, _ = start_job(cluster, train, *LONG)
    limits = resource.prlimit(cluster.coordinator.pid, resource.RLIMIT_FSIZE, (1, -1))

    assert any("cannot store its state" in line for line in client.stderr)
    refusal = muster.run(*train, *cluster.option, "-o", "other.txt", status=1).stderr
    assert "cannot store its state" in refusal and "state.db" in refusal
    resource.prlimit(cluster.coordinator.pid, resource.RLIMIT_FSIZE, limits)
    result, _ = finish_undisturbed(muster, train, client)
    assert result["recoveries"] == 0 and len(cluster.status()["jobs"]) == 1


def test_a_state_file_that_is_no_database_is_refused(muster):
    (muster.folder / "state").mkdir()
    (muster.folder / "state/state.db").write_text("not a database, " * 100)
    run = muster.run("coordinator", "--listen", "127.0.0.1:0", "--state", "state", status=1)
    assert "state.db is damaged" in run.stderr


def test_a_local_run_recovers_and_can_be_resumed(muster, train):
    job = (*train, *LONG, "--workers", 3, "--state", "kept", "-o", "model.txt", "--json")
    run = muster.start(*job)
    assert any(line.startswith("round") for line in run.stderr)
    victim = children_of(run.pid)[0]
    os.kill(victim, signal.SIGKILL)
    assert any(f"pid {victim}) was lost" in line for line in run.stderr)
    run.kill()
    run.wait()

    assert "another command" in muster.run(*job, "-p", "max_bin=9", status=2).stderr
    _, log = finish_undisturbed(muster, train, muster.start(*job))
    assert "recovering from round" in log and "from round 0" not in log
    assert os.listdir(muster.folder / "kept") == []


def test_a_short_chaos_run():
    if subprocess.run(["unshare", "--map-root-user", "--net", "ip", "link"]).returncode != 0:
        pytest.skip("this user cannot make network namespaces")
    subprocess.check_call([sys.executable, Path(__file__).with_name("chaos.py"), "--runs", "4"])
