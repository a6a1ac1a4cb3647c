#!/usr/bin/env python3
"""Times start-up and the coordinator at scale beside PyTorch, and checks the targets.

Needs iproute2, and torch in this Python. It runs in a network namespace with only loopback,
because TCPStore listens on every interface.
"""

import argparse
import math
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

# With the default range of ports, connect() scans for a free one past 14,000 connections.
SET_UP = "ip link set lo up && echo 1024 65535 >/proc/sys/net/ipv4/ip_local_port_range"
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", f'{SET_UP} && exec "$@"', "sh"]
TORCH = [sys.executable, Path(__file__).with_name("torch_peer.py")]
SIZE, LARGE_SIZE = 4096, 16384
IDLE_SECONDS = 10

Process = subprocess.Popen[str]


@contextmanager
def running(*command: object, env: dict[str, str] | None = None) -> Iterator[Process]:
    with subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL if "coordinator" in command else None,
        env=os.environ | {"TORCH_CPP_LOG_LEVEL": "ERROR"} | (env or {}),
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def last_word(process: Process) -> str:
    """Of the next line that the process prints."""
    assert process.stdout is not None
    line: str = process.stdout.readline()
    assert line, f"{process.args!r} failed"
    return line.split()[-1]


def race(starts: list[tuple[list[object], dict[str, str]]]) -> float:
    """Seconds from when all processes are ready until the last is done."""
    with ExitStack() as stack:
        ranks = [stack.enter_context(running(*command, env=env)) for command, env in starts]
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
        self.coordinator = [build / "bin/muster", "coordinator", "--listen", "127.0.0.1:0"]
        self.programs = build / "bench/bin"

    def muster_mesh(self) -> float:
        with running(*self.coordinator) as coordinator:
            env = {"MUSTER_COORDINATOR": last_word(coordinator), "MUSTER_WORLD_SIZE": "8"}
            return race([([self.programs / "join_mesh"], env)] * 8)

    def torch_mesh(self) -> float:
        with running(*TORCH, "serve") as store:
            port = last_word(store)
            return race([([*TORCH, "join_mesh", port, rank], {}) for rank in range(8)])

    def torch_exchange(self, processes: int) -> float:
        with running(*TORCH, "serve") as store:
            command = [*TORCH, "exchange", last_word(store), SIZE, SIZE // processes]
            return race([(command, {})] * processes)

    def simulate(self, size: int, start: str, groups: str = "world", idle: float = 0) -> Simulated:
        program = self.programs / "simulate_members"
        with (
            running(*self.coordinator) as coordinator,
            running(program, last_word(coordinator), size, start, groups) as members,
        ):
            seconds = float(last_word(members))
            time.sleep(idle / 4)  # Until every member is due a heartbeat.
            before = cpu_seconds(coordinator)
            time.sleep(idle)
            busy = cpu_seconds(coordinator) - before
            members.communicate("\n")
            assert members.returncode == 0
            return Simulated(seconds, peak_mebibytes(coordinator), busy / (idle or 1))


def medians(rounds: int, *contestants: Callable[[], float]) -> list[float]:
    """Runs the contestants in turn."""
    samples = [[contestant() for contestant in contestants] for _ in range(rounds)]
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
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=parts, help="one part instead of all")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.isolated:
        targets = ["muster", "join_mesh", "simulate_members"]
        build = ["cmake", "--build", arguments.build, "--target", *targets]
        subprocess.run(build, check=True, stdout=sys.stderr)
        return subprocess.call([*ISOLATED, sys.executable, *sys.argv, "--isolated"])

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    contestants = Contestants(arguments.build)
    chosen = [parts[arguments.only]] if arguments.only else parts.values()
    results = [met for part in chosen for met in part(contestants, arguments.rounds)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
