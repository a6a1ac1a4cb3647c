"""A workload at some scale and seed: its parameters, its tables and its files."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from programs import assignments
from workloads import DEFAULT_PARAMS, QUERY_ROWS, WORKLOADS, Table, Workload, sparse


@dataclass(frozen=True)
class Bench:
    """What all the rows of one run share."""

    build: Path
    folder: Path
    seed: int
    scale: float

    @property
    def muster(self) -> Path:
        return self.build / "bin/muster"

    def program(self, name: str) -> Path:
        return self.build / "bench/bin" / name

    def problem(self, name: str, threads: int, rows: int = 0, **params: Any) -> "Problem":
        """A workload, with any other rows and parameters than its own."""
        workload = WORKLOADS[name]
        rows = rows or workload.rows
        scaled = max(min(rows, 1000), int(rows * self.scale) // QUERY_ROWS * QUERY_ROWS)
        params = DEFAULT_PARAMS | workload.params | {"num_threads": threads} | params
        return Problem(self, name, replace(workload, rows=scaled, params=params))


@lru_cache(maxsize=3)
def tables_of(make: Any, rows: int, features: int, seed: int) -> tuple[Table, Table]:
    return Workload(make, rows, features).tables(seed)


@dataclass(frozen=True)
class Problem:
    bench: Bench
    name: str
    workload: Workload

    @property
    def params(self) -> dict[str, Any]:
        return self.workload.params

    @property
    def threads(self) -> int:
        return int(self.params["num_threads"])

    @property
    def model(self) -> Path:
        return self.bench.folder / "model.txt"

    @property
    def shape(self) -> str:
        def short(count: int) -> str:
            unit, letter = (10**6, "M") if count >= 10**6 else (1000, "k")
            return f"{count // unit}{letter}" if count % unit == 0 else str(count)

        return f"{short(self.workload.rows)} x {short(self.workload.features)}"

    def tables(self) -> tuple[Table, Table]:
        workload = self.workload
        return tables_of(workload.make, workload.rows, workload.features, self.bench.seed)

    def file(self, kind: str = "", test: bool = False) -> Path:
        """Written when first asked for. By default in the format that is quickest to write."""
        kind = kind or ("svm" if self.workload.make is sparse else "parquet")
        part = "test" if test else "train"
        folder = self.bench.folder / f"{self.name}-{self.workload.rows}-{self.bench.seed}-{part}"
        path = folder / f"train.{kind}"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            self.tables()[test].write(folder, self.params["objective"] == "lambdarank", kind)
            os.sync()  # Or writing the file would compete with the first run.
        return path

    def train_command(self, kind: str = "") -> list[Any]:
        command = [self.bench.muster, "train", self.file(kind), "--label=0", "--device=cpu"]
        if "metric" in self.params:
            command += ["--valid", self.file(kind, test=True)]
        return [*command, "--json", "-o", self.model, *assignments(self.params, "--param=")]
