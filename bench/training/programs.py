"""Runs programs, and measures their time and memory."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from processes import Process, last_word, running

SETTLE_SECONDS = 0.02  # Lets the last contender's threads stop spinning.
REPEATED_FOR_SECONDS = 0.4


@dataclass(frozen=True)
class Run:
    seconds: float
    mib: float  # The sum of its processes' peak resident memory, if it was watched.
    output: bytes

    def reported(self, stage: str) -> float:
        """The seconds that `muster train --json` gives for "load" or "train"."""
        return float(json.loads(self.output)["seconds"][stage])


def record_peaks(pid: int, peaks: dict[int, float]) -> None:
    """Notes the peak resident MiB so far of a process and of each of its descendants."""
    try:
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peaks[pid] = int(line.split()[1]) / 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                record_peaks(int(child), peaks)
    except (FileNotFoundError, ProcessLookupError):
        pass  # It has just ended.


def run(*command: Any, watch: bool = False) -> Run:
    """Exits if the program fails. Watching its memory slows a short run a little."""
    peaks: dict[int, float] = {}
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    while True:
        pause = max(0.001, (time.perf_counter() - start) / 50)
        try:
            output, errors = process.communicate(timeout=pause if watch else None)
            break
        except subprocess.TimeoutExpired:
            record_peaks(process.pid, peaks)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"{command[0]} failed: {(errors or output).decode()}")
    return Run(seconds, sum(peaks.values()), output)


def median_of(measure: Callable[[], float]) -> float:
    """Repeats a measurement that is short."""
    time.sleep(SETTLE_SECONDS)
    end = time.perf_counter() + REPEATED_FOR_SECONDS
    values = [measure()]
    while time.perf_counter() < end:
        values.append(measure())
    return statistics.median(values)


def seconds_of(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    def measure() -> float:
        start = time.perf_counter()
        work(*arguments, **options)
        return time.perf_counter() - start

    return median_of(measure)


def printed_by(*command: Any) -> float:
    """For a program that times itself."""
    return median_of(lambda: float(run(*command).output))


@contextmanager
def cluster(muster: Path, folder: Path, threads: int) -> Iterator[list[str]]:
    """A coordinator and one worker, on loopback. Gives the options that submit to it."""
    with ExitStack() as stack:

        def start(*words: Any) -> Process:
            return stack.enter_context(running(muster, *words, stderr=subprocess.DEVNULL))

        state = stack.enter_context(tempfile.TemporaryDirectory(dir=folder))
        coordinator = start("coordinator", "--listen=127.0.0.1:0", "--state", state)
        contact = ["--coordinator", last_word(coordinator)]
        start("worker", *contact, "--device=cpu", f"--threads={threads}", "--data-root", folder)
        while not json.loads(run(muster, "status", *contact, "--json").output)["workers"]:
            time.sleep(SETTLE_SECONDS)
        yield contact


def assignments(params: dict[str, Any], prefix: str = "") -> list[str]:
    return [f"{prefix}{name}={value}" for name, value in params.items()]
