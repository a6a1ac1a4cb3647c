#!/usr/bin/env python3
"""Times start-up and the coordinator at scale beside PyTorch, and checks the targets.

Needs iproute2, and torch in this Python.
"""

import argparse
import math
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from processes import BUILD, Process, build_targets, isolate, last_word, running

TORCH = [sys.executable, Path(__file__).with_name("torch_peer.py")]
SIZE, LARGE_SIZE = 4096, 16384
IDLE_SECONDS = 10


def contestant(
    *command: object, env: dict[str, str] | None = None
) -> AbstractContextManager[Process]:
    """A process that waits for lines of input."""
    variables = os.environ | {"TORCH_CPP_LOG_LEVEL": "ERROR"} | (env or {})
    return running(*command, stdin=subprocess.PIPE, env=variables)


def race(starts: list[tuple[list[object], dict[str, str]]]) -> float:
    """Seconds from when all processes are ready until the last is done."""
    with ExitStack() as stack:
        ranks = [stack.enter_context(contestant(*command, env=env)) for command, env in starts]
        for rank in ranks:
            assert last_word(rank) == "ready"
        time.sleep(0.3)
        start = time.monotonic()
        for rank in ranks:
            assert rank.stdin is not None
            print(file=rank.stdin, flush=True)
        return max(float(last_word(rank)) for rank in ranks) - start


def cpu_seconds(process: Process) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_mebibytes(process: Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


class Simulated(NamedTuple):
    seconds: float
    mebibytes: float
    idle_cores: float


class Contestants:
    def __init__(self, build: Path) -> None:
        self.muster = build / "bin/muster"
        self.programs = build / "bench/bin"

    def coordinator(self) -> AbstractContextManager[Process]:
        return running(
            self.muster, "coordinator", "--listen=127.0.0.1:0", stderr=subprocess.DEVNULL
        )

    def muster_mesh(self) -> float:
        with self.coordinator() as coordinator:
            env = {"MUSTER_COORDINATOR": last_word(coordinator), "MUSTER_WORLD_SIZE": "8"}
            return race([([self.programs / "join_mesh"], env)] * 8)

    def torch_mesh(self) -> float:
        with contestant(*TORCH, "serve") as store:
            port = last_word(store)
            return race([([*TORCH, "join_mesh", port, rank], {}) for rank in range(8)])

    def torch_exchange(self, processes: int) -> float:
        with contestant(*TORCH, "serve") as store:
            command = [*TORCH, "exchange", last_word(store), SIZE, SIZE // processes]
            return race([(command, {})] * processes)

    def simulate(self, size: int, start: str, groups: str = "world", idle: float = 0) -> Simulated:
        program = self.programs / "simulate_members"
        with (
            self.coordinator() as coordinator,
            contestant(program, last_word(coordinator), size, start, groups) as members,
        ):
            seconds = float(last_word(members))
            time.sleep(idle / 4)  # Until every member is due a heartbeat.
            before = cpu_seconds(coordinator)
            time.sleep(idle)
            busy = cpu_seconds(coordinator) - before
            members.communicate("\n")
            assert members.returncode == 0
            return Simulated(seconds, peak_mebibytes(coordinator), busy / (idle or 1))


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """Takes the measures in turn."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def judge(what: str, ours: float, unit: str, base: float, factor: float) -> bool:
    met = ours <= factor * base
    verdict = f"{ours / base:.2f}x of {base:.3g}, at most {factor:.3g}x"
    print(f"{what}: {ours:.3g} {unit} ({verdict}: {'met' if met else 'MISSED'})", flush=True)
    return met


def start_up(contestants: Contestants, rounds: int) -> list[bool]:
    ours, theirs = medians(rounds, contestants.muster_mesh, contestants.torch_mesh)
    return [
        judge("8 processes to a 2x2x2 mesh, beside PyTorch", ours * 1e3, "ms", theirs * 1e3, 0.5)
    ]


def exchange(contestants: Contestants, rounds: int) -> list[bool]:
    connected, cold, mesh, *torch = medians(
        rounds,
        lambda: contestants.simulate(SIZE, "connected").seconds,
        lambda: contestants.simulate(SIZE, "cold").seconds,
        lambda: contestants.simulate(SIZE, "connected", "16x16x16").seconds,
        # Its calls block, so it gets the best of several ways to spread its clients.
        *(partial(contestants.torch_exchange, processes) for processes in (1, 2, 4)),
    )
    theirs = min(torch)
    print(f"{SIZE} connected workers to the ids of a 16x16x16 mesh: {mesh:.3g} s")
    return [
        judge(f"{SIZE} connected workers, beside TCPStore", connected, "s", theirs, 0.5),
        judge(f"{SIZE} members from cold, beside TCPStore", cold, "s", theirs, 3),
    ]


def growth(contestants: Contestants, rounds: int) -> list[bool]:
    allowed = LARGE_SIZE * math.log(LARGE_SIZE) / (SIZE * math.log(SIZE))
    results = []
    for start in ("connected", "cold"):
        runs = [[contestants.simulate(n, start) for n in (SIZE, LARGE_SIZE)] for _ in range(rounds)]
        small, large = (
            Simulated(*map(statistics.median, zip(*column, strict=True)))
            for column in zip(*runs, strict=True)
        )
        what = f"{LARGE_SIZE} {start}, beside {SIZE}"
        results.append(judge(what, large.seconds, "s", small.seconds, allowed))
        results.append(judge(what, large.mebibytes, "MiB", small.mebibytes, allowed))
    return results


def idle(contestants: Contestants, rounds: int) -> list[bool]:
    [cores] = medians(
        rounds, lambda: contestants.simulate(LARGE_SIZE, "connected", idle=IDLE_SECONDS).idle_cores
    )
    return [judge(f"Heartbeats of {LARGE_SIZE} idle members", cores, "cores", 1, 1 / 3)]


def main() -> int:
    parts = {"start-up": start_up, "exchange": exchange, "growth": growth, "idle": idle}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=parts, help="one part instead of all")
    arguments = parser.parse_args()
    isolate()
    build_targets(arguments.build, "muster", "join_mesh", "simulate_members")

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    contestants = Contestants(arguments.build)
    chosen = [parts[arguments.only]] if arguments.only else parts.values()
    results = [met for part in chosen for met in part(contestants, arguments.rounds)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
