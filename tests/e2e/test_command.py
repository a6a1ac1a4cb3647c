"""The command by itself: local training, its display, and wrong calls."""

import os
import pty
import signal

import pytest
from harness import children_of, is_running, wait_for
from long_jobs import ENDLESS

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def start_endless_run(muster, train, **options):
    """Returns the process and its children, once it has loaded the data."""
    run = muster.start(*train, *ENDLESS, "--workers", 3, "--device", "cpu", "-o", "m", **options)
    assert any(line.startswith("loaded") for line in run.stderr)
    return run, children_of(run.pid)


def test_trains_and_predicts_with_sparse_plain_progress(muster, train):
    run = muster.run(*train, "--valid", "train.csv", "--output", "model.txt")
    assert run.stdout.startswith("trained 100 rounds on 2000 rows") and "auc: " in run.stdout
    assert "round 100/100" in run.stderr and run.stderr.count("round") <= 10
    assert "\x1b" not in run.stderr
    assert muster.run("predict", "model.txt", "train.csv").stdout.startswith("prediction\n")


def test_draws_a_bar_on_a_terminal(muster, train):
    screen, terminal = pty.openpty()
    muster.run(*train, "-p", "num_iterations=3", "-o", "m", stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"\r[" + b"#" * 24 + b"] round 3/3" in shown.read(1 << 16)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_behind(muster, train, how):
    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    run, children = start_endless_run(muster, train, preexec_fn=heed_interrupts)
    assert len(children) == 2
    run.send_signal(how)
    muster.finish(run, status=-how)
    wait_for(lambda: not any(map(is_running, children)))
    assert os.listdir(muster.folder) == ["train.csv"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "num_leafs=3"], "num_leafs"),
        (["-p", "num_leaves=1"], "num_leaves"),
        (["-p", "num_leaves"], "name=value"),
        (["-p", "objective=regression"], "both 'binary' and 'regression'"),
        (["--mesh", "2x2", "--workers", "3"], "--mesh 2x2"),
        (["--mesh", "2x2x2"], "ROWSxFEATURES"),
        (["--workers", "0"], "--workers"),
        (["--workers", "1000"], "at most 256"),
        (["--threads", "many"], "--threads"),
        (["--device", "tpu"], "tpu"),
        (["--coordinator", "no-port"], "HOST:PORT"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_a_wrong_training_call_is_refused(muster, train, arguments, cause):
    run = muster.run(*train, *arguments, "--output", "model.txt", status=2)
    assert cause in run.stderr and run.stdout == ""


@pytest.mark.parametrize("output", ["no/such/folder/model.txt", ".", "./train.csv"])
def test_a_bad_output_is_refused_before_any_work(muster, train, output):
    error = muster.run(*train, "--output", output, status=2).stderr
    assert output in error and "mesh" not in error


def test_other_wrong_calls(muster):
    assert "train" in muster.run(status=2).stderr
    assert "trian" in muster.run("trian", status=2).stderr
    assert "rank 9" in muster.run("mesh", "2x2", "--rank", 9, "--along=0", status=2).stderr


def test_wrong_coordinator_calls(muster):
    # The state folder cannot be made, so nothing would listen even if a check let the call through.
    coordinator = ("coordinator", "--state", "/dev/null/state")
    assert "--insecure" in muster.run(*coordinator, "--listen", "0.0.0.0:0", status=2).stderr
    assert "--lease" in muster.run(*coordinator, env={"MUSTER_LEASE": "0"}, status=2).stderr


def test_failed_runs(muster, empty_cluster, train):
    worker = ("worker", *empty_cluster.option)
    assert "no GPU" in muster.run(*worker, "--device", "cuda", env=NO_GPU, status=1).stderr
    assert (
        "no GPU" in muster.run(*train, "--device", "cuda", "-o", "m", env=NO_GPU, status=1).stderr
    )
    assert "refuses" in muster.run(*worker, "--device", "cpu", "--rack", "r" * 300, status=1).stderr
    assert "absent.csv" in muster.run(*train, "absent.csv", "-o", "m", status=1).stderr
    assert "train.csv" in muster.run("predict", "train.csv", "train.csv", status=1).stderr


def test_mesh_takes_empty_and_negative_values(muster):
    assert muster.json("mesh", "2x4", "--rank", 5, "--along=") == [5]
    assert muster.json("mesh", "2x4", "--rank", 5, "--tensor-map=-1,0") == [1, 5]


def test_version(muster):
    assert muster.run("--version").stdout.startswith("muster 0.")
