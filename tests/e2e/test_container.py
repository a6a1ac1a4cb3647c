"""What a container needs of the command: its limits, its node's name and a health check."""

import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import MUSTER, Cluster, wait_for, write_table

UNSHARE = "unshare --map-root-user --mount"
JOB = ("--label", "y", "--objective", "binary", "-p", "num_iterations=5", "--output", "model.txt")


def own_group(controller):
    """Where this process's group lies under /sys/fs/cgroup. Version 2 has no controller."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            return Path(controller, group.lstrip("/"))
    pytest.skip("the kernel does not use that version of control groups")


@pytest.fixture
def limited(muster):
    """Gives the options that start the command with `files` in place of its control group's."""
    if subprocess.run([*UNSHARE.split(), "true"]).returncode != 0:
        pytest.skip("this user cannot make mount namespaces")

    def options(controller, files):
        group = muster.folder / "groups" / own_group(controller)
        group.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (group / name).write_text(text + "\n")
        inside = shlex.quote('mount --bind groups /sys/fs/cgroup && exec "$0" "$@"')
        wrapper = muster.folder / "limited"
        wrapper.write_text(f'#!/bin/sh\nexec {UNSHARE} sh -c {inside} "{MUSTER}" "$@"\n')
        wrapper.chmod(0o755)
        return {"executable": wrapper}

    return options


@pytest.mark.parametrize(
    ("controller", "files", "cores"),
    [
        ("", {"cpu.max": "50000 100000"}, 1),
        ("", {"cpu.max": "150000 100000"}, 2),
        ("", {"cpu.max": "max 100000"}, None),
        ("cpu", {"cpu.cfs_quota_us": "200000", "cpu.cfs_period_us": "200000"}, 1),
        ("cpu", {"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_job_has_no_more_threads_than_the_cpu_limit(muster, limited, controller, files, cores):
    present = len(os.sched_getaffinity(0))
    cluster = Cluster(muster)
    cluster.start_coordinator()
    worker = muster.start("worker", *cluster.option, "--device=cpu", **limited(controller, files))
    write_table(muster.folder / "train.csv", 200)
    muster.run("train", "train.csv", *JOB, *cluster.option)
    worker.terminate()
    assert (
        f"threads for this job: {min(cores or present, present)}\n" in muster.finish(worker).stderr
    )


@pytest.mark.parametrize(
    ("controller", "name"), [("", "memory.max"), ("memory", "memory.limit_in_bytes")]
)
def test_a_job_past_the_memory_limit_is_refused(muster, limited, controller, name):
    write_table(muster.folder / "train.csv", 20000)
    options = limited(controller, {name: str(2**20)})
    error = muster.run("train", "train.csv", *JOB, "--device=cpu", status=1, **options).stderr
    assert "where 1 MiB is available" in error


def test_ranks_follow_the_nodes_that_workers_report(muster, empty_cluster):
    worker = ("worker", *empty_cluster.option, "--device=cpu")
    muster.start(*worker, "--host", "node66")
    muster.start(*worker, env={"MUSTER_HOST": "node7", "MUSTER_ZONE": ""})
    wait_for(lambda: len(empty_cluster.status()["workers"]) == 2)
    world = muster.json("world", "create", "all", *empty_cluster.option)
    assert [member["host"] for member in world["members"]] == ["node7", "node66"]


def test_health_needs_no_token_and_fails_for_a_frozen_coordinator(muster, empty_cluster):
    health = ("health", *empty_cluster.option)
    assert muster.run(*health, env={"MUSTER_HOME": "/nonexistent"}).stdout == "serving\n"
    empty_cluster.coordinator.send_signal(signal.SIGSTOP)
    assert empty_cluster.address in muster.run(*health, status=1).stderr


def test_a_client_follows_a_coordinator_whose_name_was_absent(muster):
    if subprocess.run([*UNSHARE.split(), "--net", "ip", "link"]).returncode != 0:
        pytest.skip("this user cannot make network namespaces")
    write_table(muster.folder / "t.csv", 200)
    hosts = muster.folder / "hosts"
    hosts.touch()
    setup = "ip link set lo up; mount --bind hosts /etc/hosts; echo; exec sleep infinity"
    holder = muster.start_program(*UNSHARE.split(), "--net", "sh", "-ec", setup)
    assert holder.stdout.readline()
    enter = ("nsenter", "--target", holder.pid, "-U", "-m", "-n", "-w", "--preserve-credentials")

    def start(*arguments):
        variables = {"MUSTER_COORDINATOR": "service:7420", "MUSTER_INSECURE": "1"}
        return muster.start_program(*enter, MUSTER, *arguments, env=variables)

    def start_coordinator(address):
        coordinator = start("coordinator", "--listen", f"{address}:7420", "--state", "state")
        assert coordinator.stdout.readline().startswith("listening")
        hosts.write_text(f"{address} service\n")
        return coordinator

    first = start_coordinator("127.0.0.2")
    client = start("train", "t.csv", *JOB)
    assert client.stderr.readline().startswith("submitted")
    hosts.write_text("")
    first.kill()
    time.sleep(3.5)  # After which the client has replaced its channel.
    start_coordinator("127.0.0.3")
    start("worker", "--device", "cpu")
    assert "trained 5 rounds" in muster.finish(client).stdout
