"""Trains for ever, and notes in the file `events` when it starts and has made its first step."""

import os
import time


def note(event: str) -> None:
    with open("events", "a") as events:
        events.write(f"{event} {os.environ['WORLD_SIZE']} {os.environ['RANK']} {time.time()}\n")


def main() -> None:
    note("started")
    import torch

    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> None:
        optimizer.zero_grad()
        model(torch.randn(32, 8)).square().mean().backward()
        optimizer.step()

    step()
    note("running")
    while True:
        step()
        time.sleep(0.02)


if __name__ == "__main__":
    main()
