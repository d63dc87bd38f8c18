"""Sums a vector over all ranks, through rank 0 at MASTER_ADDR and MASTER_PORT."""

import os
import time
from multiprocessing.connection import Client, Listener

rank, ranks = int(os.environ["NODE_RANK"]), int(os.environ["NNODES"])
master = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
vector = [rank + 1] * 100_000
if rank == 0:
    with Listener(master) as server:
        others = [server.accept() for _ in range(1, ranks)]
        vector = [sum(column) for column in zip(vector, *(other.recv() for other in others), strict=True)]
        for other in others:
            other.send(vector)
else:
    for _ in range(100):
        try:
            link = Client(master)
            break
        except ConnectionRefusedError:
            time.sleep(0.1)
    link.send(vector)
    vector = link.recv()
print("rank", rank, "has", set(vector))
