"""What timing.h does, for all-reduces that are called from Python."""

import statistics
import time
from collections.abc import Callable
from typing import Any

GO_ON, LENGTHEN, STOP = 0, 1, 2


def time_all_reduce(rank: int, data: Any, all_reduce: Callable[[Any], object]) -> float:
    """The median microseconds of a call. `data` holds zeros."""
    end = time.perf_counter() + 0.15
    samples: list[float] = []
    batch = 1
    all_reduce(data)
    while True:
        start = time.perf_counter()
        for _ in range(batch):
            all_reduce(data)
        taken = (time.perf_counter() - start) * 1e6
        samples.append(taken / batch)
        if rank == 0:
            enough = len(samples) >= 5 and time.perf_counter() > end
            data[0] = STOP if enough else LENGTHEN if taken < 2000 else GO_ON
        all_reduce(data)
        order = int(data[0])
        data[0] = 0
        if order == STOP:
            return statistics.median_high(samples)
        if order == LENGTHEN:
            batch *= 2
            samples.clear()
