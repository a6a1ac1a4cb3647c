#!/usr/bin/env python3
"""Times a two-rank float32 all-reduce beside PyTorch, Open MPI and Gloo, and checks the targets.

Needs libopenmpi-dev, openmpi-bin and iproute2, and torch in this Python. The last part, nccl, needs
a build with CUDA but no GPU.
"""

import argparse
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from processes import BUILD, build_targets, isolate, run

KIB, MIB = 1 << 10, 1 << 20
SIZES = [4, 64, 512, 4 * KIB, 32 * KIB, 128 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB]
GLOO_ALGORITHMS = ["default", "bcube", "ring", "ring-chunked", "halving-doubling"]
MPIRUN = [
    *("mpirun", "--allow-run-as-root", "-n", "2", "--bind-to", "core"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader"),
]

Command = list[str | Path]
Times = dict[int, float]

TORCH: Command = [sys.executable, Path(__file__).with_name("torch_all_reduce.py")]


def measure(contestants: dict[str, Command], rounds: int) -> dict[str, Times]:
    """Runs the contestants in turn, `rounds` times, and keeps the median time for each size."""
    samples: dict[str, dict[int, list[float]]] = {name: {} for name in contestants}
    for _ in range(rounds):
        for name, command in contestants.items():
            output = run(*command, *SIZES)
            for size, microseconds in re.findall(r"^(\d+) (\S+)$", output, re.MULTILINE):
                samples[name].setdefault(int(size), []).append(float(microseconds))
    return {
        name: {size: statistics.median(values) for size, values in by_size.items()}
        for name, by_size in samples.items()
    }


def size_text(size: int) -> str:
    unit, name = (MIB, "MiB") if size >= MIB else (KIB, "KiB") if size >= KIB else (1, "B")
    return f"{size // unit} {name}"


def time_text(microseconds: float) -> str:
    return f"{microseconds:,.0f}" if microseconds >= 100 else f"{microseconds:#.3g}"


def report(title: str, times: dict[str, Times], target: Callable[[int], float]) -> bool:
    """Prints a table. `target` is the least speed-up over the best peer; 0 sets none."""
    ours, *peers = times.values()
    print(f"\n{title}, microseconds\n")
    print("| Size |", " | ".join(times), "| Speed-up | Target |")
    print("|---" * (len(times) + 3) + "|")
    missed = False
    for size in SIZES:
        speed_up = min(peer[size] for peer in peers) / ours[size]
        missed |= speed_up < target(size)
        verdict = f"{target(size):.2g} {'met' if speed_up >= target(size) else 'MISSED'}"
        cells = [size_text(size), *(time_text(column[size]) for column in times.values())]
        print("|", " | ".join(cells), f"| {speed_up:.2f} | {verdict if target(size) else ''} |")
    return not missed


def against_torch(program: Callable[[str], Path], rounds: int) -> bool:
    contestants: dict[str, Command] = {
        "Muster": [program("muster_all_reduce"), "host", "free", "in-place"],
        "PyTorch gloo": TORCH,
    }
    times = measure(contestants, rounds)
    return report("Default settings, not pinned", times, lambda size: 10 * (size <= 128 * KIB))


def from_python(program: Callable[[str], Path], rounds: int) -> bool:
    build = program("muster_python").parents[2]
    launch: Command = ["env", f"PYTHONPATH={build / 'python'}", build / "bin/muster", "run"]
    launch += ["--no-prefix", "--per-node=2", "--", sys.executable]
    launch += [Path(__file__).with_name("python_all_reduce.py")]
    times = measure(
        {"NumPy": [*launch, "numpy"], "tensors": [*launch, "torch"], "gloo": TORCH}, rounds
    )
    results = [
        report(
            f"From Python, on {kind}",
            {"muster.dist": times[kind], "PyTorch gloo": times["gloo"]},
            lambda size: 10 * (size <= 32 * KIB),
        )
        for kind in ("NumPy", "tensors")
    ]
    return all(results)


def against_mpi(program: Callable[[str], Path], rounds: int) -> bool:
    met = True
    for buffers in ("in-place", "apart"):
        contestants: dict[str, Command] = {
            "Muster": [program("muster_all_reduce"), "shm", "pinned", buffers],
            "Open MPI": [*MPIRUN, program("mpi_all_reduce"), buffers],
        }
        times = measure(contestants, rounds)
        title = f"Shared memory, pinned, buffers {buffers}"
        met &= report(title, times, lambda size: 2 if size == 64 * MIB else 1)
    return met


def against_gloo(program: Callable[[str], Path], rounds: int) -> bool:
    contestants: dict[str, Command] = {
        "Muster": [program("muster_all_reduce"), "gloo", "free", "in-place"]
    }
    contestants |= {name: [program("gloo_all_reduce"), name] for name in GLOO_ALGORITHMS}
    times = measure(contestants, rounds)
    return report("TCP, Gloo's asynchronous mode, not pinned", times, lambda size: 1 / 1.1)


def against_nccl(program: Callable[[str], Path], rounds: int) -> bool:
    command = program("nccl_overhead")
    runs = [run(command).split() for _ in range(rounds)]
    added = statistics.median(float(backend) - float(direct) for backend, direct in runs)
    verdict = "met" if added < 1 else "MISSED"
    print(f"\nHost time added to an NCCL call: {added:.3f} microseconds (target 1: {verdict})")
    return added < 1


def main() -> int:
    peers = {
        "torch": against_torch,
        "mpi": against_mpi,
        "gloo": against_gloo,
        "python": from_python,
        "nccl": against_nccl,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=peers, help="one comparison instead of all")
    arguments = parser.parse_args()
    isolate()

    def program(name: str) -> Path:
        build: Path = arguments.build
        build_targets(build, name)
        return build / "bench/bin" / name

    chosen = [peers[arguments.only]] if arguments.only else peers.values()
    results = [compare(program, arguments.rounds) for compare in chosen]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
