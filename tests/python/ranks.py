"""Runs a function of a test module in processes of their own, each with its world."""

import inspect
import sys
from pathlib import Path

from harness import REPOSITORY


def command_for(body, **join_options):
    module = Path(inspect.getfile(body))
    script = f"""
import sys; sys.path[:0] = {[str(module.parent), str(REPOSITORY / "tests/e2e")]}
import muster, {module.stem}
{module.stem}.{body.__name__}(muster.dist.init(**{join_options}))
"""
    return sys.executable, "-c", script


def run_ranks(muster, body, count):
    """Under `muster run`."""
    return muster.run("run", "--per-node", count, "--", *command_for(body))


def start_rank(cluster, body, variables=None, stderr=None, **join_options):
    """With no launcher. The process ends with the cluster."""
    command = command_for(body, coordinator=cluster.address, **join_options)
    return cluster.muster.start_program(*command, env=variables, stderr=stderr)
