"""Each rank makes its own rows, and all get one model of them all.

muster run --per-node 2 -- python train_on_ranks.py
"""

import numpy as np

import muster

world = muster.dist.init()
random = np.random.default_rng(world.rank)
x = random.normal(size=(20_000, 5))
y = x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=len(x))

model = muster.train(
    {"objective": "regression"},
    x[:15_000],
    y[:15_000],
    valid=(x[15_000:], y[15_000:]),
    distributed=True,
)
if muster.dist.is_main_process():
    print(f"RMSE {model.metrics['rmse']:.3f} over the rows of {world.size} ranks")
