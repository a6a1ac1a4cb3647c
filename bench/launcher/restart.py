"""Times how soon a PyTorch job runs again after kill -9 of one of its 3 nodes, beside torchrun.

Needs iproute2, and torch in this Python.
"""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from processes import MUSTER, Process, isolate

SCRIPT = str(Path(__file__).resolve().with_name("ddp_steps.py"))
ADDRESS = "127.0.0.1:7420"
NODES = 3
PATIENCE_SECONDS = 60
# The job runs this long before the kill.
SETTLING_SECONDS = 4

Start = Callable[[list[str | Path]], Process]


def start_muster(start: Start, *options: str) -> list[Process]:
    start([MUSTER, "coordinator", "--listen", ADDRESS, "--state", "state"])
    launch = ["run", "--coordinator", ADDRESS, "--nodes", f"2:{NODES}", "--per-node", "1", *options]
    script = ["--", sys.executable, SCRIPT]
    return [start([MUSTER, *launch, f"--host=n{n}", *script]) for n in range(NODES)]


def start_preloading(start: Start) -> list[Process]:
    """DistributedDataParallel imports this module, which takes longer than torch itself."""
    return start_muster(start, "--preload=torch._dynamo")


def start_torchrun(start: Start) -> list[Process]:
    """The first node has the store. A node is dropped after two beats of a second, the least."""
    timeouts = "keep_alive_interval=1,keep_alive_max_attempt=2,last_call_timeout=1"
    command = [
        *(sys.executable, "-m", "torch.distributed.run", f"--nnodes=2:{NODES}"),
        *("--max-restarts=9", "--monitor-interval=0.05", "--local-addr=127.0.0.1"),
        *("--rdzv-backend=c10d", f"--rdzv-endpoint={ADDRESS}", "--rdzv-id=bench"),
    ]
    return [
        start([*command, f"--rdzv-conf={timeouts},is_host={n == 0}", SCRIPT]) for n in range(NODES)
    ]


def family_of(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    return [pid, *(member for child in found for member in family_of(int(child)))]


def kill_node(launcher: Process) -> float:
    """Kills the launcher and all below it, and returns the time."""
    family = family_of(launcher.pid) if launcher.poll() is None else []
    now = time.time()
    for pid in family:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    launcher.wait()
    return now


def await_all(event: str, size: int, since: float, nodes: list[Process]) -> float:
    """The seconds until every rank of a world of that size has noted the event, or infinity."""
    while time.time() < since + PATIENCE_SECONDS and all(node.poll() is None for node in nodes):
        rows = [line.split() for line in Path("events").read_text().splitlines()]
        times = {row[2]: float(row[3]) - since for row in rows if row[:2] == [event, str(size)]}
        if len(times) == size and min(times.values()) > 0:
            return max(times.values())
        time.sleep(0.1)
    return float("inf")


def measure(launch: Callable[[Start], list[Process]], victim: int) -> tuple[float, float]:
    with contextlib.ExitStack() as stack:
        os.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
        Path("events").touch()
        # Sharing torchrun's store leaves a restarted group with the old one's addresses.
        variables = {"MUSTER_HOME": os.getcwd(), "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
        variables |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

        def start(command: list[str | Path]) -> Process:
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                command, env=os.environ | variables, stdout=quiet, stderr=quiet, text=True
            )
            stack.callback(kill_node, process)
            return process

        nodes = launch(start)
        if await_all("running", NODES, time.time(), nodes) == float("inf"):
            sys.exit("the job did not start")
        time.sleep(SETTLING_SECONDS)
        killed = kill_node(nodes.pop(victim))
        started = await_all("started", NODES - 1, killed, nodes)
        return started, await_all("running", NODES - 1, killed, nodes)


def summary(seconds: tuple[float, ...]) -> str:
    if min(seconds) == float("inf"):
        return "never"
    return f"{statistics.median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--victim", choices=["first", "last"], help="one case instead of both")
    arguments = parser.parse_args()
    isolate()

    launchers = {
        "muster run": start_muster,
        "muster run --preload": start_preloading,
        "torchrun, tuned": start_torchrun,
    }
    print("| Node killed | Launcher | New processes started | Running again |\n|---|---|---|---|")
    for victim in [arguments.victim] if arguments.victim else ["last", "first"]:
        rounds = [
            [measure(launch, 0 if victim == "first" else -1) for launch in launchers.values()]
            for _ in range(arguments.rounds)
        ]
        for name, times in zip(launchers, zip(*rounds, strict=True), strict=True):
            print(f"| {victim} | {name} |", " | ".join(map(summary, zip(*times, strict=True))), "|")


if __name__ == "__main__":
    main()
