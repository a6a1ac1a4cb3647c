"""A mesh and its collectives. It runs alone, or as: muster run --per-node 4 -- python FILE"""

import numpy as np

from muster import dist

world = dist.init()
settings = [{"learning_rate": 0.1} if dist.is_main_process() else None]
dist.broadcast_object_list(settings)

mesh = world.create_mesh("model", "dp=-1,tp=2" if world.size % 2 == 0 else "dp=-1,tp=1")
gradients = np.full(4, world.rank, dtype=np.float32)
dist.all_reduce(gradients, "avg", mesh.along("dp"))
print(f"at {mesh.coordinates} with {settings[0]}: {gradients}")
