"""`muster run`, with shell scripts for commands."""

import os
import re
import signal
import sys
import time

import pytest
from harness import MUSTER, children_of, is_running, wait_for

# Notes each start in a file, and succeeds once the file `done` is there.
NOTE = "echo $TORCHELASTIC_RESTART_COUNT $RANK $WORLD_SIZE $MUSTER_HOST $$ >>starts"
WORK = f"{NOTE}; until [ -e done ]; do sleep 0.05; done"
# Leaves processes in its own group, in another session, and with no parent.
FAMILY = """
sleep 600 & echo $! >>pids
setsid sh -c 'trap "" TERM; sleep 600 & echo $! >>pids; wait' & echo $! >>pids
(setsid sleep 600 & echo $! >>pids)
until [ $(wc -l <pids) -ge 4 ]; do sleep 0.01; done
echo $$ >>pids
"""


class Nodes:
    """The launchers of one world."""

    def __init__(self, cluster, nodes, script=WORK, *options):
        self.cluster = cluster
        self.muster = cluster.muster
        self.arguments = ("--world", "w", "--nodes", nodes, *options, "--", "sh", "-c", script)

    def start(self, host, *options):
        option = self.cluster.option
        return self.muster.start("run", *option, "--host", host, *options, *self.arguments)

    def starts(self):
        """(restart, rank, world size, host, pid) for each process so far."""
        rows = map(str.split, lines_of(self.muster.folder / "starts"))
        return sorted(tuple(int(word) if word.isdigit() else word for word in row) for row in rows)

    def hosts(self, restart):
        """By rank, once all of that attempt's processes have started."""

        def complete():
            found = [start for start in self.starts() if start[0] == restart]
            return found and len(found) == found[0][2] and [start[3] for start in found]

        return wait_for(complete)

    def attempt_of(self, size):
        """Its restart count, once an attempt runs with that many processes."""
        restart = wait_for(lambda: [start for start in self.starts() if start[2] == size])[0][0]
        self.hosts(restart)
        return restart

    def await_spare(self):
        wait_for(lambda: any("spares" in world for world in self.cluster.status()["worlds"]))

    def finish(self, *launchers):
        (self.muster.folder / "done").touch()
        return [self.muster.finish(launcher) for launcher in launchers]


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


def kill_coordinator(cluster):
    cluster.coordinator.kill()
    cluster.coordinator.wait()


def run_alone(muster, script, *options, **keywords):
    return muster.run("run", *options, "--", "sh", "-c", script, **keywords)


def descendants_of(pid):
    return [found for child in children_of(pid) for found in (child, *descendants_of(child))]


def test_ranks_follow_the_topology_and_get_torchruns_variables(empty_cluster):
    nodes = Nodes(empty_cluster, 3, "env")
    launchers = [
        nodes.start("node66", "--per-node", 2),
        nodes.start("node1", "--per-node", 1, "--rack", "b"),
        nodes.start("node7", "--per-node", 3),
    ]
    output = "".join(result.stdout for result in nodes.finish(*launchers))
    ranks = [dict(re.findall(rf"^\[rank {r}\] (\w+)=(.*)$", output, re.M)) for r in range(6)]

    def column(name):
        return " ".join(variables.get(name, "-") for variables in ranks)

    assert column("MUSTER_HOST") == "node7 node7 node7 node66 node66 node1"
    assert column("RANK") == column("ROLE_RANK") == column("MUSTER_RANK") == "0 1 2 3 4 5"
    assert column("LOCAL_RANK") == "0 1 2 0 1 0"
    assert column("LOCAL_WORLD_SIZE") == "3 3 3 2 2 1"
    assert column("GROUP_RANK") == "0 0 0 1 1 2"
    if "OMP_NUM_THREADS" not in os.environ:
        assert column("OMP_NUM_THREADS") == "1 1 1 1 1 -"
    shared = {
        "WORLD_SIZE": "6",
        "ROLE_WORLD_SIZE": "6",
        "GROUP_WORLD_SIZE": "3",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": ranks[0]["MASTER_PORT"],
        "TORCHELASTIC_RUN_ID": "w",
        "TORCHELASTIC_RESTART_COUNT": "0",
    }
    assert all(shared.items() <= variables.items() for variables in ranks)


def test_a_server_can_listen_on_the_master_port(muster):
    listen = "import os, socket; e = os.environ; socket.create_server((e[%r], int(e[%r])))"
    muster.run("run", "--", sys.executable, "-c", listen % ("MASTER_ADDR", "MASTER_PORT"))


def test_the_command_gets_its_words_as_typed(muster):
    words = ["[a,b]", "--x=", "", "--", "--help", "a b", "$RANK"]
    result = muster.run("run", "--no-prefix", "--", "printf", "<%s>", *words)
    assert result.stdout == "".join(f"<{word}>" for word in words)


def test_lines_stay_whole_and_on_their_stream(muster):
    script = "for i in 1 2 3; do head -c 100000 /dev/zero | tr '\\0' $RANK; echo; done; "
    result = run_alone(muster, script + "echo e >/dev/stderr; printf last", "--per-node", 3)
    lines = [f"[rank {r}] {text}" for r in range(3) for text in [str(r) * 100000] * 3 + ["last"]]
    assert sorted(result.stdout.splitlines()) == sorted(lines)
    assert result.stderr.count("] e\n") == 3


def test_progress_bars_and_odd_bytes_pass(muster):
    with open(muster.folder / "out", "wb") as out:
        run_alone(muster, r"printf '\r1\r2\r\n\n\377\n'", stdout=out)
    expected = b"\r[rank 0] 1\r[rank 0] 2\r\n[rank 0] \n[rank 0] \xff\n"
    assert (muster.folder / "out").read_bytes() == expected


def test_a_closed_output_ends_a_command_that_writes_for_ever(muster):
    launcher = muster.start("run", "--", "yes")
    launcher.stdout.close()
    assert launcher.wait(60) == 1


def test_every_node_names_the_first_failure(empty_cluster):
    fail = "until [ -e fail ]; do sleep 0.02; done; echo out of tea >&2; exit 7"
    script = f"{NOTE}; if [ $RANK = 3 ]; then {fail}; fi; trap 'exit 9' TERM; sleep 600 & wait"
    nodes = Nodes(empty_cluster, 2, script, "--per-node", 2)
    launchers = [nodes.start("a"), nodes.start("b")]
    nodes.hosts(0)
    launchers.append(nodes.start("spare"))
    nodes.await_spare()
    (nodes.muster.folder / "fail").touch()
    for launcher in launchers:
        verdict = nodes.muster.finish(launcher, status=1).stderr.splitlines()[-1]
        assert re.search(r"host b.*rank 3 .* exited with status 7.*out of tea", verdict)
    assert len(nodes.starts()) == 4


def test_a_complaint_about_a_peer_gives_way_to_that_peers_own_failure(muster):
    script = "[ $RANK = 1 ] && sleep 0.3 || echo Connection closed by peer >&2; exit 1"
    result = run_alone(muster, script, "--per-node", 2, status=1)
    assert "rank 1 (pid" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(("allowed", "status"), [(1, 1), (2, 0)])
def test_failures_restart_all_nodes_up_to_the_limit(empty_cluster, allowed, status):
    # Rank 0 has long succeeded when rank 1 fails.
    script = f"{NOTE}; [ $RANK = 0 ] || {{ sleep 0.2; [ $TORCHELASTIC_RESTART_COUNT = 2 ]; }}"
    nodes = Nodes(empty_cluster, 2, script, "--max-restarts", allowed)
    for launcher in [nodes.start("a"), nodes.start("b")]:
        nodes.muster.finish(launcher, status)
    assert len(nodes.starts()) == 2 * (allowed + 1)


@pytest.mark.parametrize("victim", ["a", "b"])
@pytest.mark.parametrize("how", ["launcher", "ranks first", "drain"])
def test_survivors_go_on_without_a_lost_node(empty_cluster, victim, how):
    # Only a lease would outlast the test's patience.
    kill_coordinator(empty_cluster)
    empty_cluster.start_coordinator("--lease", 600)
    nodes = Nodes(empty_cluster, "2:3", WORK.replace("0.05", "0.2"))
    launchers = {host: nodes.start(host) for host in "abc"}
    first = nodes.attempt_of(3)
    lost = launchers.pop(victim)
    if how == "ranks first":
        os.kill(next(s[4] for s in nodes.starts() if s[::3] == (first, victim)), signal.SIGKILL)
    lost.send_signal(signal.SIGTERM if how == "drain" else signal.SIGKILL)
    assert nodes.hosts(first + 1) == list(launchers)
    assert not any(is_running(start[4]) for start in nodes.starts() if start[0] == first)
    for result in nodes.finish(*launchers.values()):
        assert f"host {victim}" in result.stderr


def test_a_spare_takes_a_lost_nodes_place_and_another_leaves_at_the_end(empty_cluster):
    nodes = Nodes(empty_cluster, 2)
    lost, survivor = nodes.start("b"), nodes.start("c")
    nodes.hosts(0)
    spare = nodes.start("d")
    nodes.await_spare()
    idle = nodes.start("a")
    wait_for(lambda: len(empty_cluster.status()["worlds"][0]["spares"]) == 2)
    lost.kill()
    assert nodes.hosts(1) == ["c", "d"]
    results = nodes.finish(survivor, spare, idle)
    assert ["never ran here" in result.stderr for result in results] == [False, False, True]
    assert len(nodes.starts()) == 4


def test_single_nodes_without_a_world_do_not_meet(muster, empty_cluster):
    first = muster.start("run", *empty_cluster.option, "--", "sh", "-c", WORK)
    wait_for((muster.folder / "starts").exists)
    run_alone(muster, "touch done", env={"MUSTER_COORDINATOR": empty_cluster.address})
    muster.finish(first)


def test_an_unused_spare_of_an_unnamed_world_fails(muster, empty_cluster):
    nodes = Nodes(empty_cluster, 2)
    nodes.arguments = ("--nodes", 2, "--", "sh", "-c", WORK)
    launchers = [nodes.start("a"), nodes.start("b")]
    nodes.hosts(0)
    other = muster.start("run", *empty_cluster.option, "--nodes", 2, "--", "true")
    nodes.await_spare()
    nodes.finish(*launchers)
    assert re.search("never ran here.*its own --world", muster.finish(other, status=1).stderr)


def test_training_does_not_wait_on_the_launchers_own_coordinator(muster, train):
    muster.run("run", "--", MUSTER, *train, "-p", "num_iterations=2", "-o", "m.txt")
    assert (muster.folder / "m.txt").read_text().startswith("tree\n")


def test_a_frozen_node_is_replaced_and_taken_back_when_it_wakes(empty_cluster):
    kill_coordinator(empty_cluster)
    empty_cluster.start_coordinator("--lease", 1)
    nodes = Nodes(empty_cluster, "1:2")
    frozen = nodes.start("a")
    assert nodes.hosts(0) == ["a"]
    other = nodes.start("b")
    assert nodes.hosts(1) == ["a", "b"]
    frozen.send_signal(signal.SIGSTOP)
    assert nodes.hosts(2) == ["b"]
    frozen.send_signal(signal.SIGCONT)
    assert nodes.hosts(3) == ["a", "b"]
    nodes.finish(frozen, other)


@pytest.mark.parametrize("state", ["kept", "lost"])
def test_a_coordinator_restart_disturbs_nothing(empty_cluster, state):
    nodes = Nodes(empty_cluster, "1:2")
    launchers = [nodes.start("b"), nodes.start("c")]
    first = nodes.attempt_of(2)
    launchers.append(nodes.start("a"))
    nodes.await_spare()
    kill_coordinator(empty_cluster)
    if state == "lost":
        (nodes.muster.folder / "state").rename(nodes.muster.folder / "old")
    empty_cluster.start_coordinator()
    nodes.await_spare()
    nodes.finish(*launchers)
    assert nodes.starts()[-1][0] == first


def test_too_few_nodes_are_named_when_the_wait_ends(empty_cluster):
    nodes = Nodes(empty_cluster, 2, WORK, "--timeout", 1)
    assert "1 of 2 have arrived, on a" in nodes.muster.finish(nodes.start("a"), status=1).stderr


def test_signals_are_passed_on_and_the_grace_is_kept(muster):
    script = """
    trap 'echo notice >>heard' USR1
    trap 'sleep 0.2; echo stop >>heard; [ $RANK = 0 ] && exit 0' INT
    echo ready >>heard
    while :; do sleep 0.05; done
    """
    launcher = muster.start("run", "--per-node", 2, "--stop-grace", 1, "--", "sh", "-c", script)
    heard = muster.folder / "heard"
    wait_for(lambda: len(lines_of(heard)) == 2)
    launcher.send_signal(signal.SIGUSR1)
    wait_for(lambda: len(lines_of(heard)) == 4)
    launcher.send_signal(signal.SIGINT)
    assert "stopped by signal 2" in muster.finish(launcher, status=1).stderr
    assert lines_of(heard) == ["ready"] * 2 + ["notice"] * 2 + ["stop"] * 2


@pytest.mark.parametrize("end", ["success", "failure", "kill", "kill the group", "two interrupts"])
def test_no_descendant_is_left(muster, end):
    ending = {"success": "", "failure": "exit 1"}.get(end, "trap '' INT; wait")
    launcher = muster.start(
        *("run", "--restart-grace", 0.1, "--stop-grace", 600, "--", "sh", "-c", FAMILY + ending),
        start_new_session=True,
    )
    wait_for(lambda: len(lines_of(muster.folder / "pids")) == 5)
    family = [*map(int, lines_of(muster.folder / "pids")), *descendants_of(launcher.pid)]
    if end == "kill":
        launcher.kill()
    elif end == "kill the group":
        os.killpg(launcher.pid, signal.SIGKILL)
    elif end == "two interrupts":
        launcher.send_signal(signal.SIGINT)
        time.sleep(0.1)
        launcher.send_signal(signal.SIGINT)
    launcher.wait(60)
    wait_for(lambda: not any(map(is_running, family)))


def test_a_killed_keeper_takes_its_command_along(muster):
    script = "sleep 600 & echo $! $$ $PPID >>pids; wait"
    launcher = muster.start("run", "--", "sh", "-c", script)
    *family, keeper = map(int, wait_for(lambda: lines_of(muster.folder / "pids"))[0].split())
    os.kill(keeper, signal.SIGKILL)
    assert "killed by signal 9" in muster.finish(launcher, status=1).stderr
    wait_for(lambda: not any(map(is_running, family)))


@pytest.mark.parametrize("target", [["job/script.py"], ["-u", "-m", "job.script"]])
def test_preloading_is_done_before_each_start(muster, target):
    (muster.folder / "job").mkdir()
    (muster.folder / "job/slow.py").write_text(
        "import os; RANK = os.environ.get('RANK'); print(os.getpid(), file=open('pids', 'a'))"
    )
    module = "job.slow" if "-m" in target else "slow"
    (muster.folder / "job/script.py").write_text(
        f"import os, sys, {module} as slow\n"
        "restart, rank = os.environ['TORCHELASTIC_RESTART_COUNT'], os.environ['RANK']\n"
        "if restart == '0': sys.exit(1)\n"
        "print(__name__, os.path.basename(sys.argv[0]), sys.argv[1:], slow.RANK, rank)"
    )
    options = "--per-node", 2, "--max-restarts", 1, "--preload", f"json,{module}"
    result = muster.run("run", *options, "--", sys.executable, *target, "-x", "")
    expected = [f"[rank {r}] __main__ script.py ['-x', ''] None {r}" for r in range(2)]
    assert sorted(result.stdout.splitlines()) == expected
    assert not any(is_running(int(pid)) for pid in lines_of(muster.folder / "pids"))


def test_a_module_that_cannot_be_preloaded_is_the_cause(muster):
    result = muster.run("run", "--preload", "absent", "--", sys.executable, "x.py", status=1)
    assert "No module named 'absent'" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a command after --"),
        (["python", "x.py", "--lr", 3], "python x.py --lr 3; put -- before the command"),
        (["--nproc-per-node", 2, "--", "true"], "use --per-node"),
        (["--nproc_per_node=2", "x.py"], "use --per-node"),
        (["--nnodes=2", "--", "true"], "use --nodes"),
        (["--lr", 3, "--", "true"], "its own options come after --"),
        (["--", "train.py"], "put `python` before it"),
        (["--nodes", "3:2", "--", "true"], "N or MIN:MAX"),
        (["--nodes", "2:", "--", "true"], "N or MIN:MAX"),
        (["--preload", "torch", "--", "sh", "x"], "python SCRIPT"),
        (["--per-node", 0, "--", "true"], "--per-node"),
        (["--stop-grace", "nan", "--", "true"], "--stop-grace"),
        (["--world", "a b", "--", "true"], "the world name"),
    ],
)
def test_a_wrong_call_is_refused(muster, arguments, message):
    assert message in muster.run("run", *arguments, status=2).stderr


def test_nodes_must_agree_on_their_number(empty_cluster):
    Nodes(empty_cluster, 2).start("a")
    wait_for(lambda: empty_cluster.status()["worlds"])
    other = Nodes(empty_cluster, "2:4").start("b")
    assert "has size 2, not 2 to 4" in empty_cluster.muster.finish(other, status=2).stderr
