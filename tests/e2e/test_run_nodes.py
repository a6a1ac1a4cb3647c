"""`muster run` on several nodes, with shell scripts for commands."""

import os
import re
import signal

import pytest
from harness import is_running, lines_of, wait_for

# Notes each start in a file, and succeeds once the file `done` is there.
NOTE = "echo $TORCHELASTIC_RESTART_COUNT $RANK $WORLD_SIZE $MUSTER_HOST $$ >>starts"
WORK = f"{NOTE}; until [ -e done ]; do sleep 0.05; done"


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
    empty_cluster.kill_coordinator()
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
    muster.run("run", "--", "touch", "done", env={"MUSTER_COORDINATOR": empty_cluster.address})
    muster.finish(first)


def test_an_unused_spare_of_an_unnamed_world_fails(muster, empty_cluster):
    nodes = Nodes(empty_cluster, 2)
    nodes.arguments = ("--nodes", 2, "--", "sh", "-c", WORK)
    launchers = [nodes.start("a"), nodes.start("b")]
    nodes.hosts(0)
    other = nodes.start("c")
    nodes.await_spare()
    nodes.finish(*launchers)
    assert re.search("never ran here.*its own --world", muster.finish(other, status=1).stderr)


def test_a_frozen_node_is_replaced_and_taken_back_when_it_wakes(empty_cluster):
    empty_cluster.kill_coordinator()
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
    empty_cluster.kill_coordinator()
    if state == "lost":
        (nodes.muster.folder / "state").rename(nodes.muster.folder / "old")
    empty_cluster.start_coordinator()
    nodes.await_spare()
    nodes.finish(*launchers)
    assert nodes.starts()[-1][0] == first


def test_too_few_nodes_are_named_when_the_wait_ends(empty_cluster):
    nodes = Nodes(empty_cluster, 2, WORK, "--timeout", 1)
    assert "1 of 2 have arrived, on a" in nodes.muster.finish(nodes.start("a"), status=1).stderr


def test_nodes_must_agree_on_their_number(empty_cluster):
    Nodes(empty_cluster, 2).start("a")
    wait_for(lambda: empty_cluster.status()["worlds"])
    other = Nodes(empty_cluster, "2:4").start("b")
    assert "has size 2, not 2 to 4" in empty_cluster.muster.finish(other, status=2).stderr


def test_nodes_must_agree_on_their_command(empty_cluster):
    def assert_refused():
        stranger = Nodes(empty_cluster, 2, "touch strayed").start("other")
        assert "'w' runs another command" in empty_cluster.muster.finish(stranger, status=2).stderr

    nodes = Nodes(empty_cluster, 2)
    first = nodes.start("a")
    wait_for(lambda: empty_cluster.status()["worlds"])
    assert_refused()  # While the run gathers,
    second = nodes.start("b")
    assert nodes.hosts(0) == ["a", "b"]
    assert_refused()  # and as a spare.
    nodes.finish(first, second)
    assert len(nodes.starts()) == 2 and not (nodes.muster.folder / "strayed").exists()
