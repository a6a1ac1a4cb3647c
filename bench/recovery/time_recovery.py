"""Times the recovery of a job from the loss of one of its 4 workers."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

REPOSITORY = Path(__file__).resolve().parents[2]
MUSTER = os.environ.get("MUSTER_BIN", str(REPOSITORY / "build/bin/muster"))
ROUNDS_BEFORE = 50
JOB = ["train", "table.csv", "--label", "label", "--objective", "binary", "-o", "model.txt"]


def start(stack: ExitStack, *arguments: str, **options: Any) -> "subprocess.Popen[str]":
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL} | options
    process = stack.enter_context(subprocess.Popen([MUSTER, *arguments], text=True, **options))
    stack.callback(process.kill)
    return process


def find(log: IO[str] | None, pattern: str) -> re.Match[str]:
    assert log is not None
    return next(match for line in log if (match := re.search(pattern, line)))


def measure(loss: str) -> str:
    with ExitStack() as stack:
        state = stack.enter_context(tempfile.TemporaryDirectory())
        options = ["--listen", "127.0.0.1:0", "--state", state]
        coordinator = start(stack, "coordinator", *options, stderr=subprocess.PIPE)
        contact = ["--coordinator", find(coordinator.stdout, r"listening on (\S+)")[1]]

        def await_round(beyond: int) -> Any:
            while True:
                status = json.loads(subprocess.check_output([MUSTER, "status", *contact, "--json"]))
                if status["jobs"] and status["jobs"][0]["round"] > beyond:
                    return status
                time.sleep(0.02)

        nodes = [start(stack, "worker", *contact, "--device=cpu", "--threads=1") for _ in range(4)]
        endless = ["--workers=4", "-pnum_iterations=100000"]
        client = start(stack, *JOB, *contact, *endless, stderr=subprocess.PIPE)
        load = find(client.stderr, r"loaded .* in (\S+) s")[1]
        worker = await_round(ROUNDS_BEFORE)["workers"][0]["pid"]
        find(coordinator.stderr, "is running on")

        began = time.monotonic()
        victim = nodes[0].pid if loss == "kill -9 of its supervisor" else worker
        os.kill(victim, signal.SIGSTOP if loss == "SIGSTOP" else signal.SIGKILL)
        workers, stored = find(coordinator.stderr, r"on (\d) workers, from round (\d+)").groups()
        epoch = time.monotonic() - began
        await_round(int(stored))
        return f"| {loss} | {workers} | {load} | {epoch:.2f} | {time.monotonic() - began:.2f} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["MUSTER_HOME"] = f"{folder}/home"
        with open("table.csv", "w") as table:
            command = [str(REPOSITORY / "scripts/make-table"), "100000", "20", "1"]
            subprocess.check_call(command, stdout=table)
        print("| Loss | Workers after | First load | New epoch | Next tree stored |")
        print("|---|---|---|---|---|")
        for loss in "kill -9", "kill -9 of its supervisor", "SIGSTOP":
            print(measure(loss), flush=True)


if __name__ == "__main__":
    main()
