"""PyTorch on a coordinator that assigns the ranks. Start this twice, anywhere:

python torch_store.py muster://127.0.0.1:7420/demo 2
"""

import sys

import torch
import torch.distributed as dist

import muster.torch  # noqa: F401  (PyTorch finds an installed Muster without this.)

dist.init_process_group("gloo", init_method=sys.argv[1], world_size=int(sys.argv[2]))
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
print(f"rank {dist.get_rank()} of {dist.get_world_size()}: {total.item()}")
dist.destroy_process_group()
