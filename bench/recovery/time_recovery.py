"""Times the recovery of a job from the loss of one of its 4 workers."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from processes import MUSTER, REPOSITORY, Process, last_word, run, running

ROUNDS_BEFORE = 50
JOB = ["train", "table.csv", "--label", "label", "--objective", "binary", "-o", "model.txt"]


def find_in_log(process: Process, pattern: str) -> re.Match[str]:
    assert process.stderr is not None
    return next(match for line in process.stderr if (match := re.search(pattern, line)))


def measure(loss: str) -> str:
    with ExitStack() as stack:

        def start(*arguments: str, log: int = subprocess.DEVNULL) -> Process:
            return stack.enter_context(running(MUSTER, *arguments, stderr=log))

        state = stack.enter_context(tempfile.TemporaryDirectory())
        options = ["--listen", "127.0.0.1:0", "--state", state]
        coordinator = start("coordinator", *options, log=subprocess.PIPE)
        contact = ["--coordinator", last_word(coordinator)]

        def await_round(beyond: int) -> Any:
            while True:
                status = json.loads(run(MUSTER, "status", *contact, "--json"))
                if status["jobs"] and status["jobs"][0]["round"] > beyond:
                    return status
                time.sleep(0.02)

        nodes = [start("worker", *contact, "--device=cpu", "--threads=1") for _ in range(4)]
        endless = ["--workers=4", "-pnum_iterations=100000"]
        client = start(*JOB, *contact, *endless, log=subprocess.PIPE)
        load = find_in_log(client, r"loaded .* in (\S+) s")[1]
        worker = await_round(ROUNDS_BEFORE)["workers"][0]["pid"]
        find_in_log(coordinator, "is running on")

        began = time.monotonic()
        victim = nodes[0].pid if loss == "kill -9 of its supervisor" else worker
        os.kill(victim, signal.SIGSTOP if loss == "SIGSTOP" else signal.SIGKILL)
        workers, stored = find_in_log(coordinator, r"on (\d) workers, from round (\d+)").groups()
        epoch = time.monotonic() - began
        await_round(int(stored))
        return f"| {loss} | {workers} | {load} | {epoch:.2f} | {time.monotonic() - began:.2f} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["MUSTER_HOME"] = f"{folder}/home"
        Path("table.csv").write_text(run(REPOSITORY / "scripts/make-table", 100_000, 20, 1))
        print("| Loss | Workers after | First load | New epoch | Next tree stored |")
        print("|---|---|---|---|---|")
        for loss in "kill -9", "kill -9 of its supervisor", "SIGSTOP":
            print(measure(loss), flush=True)


if __name__ == "__main__":
    main()
