"""`muster world`, `group` and `check`, and the shell sessions in the docs."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import grpc
import pytest
from harness import MUSTER, PATIENCE_SECONDS, REPOSITORY, Cluster, own_home, wait_for, write_table
from raw_calls import CALLS, bearing, open_channel, own_token

PATH = os.pathsep.join(
    [str(MUSTER.parent), str(REPOSITORY / ".deps/grpcurl/bin"), os.environ["PATH"]]
)


def abridges(shown, actual):
    """Whether `shown` is `actual` with fields, or the last objects of a list, left out."""
    if isinstance(shown, dict):
        return all(key in actual and abridges(value, actual[key]) for key, value in shown.items())
    if isinstance(shown, list) and shown and isinstance(shown[0], dict):
        return len(shown) <= len(actual) and all(map(abridges, shown, actual))
    return shown in ("...", actual)


def replay(page, cluster, folder):
    """Runs a page's console blocks in one shell, compares the outputs, and returns the script."""
    text = "".join(re.findall(r"```console\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL))
    steps = re.findall(r"^\$ (.*\n(?:    .*\n)*)((?:[^$].*\n)*)", text, re.MULTILINE)
    script = "".join(f"{command}echo @@\n" for command, _ in steps)
    printed = subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env={"PATH": PATH, "MUSTER_COORDINATOR": cluster.address} | own_home(),
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    for (command, shown), actual in zip(steps, printed.split("@@\n")[:-1], strict=True):
        if shown.startswith("{"):
            assert abridges(json.loads(shown), json.loads(actual)), (command, actual)
        else:
            assert actual == shown, command
    return script


def test_the_documented_grpcurl_calls(cluster, tmp_path):
    if shutil.which("grpcurl", path=PATH) is None:
        pytest.skip("grpcurl is not installed")
    write_table(tmp_path / "train.csv", 500)
    called = set(re.findall(r"^call (\w+)", replay("docs/api.md", cluster, tmp_path), re.MULTILINE))
    assert set(CALLS) - called == {"Attend", "ReportExit"}


def test_the_documented_commands(cluster, tmp_path):
    assert "muster group run" in replay("docs/commands.md", cluster, tmp_path)


@contextmanager
def reserved(cluster, *options):
    """Yields a function that runs `muster group` on a reserved world."""
    cluster.muster.run("world", "create", "w", *options, *cluster.option)
    try:
        yield lambda command, *words, **expected: cluster.muster.run(
            "group", command, "w", *words, *cluster.option, **expected
        )
    finally:
        cluster.muster.run("world", "destroy", "w", *cluster.option)


def test_every_collective_from_the_command_line(cluster):
    big = 2**64 - 1
    cases = {
        "all-reduce 1 2 4 --op average --type int32": [[2], [2], [2]],
        "all-reduce 1e308 1e308 0": [["Infinity"]] * 3,
        "reduce 1.5 2 3 --op product --root 2 --type bfloat16": [[], [], [9]],
        f"broadcast {big} --root 1 --type uint64": [[big]] * 3,
        "reduce-scatter 1,2,3 1,2,3 1,2,3 --counts 2,0,1 --type float16": [[3, 6], [], [9]],
        "all-to-all 1,2,3 4,5,6 7,8,9 --type uint8": [[1, 4, 7], [2, 5, 8], [3, 6, 9]],
        "send -128 --root 2 --peer 1 --type int8": [[], [-128], []],
        "send-receive 1 2 3": [[3], [1], [2]],
        "barrier": [[], [], []],
    }
    with reserved(cluster) as group:
        for ranks in ("3,0,2", "1,2,3"):
            group("create", "g", "--ranks", ranks)
            for call, expected in cases.items():
                assert json.loads(group("run", "g", *call.split(), "--json").stdout) == expected
            group("destroy", "g")
        assert "no group 'g'" in group("run", "g", "barrier", status=1).stderr
        assert "not one of all-reduce" in group("run", "world", "gather", status=2).stderr
        assert "'x' is no value" in group("run", "world", "broadcast", "x", status=2).stderr


def test_a_killed_worker_ends_its_world_and_is_named(empty_cluster, muster):
    empty_cluster.add_workers(2)
    victim = muster.json("world", "create", "w", *empty_cluster.option)["members"][1]["pid"]
    os.kill(victim, signal.SIGKILL)
    wait_for(lambda: muster.json("world", "list", *empty_cluster.option) == [])
    error = muster.run("group", "list", "w", *empty_cluster.option, status=1).stderr
    assert f"pid {victim}) was lost" in error


def test_check_verifies_and_times_every_axis(cluster):
    check = cluster.muster.json("check", "--mesh", "dp=1,tp=3", "--bytes", "1MiB", *cluster.option)
    assert check["correct"] and len(check["members"]) == 3
    factors = {
        timing["collective"]: timing["bus_bandwidth"] / timing["algorithm_bandwidth"]
        for timing in check["timings"]
        if timing["axis"] == "tp" and timing["collective"] != "barrier"
    }
    expected = {"all-reduce": 4 / 3, "reduce": 1, "broadcast": 1, "send-receive": 1}
    expected |= dict.fromkeys(["all-gather", "reduce-scatter", "all-to-all"], 2 / 3)
    assert factors == pytest.approx(expected)
    assert "5 needed" in cluster.muster.run("check", "--mesh", 5, *cluster.option, status=1).stderr


@contextmanager
def throttled(pid):
    """Lets a process run for about a twentieth of the time."""
    done = threading.Event()

    def throttle():
        while not done.is_set():
            os.kill(pid, signal.SIGSTOP)
            time.sleep(0.02)
            os.kill(pid, signal.SIGCONT)
            time.sleep(0.001)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_check_names_a_throttled_worker(cluster):
    slow = cluster.status()["workers"][2]["pid"]
    with throttled(slow):
        report = cluster.muster.run("check", "--bytes", "256KiB", *cluster.option).stdout
    assert re.search(rf"^slow-rank: rank 2 \(host \S+, pid {slow}, cpu\)", report, re.MULTILINE)


def test_an_interrupted_check_frees_its_workers(cluster):
    client = cluster.muster.start("check", "--mesh", "1x" * 30 + "4", *cluster.option)
    wait_for(lambda: cluster.status()["worlds"])
    client.kill()
    wait_for(lambda: {worker["state"] for worker in cluster.status()["workers"]} == {"idle"})
    assert cluster.status()["worlds"] == []


def test_an_open_call_does_not_hold_up_the_coordinators_end(muster):
    cluster = Cluster(muster)
    cluster.start_coordinator("--lease", 1000)
    cluster.add_workers(1)
    os.kill(cluster.status()["workers"][0]["pid"], signal.SIGSTOP)
    muster.start("check", *cluster.option)
    wait_for(lambda: cluster.status()["worlds"])
    cluster.coordinator.terminate()
    muster.finish(cluster.coordinator)


def test_every_call_answers_empty_and_malformed_requests(empty_cluster):
    generator = random.Random(0)
    auth = bearing(own_token())
    with open_channel(empty_cluster.address) as channel:
        for name in CALLS:
            call = channel.stream_stream(f"/muster.v1.Coordinator/{name}")
            for messages in ([], [b""], *([generator.randbytes(n)] for n in range(1, 12))):
                responses = call(iter(messages), PATIENCE_SECONDS, auth)
                with suppress(grpc.RpcError):
                    list(responses)
                assert responses.code() != grpc.StatusCode.DEADLINE_EXCEEDED, name
    assert empty_cluster.status() == {"workers": [], "worlds": [], "jobs": []}
