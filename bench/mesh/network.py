"""Two network namespaces that reach nothing but each other, by a fast link and by a slow one."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from links import FAST, SLOW, Link
from processes import read_line, run, running

HERE = Path(__file__).resolve().parent
ONE_WAY_MICROSECONDS = 500


class Network:
    """Hosts 0 and 1, which last as long as `stack`."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        def hold_namespace(*command: object) -> int:
            holder = running(*command, "--net", "sh", "-c", "echo; exec cat", stdin=subprocess.PIPE)
            process = stack.enter_context(holder)
            read_line(process)
            return process.pid

        first = hold_namespace("unshare", "--map-root-user")
        self._enter = ["nsenter", "--preserve-credentials", "--user", "--net", "--target"]
        self.pids = [first, hold_namespace(*self._enter, first, "unshare")]
        self.cores = sorted(os.sched_getaffinity(0))[:2]

        run("c++", "-std=c++20", "-O2", "-o", folder / "delay", HERE / "delay.cc")
        delay = folder / "delay", SLOW.device(0), SLOW.device(1), ONE_WAY_MICROSECONDS
        read_line(stack.enter_context(running(*self.on(0), *delay)))
        self._ip(0, f"link add {FAST.device(0)} type veth peer {FAST.device(1)}")
        for link in FAST, SLOW:
            self._ip(0, f"link set {link.device(1)} netns {self.pids[1]}")
        for host in 0, 1:
            self._ip(host, "link set lo up")
            for link in FAST, SLOW:
                self._ip(host, f"address add {link.address(host)}/24 dev {link.device(host)}")
                self._ip(host, f"link set {link.device(host)} mtu 9000 up")
                # Linux's usual congestion control, whatever this machine's is.
                route = f"{link.subnet}.0/24 dev {link.device(host)} congctl cubic"
                self._ip(host, f"route replace {route}")

    def on(self, host: int, cores: list[int] | None = None) -> list[object]:
        """What to put before a command to run it on a host."""
        chosen = ",".join(map(str, cores or self.cores))
        return [*self._enter, self.pids[host], "taskset", "--cpu-list", chosen]

    def round_trip_ms(self, link: Link) -> float:
        echo = sys.executable, HERE / "echo.py", link.address(0)
        with running(*self.on(0, self.cores[:1]), *echo) as server:
            return float(run(*self.on(1, self.cores[1:]), *echo, int(read_line(server))))

    def _ip(self, host: int, arguments: str) -> None:
        run(*self.on(host), "ip", *arguments.split())
