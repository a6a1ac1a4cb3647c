"""`muster run` on one node, with shell scripts for commands."""

import fcntl
import os
import signal
import sys
import time

import pytest
from harness import MUSTER, PATIENCE_SECONDS, children_of, is_running, lines_of, wait_for

# Leaves processes in its own group, in another session, and with no parent.
FAMILY = """
sleep 600 & echo $! >>pids
setsid sh -c 'trap "" TERM; sleep 600 & echo $! >>pids; wait' & echo $! >>pids
(setsid sleep 600 & echo $! >>pids)
until [ $(wc -l <pids) -ge 4 ]; do sleep 0.01; done
echo $$ >>pids
"""


def run_alone(muster, script, *options, **keywords):
    return muster.run("run", *options, "--", "sh", "-c", script, **keywords)


def descendants_of(pid):
    return [found for child in children_of(pid) for found in (child, *descendants_of(child))]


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
    assert launcher.wait(PATIENCE_SECONDS) == 1


@pytest.mark.parametrize("redirection", ["", ">&2"])
def test_a_full_pipe_does_not_outlast_the_grace(muster, redirection):
    script = f"seq 100000 {redirection} & sleep 0.2; touch ready; wait; sleep 600"
    launcher = muster.start("run", "--per-node", 2, "--stop-grace", 0.2, "--", "sh", "-c", script)
    wait_for((muster.folder / "ready").exists)
    launcher.terminate()
    assert launcher.wait(PATIENCE_SECONDS) == 1


@pytest.mark.parametrize("options", [(), ("--no-prefix",)])
def test_a_log_that_nobody_reads_holds_up_neither_a_restart_nor_a_stop(muster, options):
    script = "echo started; [ $TORCHELASTIC_RESTART_COUNT = 1 ] && touch ready && sleep 600"
    reader, writer = os.pipe()
    with open(reader), open(writer, "wb", buffering=0) as full:
        full.write(bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
        options += "--max-restarts", 1, "--stop-grace", 0.2
        launcher = muster.start("run", *options, "--", "sh", "-c", script, stderr=full)
        wait_for((muster.folder / "ready").exists)
        launcher.terminate()
        assert launcher.wait(PATIENCE_SECONDS) == 1


def test_a_complaint_about_a_peer_gives_way_to_that_peers_own_failure(muster):
    script = "[ $RANK = 1 ] && sleep 0.3 || echo Connection closed by peer >&2; exit 1"
    result = run_alone(muster, script, "--per-node", 2, status=1)
    assert "rank 1 (pid" in result.stderr.splitlines()[-1]


def test_training_does_not_wait_on_the_launchers_own_coordinator(muster, train):
    muster.run("run", "--", MUSTER, *train, "-p", "num_iterations=2", "-o", "m.txt")
    assert (muster.folder / "m.txt").read_text().startswith("tree\n")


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
    launcher.wait(PATIENCE_SECONDS)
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
