"""Trains one model again and again while a seed chooses faults.

    python3 tests/e2e/chaos.py --runs 200

Each run has namespaces of its own for users, processes and networks: a bridge with the coordinator,
and three nodes with four workers. It must end in time, with the bytes of an undisturbed run, with
no more threads or descriptors than such a run leaves, and with no process left behind. A seed fixes
the sequence of choices, but not the timing of the processes. Needs `unshare`, `nsenter` and `ip`.
"""

import argparse
import hashlib
import json
import os
import random
import re
import sched
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from harness import MUSTER, PATIENCE_SECONDS, children_of, is_running, write_table

COORDINATOR = "10.0.0.1:7420"
CONTACT = ("--coordinator", COORDINATOR, "--insecure")
NODES = 3
LEASE = 0.4
JOB = ("train", "train.csv", "--label", "y", "--objective", "binary", "-o", "model.txt")
JOB += ("--valid", "valid.csv", "-pnum_iterations=30", "-pnum_leaves=8")
JOB += ("-pbagging_fraction=0.8", "-pbagging_freq=2", "-pearly_stopping_round=10")
# What a worker logs as it enters each stage, and the chance of a fault there.
STAGES = {
    "starting as": ("bootstrap", 0.3),
    "loading": ("loading", 0.3),
    "training from": ("collective", 0.7),
    "writing the": ("final write", 0.7),
}
WORKER_LINE = re.compile(r"worker\[(\d+)\]: job/\S+: (.*)")


def ip(*commands, inside=()):
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def send(pid, number):
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def resources(pid):
    """Its threads and descriptors. gRPC's own pools of threads grow and shrink by themselves."""
    names = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/comm")]
    return [names.count("muster\n"), len(os.listdir(f"/proc/{pid}/fd"))]


class Run:
    """One job on one cluster, as the first process of its namespaces."""

    def __init__(self, seed, faults):
        self.random = random.Random(seed)
        self.faults_left = faults and self.random.randint(2, faults)
        self.timers = sched.scheduler(time.monotonic)
        self.log, self.log_input = os.pipe()
        self.unread = b""
        self.stage_of = {}  # By pid.
        self.stages_seen = set()  # In this epoch.
        self.loss = False  # Whether one has ended this epoch, and is yet to be counted.
        self.tally = Counter()
        self.supervisors = []
        self.held = None
        # Without an address of its own, a bridge borrows a port's, and changes it in a partition.
        hub = "link add hub address 02:00:00:00:00:01 up type bridge"
        ip("link set lo up", hub, "address add 10.0.0.1/24 dev hub")
        self.nodes = [self.make_node(node) for node in range(NODES)]
        self.start_coordinator()
        for worker in range(4):
            self.join(worker % NODES)

    def make_node(self, node):
        """Returns the process that holds its namespace."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], **pipes)
        holder.stdout.readline()
        ip(f"link add port{node} up master hub type veth peer name eth netns {holder.pid}")
        setup = ("link set lo up", "link set eth up", f"address add 10.0.0.{node + 2}/24 dev eth")
        ip(*setup, inside=self.enter(holder))
        return holder

    @staticmethod
    def enter(holder):
        return "nsenter", "--net", "--target", str(holder.pid)

    def start(self, *arguments, inside=(), **options):
        command = [*inside, MUSTER, *map(str, arguments)]
        return subprocess.Popen(command, **{"stderr": self.log_input} | options)

    def start_coordinator(self):
        options = ("--listen", COORDINATOR, "--insecure", "--state", "state", "--lease", LEASE)
        self.coordinator = self.start("coordinator", *options, stdout=subprocess.PIPE)
        assert self.coordinator.stdout.readline(), "the coordinator did not start"

    def later(self, longest, action, *arguments):
        self.timers.enter(self.random.uniform(0, longest), 0, action, arguments)

    # The faults. Most take the worker whose log line set them off.

    def join(self, node):
        arguments = ("worker", *CONTACT, "--device", "cpu", "--threads", 1)
        inside = self.enter(self.nodes[node % NODES])
        self.supervisors.append(self.start(*arguments, inside=inside))

    def kill(self, pid):
        send(pid, signal.SIGKILL)

    def kill_two(self, pid):
        self.kill(pid)
        self.kill(self.random.choice(sorted(self.stage_of)))

    def end_supervisor(self, pid, number):
        for supervisor in self.supervisors:
            if pid in children_of(supervisor.pid):
                supervisor.send_signal(number)
                self.supervisors.remove(supervisor)
                self.later(LEASE, self.join, self.random.randrange(NODES))
                return

    def kill_node(self, pid):
        self.end_supervisor(pid, signal.SIGKILL)

    def drain(self, pid):
        self.end_supervisor(pid, signal.SIGTERM)

    def freeze(self, pid):
        send(pid, signal.SIGSTOP)
        self.later(3 * LEASE, send, pid, signal.SIGCONT)

    def restart(self, _):
        if self.coordinator.poll() is None:
            self.coordinator.kill()
            self.coordinator.wait()
            self.later(LEASE, self.start_coordinator)

    def kill_during_restart(self, pid):
        self.restart(pid)
        self.kill(pid)

    def cut_off_node(self, _):
        port = f"link set port{self.random.randrange(NODES)}"
        ip(f"{port} nomaster")
        self.later(3 * LEASE, ip, f"{port} master hub")

    def part_nodes(self, _):
        """Both still reach the coordinator."""
        ports = [f"link set port{node}" for node in self.random.sample(range(NODES), 2)]
        for state, delay in ("on", 0), ("off", LEASE):
            setting = f"master hub\n{{}} type bridge_slave isolated {state}"
            self.later(delay, ip, *(f"{port} {setting.format(port)}" for port in ports))

    FAULTS = (kill, kill, kill_two, kill_node, drain, freeze, restart, kill_during_restart)
    FAULTS += (cut_off_node, part_nodes, join)

    def strike(self, pid):
        fault = self.random.choice(self.FAULTS)
        fault(self, pid)
        self.tally[fault.__name__] += 1
        print(f"chaos: {fault.__name__}, set off by pid {pid}")

    def read(self, line):
        if "is running on" in line:
            self.stages_seen.clear()
        self.loss |= "is recovering" in line
        if not (match := WORKER_LINE.search(line)):
            return
        pid, text = int(match[1]), match[2]
        words = next((words for words in STAGES if text.startswith(words)), None)
        if words is None:
            if self.loss:
                print(f"chaos: recovery during {self.stage_of[pid]}")
                self.tally[f"recovery during {self.stage_of[pid]}"] += 1
            self.loss = False
            return
        stage, chance = STAGES[words]
        self.stage_of[pid] = stage
        if stage not in self.stages_seen and self.faults_left and self.random.random() < chance:
            self.faults_left -= 1
            self.later(0.15 if stage == "collective" else 0, self.strike, pid)
        self.stages_seen.add(stage)

    def wait_for(self, what, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS / 4
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain for {what}"
            if select.select([self.log], [], [], 0.01)[0]:
                *lines, self.unread = (self.unread + os.read(self.log, 1 << 16)).split(b"\n")
                for line in map(bytes.decode, lines):
                    print(line)
                    self.read(line)
            self.timers.run(blocking=False)

    def usage(self):
        """The most that a worker and a supervisor hold, and what the coordinator holds besides a
        socket for each worker. None until all workers are idle."""
        time.sleep(0.05)
        status = self.start("status", *CONTACT, "--json", stdout=subprocess.PIPE).communicate()[0]
        idle = {each["pid"] for each in json.loads(status)["workers"] if each["state"] == "idle"}
        workers = {pid for each in self.supervisors for pid in children_of(each.pid)}
        self.held = f"unknown, with {workers} running and {idle} idle"
        if idle != workers or len(workers) < len(self.supervisors):
            return None
        with suppress(OSError):
            threads, descriptors = resources(self.coordinator.pid)
            self.held = [threads, descriptors - len(workers)]
            for pids in workers, [each.pid for each in self.supervisors]:
                self.held += map(max, zip(*map(resources, pids), strict=True))
            return self.held

    def finish(self, allowed):
        mesh = self.random.choice(["4x1", "2x2", "1x4"])
        client = self.start(*JOB, *CONTACT, "--mesh", mesh)
        self.wait_for("the job", lambda: client.poll() is not None and self.timers.empty())
        assert client.returncode == 0, "the job failed"

        def is_tidy():
            held = self.usage()
            return held and all(a <= b for a, b in zip(held, allowed or held, strict=True))

        try:
            self.wait_for("threads and descriptors to be released", is_tidy)
        finally:
            print(f"chaos: threads and descriptors are {self.held}, and may be {allowed}")
        for processes in self.supervisors, [self.coordinator]:
            for process in processes:
                process.terminate()
            assert [process.wait(PATIENCE_SECONDS) for process in processes] == [0] * len(processes)
        for holder in self.nodes:
            holder.communicate()
        self.wait_for("all processes to end", lambda: not any(map(is_running, children_of(1))))
        return {"tally": self.tally, "held": self.held}


def digest(folder):
    return hashlib.sha256((folder / "model.txt").read_bytes()).hexdigest()


def launch(root, seed, faults, allowed):
    """Returns the run's result, or None, and its log."""
    folder = root / f"{seed}-{faults}"
    folder.mkdir()
    for name in "train.csv", "valid.csv":
        os.link(root / name, folder / name)
    namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    command = [sys.executable, Path(__file__).resolve(), "--inside"]
    run = subprocess.run(
        ["unshare", *namespaces, *command, json.dumps([seed, faults, allowed])],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if run.returncode != 0:
        return None, run.stdout + run.stderr
    return json.loads(run.stdout.splitlines()[-1]) | {"model": digest(folder)}, run.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="that of the first run")
    parser.add_argument("--at-once", type=int, default=4)
    parser.add_argument("--verbose", action="store_true", help="show the logs of good runs too")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        seed, faults, allowed = json.loads(options.inside)
        print(json.dumps(Run(seed, faults).finish(allowed)))
        return

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(options.at_once) as pool:
        root = Path(name)
        write_table(root / "train.csv", 8000)
        write_table(root / "valid.csv", 500, seed=1)
        calm, log = launch(root, 0, 0, None)
        assert calm, log
        calm["held"][-1] += 2  # gRPC opens these for good at a supervisor's first report.
        seeds = range(options.seed, options.seed + options.runs)
        runs = pool.map(lambda seed: launch(root, seed, 5, calm["held"]), seeds)
        total, good = Counter(), 0
        for seed, (result, log) in zip(seeds, runs, strict=True):
            same = bool(result) and result["model"] == calm["model"]
            if options.verbose or not same:
                print(log)
            print(f"seed {seed}:", result["tally"] if same else "FAILED", flush=True)
            good += same
            total.update(result["tally"] if same else {})
    print(f"{good} of {options.runs} runs gave the same model:", dict(sorted(total.items())))
    sys.exit(good < options.runs)


if __name__ == "__main__":
    main()
