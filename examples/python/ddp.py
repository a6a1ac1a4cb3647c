"""An ordinary DistributedDataParallel script, which knows nothing of Muster.

    muster run --per-node 2 -- python ddp.py checkpoint.pt

It saves its state as it goes, so a restart with other nodes takes up where it left off.
"""

import os
import sys

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.nn.parallel import DistributedDataParallel

STEPS = 200
STEPS_PER_CHECKPOINT = 20


def main(checkpoint: str) -> None:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    mesh = init_device_mesh(device.type, (dist.get_world_size(),), mesh_dim_names=("dp",))

    network, first_step = torch.nn.Linear(8, 1).to(device), 0
    if os.path.exists(checkpoint):
        weights, first_step = torch.load(checkpoint, map_location=device)
        network.load_state_dict(weights)
    model = DistributedDataParallel(network, process_group=mesh.get_group("dp"))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

    torch.manual_seed(first_step * dist.get_world_size() + dist.get_rank())
    for step in range(first_step + 1, STEPS + 1):
        inputs = torch.randn(32, 8, device=device)
        loss = torch.nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % STEPS_PER_CHECKPOINT == 0 and dist.get_rank() == 0:
            torch.save((network.state_dict(), step), checkpoint + ".new")
            os.replace(checkpoint + ".new", checkpoint)
            print(f"step {step} on {dist.get_world_size()} ranks: loss {loss.item():.6f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
