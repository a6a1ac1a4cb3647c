"""Starting and isolating the processes that benchmarks time."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / "build"
MUSTER = Path(os.environ.get("MUSTER_BIN", BUILD / "bin/muster")).resolve()

Process = subprocess.Popen[str]


def isolate() -> None:
    """Starts this script again in a network namespace with only loopback, unless it is in one.

    PyTorch's store and Open MPI listen on every interface.
    """
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return
    # With the default range of ports, connect() scans for a free one past 14,000 connections.
    set_up = "ip link set lo up && echo 1024 65535 >/proc/sys/net/ipv4/ip_local_port_range"
    shell = ["sh", "-c", f'{set_up} && exec "$@"', "sh"]
    os.execvp("unshare", ["unshare", "--map-root-user", "--net", *shell, *sys.orig_argv])


def build_targets(build: Path, *targets: str) -> None:
    subprocess.check_call(["cmake", "--build", build, "--target", *targets], stdout=sys.stderr)


@contextmanager
def running(*command: object, **options: Any) -> Iterator[Process]:
    """A process that is killed at the end of the block."""
    words = list(map(str, command))
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_line(process: Process) -> str:
    assert process.stdout is not None
    return process.stdout.readline() or sys.exit(f"this ended early: {process.args!r}")


def last_word(process: Process) -> str:
    """Of the next line that the process prints: from a coordinator, its address."""
    return read_line(process).split()[-1]


def run(*command: object) -> str:
    """The output of a command that must succeed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{result.args} failed:\n{result.stderr}")
    return result.stdout
