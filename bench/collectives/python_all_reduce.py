"""python_all_reduce.py numpy|torch BYTES...: muster.dist on that library's arrays, as a rank."""

import importlib
import sys

from timing import time_all_reduce

from muster import dist

library = importlib.import_module(sys.argv[1])
world = dist.init()
for size in sys.argv[2:]:
    data = library.zeros(int(size) // 4, dtype=library.float32)
    microseconds = time_all_reduce(world.rank, data, dist.all_reduce)
    if world.rank == 0:
        print(size, microseconds)
