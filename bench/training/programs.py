"""Runs programs, and measures their time and memory."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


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


def run(*command: Any, watch_every: float | None = None) -> Run:
    """Exits if the program fails. Its memory is read every `watch_every` seconds."""
    peaks: dict[int, float] = {}
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    while True:
        try:
            output, errors = process.communicate(timeout=watch_every)
            break
        except subprocess.TimeoutExpired:
            record_peaks(process.pid, peaks)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"{command[0]} failed: {(errors or output).decode()}")
    return Run(seconds, sum(peaks.values()), output)


def assignments(params: dict[str, Any], prefix: str = "") -> list[str]:
    return [f"{prefix}{name}={value}" for name, value in params.items()]
