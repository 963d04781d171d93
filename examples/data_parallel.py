"""Trains a compiled model in DistributedDataParallel, on two processes that talk through gloo.

Each takes half of every batch. For more machines, start such a script with torchrun.
"""

import copy
import os
import tempfile
from typing import Any

import torch
from torch import distributed, nn

PROCESSES = 2
STEPS = 20


def train(model: Any, x: Any, y: Any) -> list[float]:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def work(rank: int, meeting_place: str) -> None:
    distributed.init_process_group("gloo", meeting_place, world_size=PROCESSES, rank=rank)
    torch.manual_seed(0)
    x, y = torch.randn(64, 32), torch.randint(10, (64,))
    model = nn.Sequential(
        nn.Linear(32, 600), nn.GELU(), nn.Linear(600, 600), nn.LayerNorm(600), nn.Linear(600, 10)
    )
    alone = copy.deepcopy(model)

    # Dynamo cuts the graph at each bucket, so gradients are exchanged while others are computed.
    parallel = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
    losses = train(torch.compile(parallel, backend="cinn"), x[rank::PROCESSES], y[rank::PROCESSES])

    train(alone, x, y)
    torch.testing.assert_close(model.state_dict(), alone.state_dict(), rtol=1e-3, atol=1e-4)
    distributed.barrier()
    if rank == 0:
        print(f"The loss fell from {losses[0]:.2f} to {losses[-1]:.4f}.")
        print(f"{PROCESSES} processes agree with eager mode on the whole batch")
    distributed.destroy_process_group()


if __name__ == "__main__":
    # Both processes are on this machine, and share its cores.
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    os.environ["OMP_NUM_THREADS"] = str(max(len(os.sched_getaffinity(0)) // PROCESSES, 1))
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(work, (f"file://{folder}/meeting",), PROCESSES)
