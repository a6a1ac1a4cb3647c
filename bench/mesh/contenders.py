"""Muster and LightGBM, trained across the hosts of a Network."""

import itertools
import json
import os
import re
import select
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from links import FAST, Link, bytes_carried
from network import HERE, Network
from processes import Process, last_word, run, running
from workloads import Table

Params = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    mesh: str
    link: Link | None = None  # Between the workers, unless they share a host.


@dataclass(frozen=True)
class Run:
    seconds: float
    bytes: int  # Sent by both workers together.
    rounds: int  # Of growth, in all the trees.
    model: str


class Muster:
    def __init__(self, program: Path, network: Network, table: Table, folder: Path) -> None:
        self.program, self.network, self.folder = program, network, folder
        self.data = table.write(folder)

    def train(self, layout: Layout, params: Params) -> Run:
        """On a cluster of its own. The bytes include those of loading."""
        network, link = self.network, layout.link or FAST
        model, log = self.folder / "muster.txt", self.folder / "workers.log"
        cores = [network.cores] if layout.mesh == "1x1" else [[core] for core in network.cores]
        with ExitStack() as stack:
            logged = stack.enter_context(log.open("w"))

            def start(place: list[object], *arguments: object) -> Process:
                command = *place, self.program, *arguments, "--insecure"
                return stack.enter_context(running(*command, stderr=logged, cwd=self.folder))

            coordinator = start(network.on(0), "coordinator", "--listen", f"{link.address(0)}:0")
            cluster = "--coordinator", last_word(coordinator), "--device", "cpu"
            for rank, own in enumerate(cores):
                host = rank if layout.link else 0
                start(network.on(host, own), "worker", *cluster, "--host", f"host{host}")
            before = bytes_carried(link, network.pids[0])
            result = run(
                *(*network.on(0), self.program, "train", self.data, "--label", 0, *cluster),
                *("--mesh", layout.mesh, "--threads", len(cores[0]), "--output", model),
                *("--insecure", "--json", *(f"--param={n}={v}" for n, v in params.items())),
            )
            carried = bytes_carried(link, network.pids[0]) - before
        rounds = int(re.findall(r"(\d+) rounds of growth", log.read_text())[0])
        return Run(json.loads(result)["seconds"]["train"], carried, rounds, model.read_text())


class LightGbm:
    """Its two workers, which last until one fails or `stack` ends."""

    def __init__(self, stack: ExitStack, network: Network, table: Table, folder: Path) -> None:
        self.network = network
        self.halves = [folder / f"half{host}.npz" for host in (0, 1)]
        self.ports = itertools.count(12400)  # It cannot listen on one twice in a minute.
        self.processes = stack.enter_context(ExitStack())
        self.ranks: list[Process] = []
        for host, half in enumerate(self.halves):
            np.savez(half, features=table.features[host::2], labels=table.labels[host::2])
        os.sync()  # Or writing the files would compete with the first run.

    def train(self, link: Link, params: Params) -> Run | None:
        """None if it fails, as it can with quantized gradients."""
        self.ranks = self.ranks or [self._start(host) for host in (0, 1)]
        ports = [next(self.ports) for _ in self.ranks]
        machines = ",".join(f"{link.address(host)}:{port}" for host, port in enumerate(ports))
        params = params | {"tree_learner": "data", "machines": machines, "num_machines": 2}
        params |= {"pre_partition": True, "num_threads": 1, "verbose": -1}
        for rank, port in zip(self.ranks, ports, strict=True):
            print(json.dumps(params | {"local_listen_port": port}), file=rank.stdin, flush=True)
        # A worker may wait for ever for one that has failed.
        waiting = [rank.stdout for rank in self.ranks if rank.stdout]
        while waiting:
            output = select.select(waiting, [], [])[0][0]
            waiting.remove(output)
            if not (line := output.readline()):
                self.processes.close()
                self.ranks = []
                return None
        result, model = json.loads(line), Path(f"{self.halves[0]}.txt").read_text()
        # It searches at the root, and after every split but the last.
        rounds = sum(int(leaves) - 1 for leaves in re.findall(r"(?m)^num_leaves=(\d+)", model))
        return Run(result["seconds"], result["bytes"], rounds, model)

    def _start(self, host: int) -> Process:
        place = self.network.on(host, [self.network.cores[host]])
        command = *place, sys.executable, HERE / "lightgbm_rank.py", self.halves[host]
        return self.processes.enter_context(running(*command, stdin=subprocess.PIPE))
