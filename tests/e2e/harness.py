"""Real muster processes for the end-to-end tests."""

import json
import os
import random
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

REPOSITORY = Path(__file__).resolve().parents[2]
MUSTER = Path(os.environ.get("MUSTER_BIN", REPOSITORY / "build/bin/muster")).resolve()
PATIENCE_SECONDS = 60

T = TypeVar("T")
Process = subprocess.Popen[str]


def wait_for(condition: Callable[[], T | None]) -> T:
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def lines_of(path: Path) -> list[str]:
    """Empty while the file is absent."""
    return path.read_text().splitlines() if path.exists() else []


def own_home() -> dict[str, str]:
    """The variables by which a process finds its user's own token."""
    return {name: os.environ[name] for name in ("HOME", "MUSTER_HOME") if name in os.environ}


def is_running(pid: int) -> bool:
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def children_of(pid: int) -> list[int]:
    def is_child(status: Path) -> bool:
        try:
            return f"\nPPid:\t{pid}\n" in status.read_text()
        except OSError:
            return False

    return [int(path.parent.name) for path in Path("/proc").glob("[0-9]*/status") if is_child(path)]


def write_table(path: Path, rows: int, seed: int = 0) -> Path:
    """Writes a CSV of features a to d, and a binary label y that they predict well."""
    generator = random.Random(seed)
    lines = ["a,b,c,d,y"]
    for _ in range(rows):
        a, b, c, d = (generator.gauss(0, 1) for _ in range(4))
        y = a + b * c + generator.gauss(0, 0.5) > 0
        lines.append(f"{a:.4f},{b:.4f},{c:.4f},{d:.4f},{y:d}")
    path.write_text("\n".join(lines) + "\n")
    return path


class Muster:
    """Runs the command in one folder, and ends whatever it started when it is closed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._processes: list[Process] = []

    def start(self, *arguments: object, **options: Any) -> Process:
        return self.start_program(MUSTER, *arguments, **options)

    def start_program(
        self, *arguments: object, env: dict[str, str] | None = None, **options: Any
    ) -> Process:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MUSTER_")}
        process = subprocess.Popen(
            list(map(str, arguments)),
            env=inherited | own_home() | {"NCCL_SOCKET_IFNAME": "lo"} | (env or {}),
            text=True,
            **{"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )
        self._processes.append(process)
        return process

    def finish(self, process: Process, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Waits for a process, and checks its exit status."""
        stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def run(
        self, *arguments: object, status: int = 0, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        return self.finish(self.start(*arguments, **options), status)

    def json(self, *arguments: object) -> Any:
        return json.loads(self.run(*arguments, "--json").stdout)

    def close(self) -> None:
        for process in self._processes:
            with process:
                process.kill()


class Cluster:
    """A coordinator and CPU workers, each started on its own. Their logs go to standard error."""

    def __init__(self, muster: Muster) -> None:
        self.muster = muster
        self.address = "127.0.0.1:0"

    def start_coordinator(self, *options: object) -> None:
        """Later calls use the same port and state."""
        self.coordinator = self.muster.start(
            "coordinator", "--listen", self.address, "--state", "state", *options, stderr=None
        )
        assert self.coordinator.stdout is not None
        line = self.coordinator.stdout.readline()
        assert line.startswith("listening on "), line
        self.address = line.split()[-1]

    def kill_coordinator(self) -> None:
        self.coordinator.kill()
        self.coordinator.wait()

    def start_worker(self, *options: object, cwd: Path = Path("/")) -> Process:
        """Returns the supervisor, which runs in another folder than its clients."""
        # The parent holds every test's folder, and a cluster may serve several tests.
        options += ("--device", "cpu", "--threads", 1, "--data-root", self.muster.folder.parent)
        return self.muster.start("worker", *self.option, *options, cwd=cwd, stderr=None)

    def add_workers(self, count: int) -> list[Process]:
        expected = len(self.status()["workers"]) + count
        supervisors = [self.start_worker() for _ in range(count)]
        wait_for(lambda: len(self.status()["workers"]) == expected)
        return supervisors

    @property
    def option(self) -> tuple[str, str]:
        return "--coordinator", self.address

    def status(self) -> Any:
        return self.muster.json("status", *self.option)
