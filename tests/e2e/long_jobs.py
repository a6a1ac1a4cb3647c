"""Jobs that last long enough for a test to disturb them."""

import json
import os
import signal

from harness import wait_for

ROUNDS = 10000  # Enough that a job is still running when a test gets to disturb it.
LONG = ("-p", f"num_iterations={ROUNDS}", "-p", "learning_rate=0.01", "-p", "num_leaves=8")
LONG += ("-p", "bagging_fraction=0.7", "-p", "bagging_freq=3")
ENDLESS = ("-p", "num_iterations=1000000", "-p", "learning_rate=1e-6", "-p", "num_leaves=4")


def job_of(cluster):
    return (cluster.status()["jobs"] or [{"round": 0}])[-1]


def start_job(cluster, train, *options):
    """Returns the client, and its workers' pids by rank, once trees have been stored."""
    brake = wait_for(lambda: cluster.status()["workers"])[0]["pid"]
    client = cluster.muster.start(*train, *cluster.option, *options, "-o", "model.txt", "--json")

    def worlds_once_trees_are_stored():
        # The job stands still while we look, so that a slow answer cannot let it finish.
        os.kill(brake, signal.SIGSTOP)
        status = cluster.status()
        os.kill(brake, signal.SIGCONT)
        return any(job["round"] > 0 for job in status["jobs"][-1:]) and status["worlds"]

    (world,) = wait_for(worlds_once_trees_are_stored)
    return client, [member["pid"] for member in world["members"]]


def finish_undisturbed(muster, train, client):
    """Checks that the client's model is an undisturbed run's. Returns its result and its log."""
    run = muster.finish(client)
    muster.run(*train, *LONG, "-o", "plain.txt")
    assert (muster.folder / "model.txt").read_bytes() == (muster.folder / "plain.txt").read_bytes()
    return json.loads(run.stdout), run.stderr
