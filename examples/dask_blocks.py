"""A jitted function over the blocks of a Dask array, on a cluster. It needs dask and distributed.

The function is sent to the workers as Python, and each compiles it once, for its own CPU.
"""

from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import cinn


@cinn.jit(dynamic={"x": {0: "rows"}})  # The last block has fewer rows.
def log_softmax(x: Any) -> Any:
    shifted = x - x.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def main() -> None:
    # For more machines, give Client the address of your scheduler.
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        x = da.random.default_rng(0).standard_normal((20_500, 256), chunks=(1000, -1))
        y = da.map_blocks(log_softmax, x, dtype=x.dtype)
        np.testing.assert_allclose(y.compute(), log_softmax.__wrapped__(x.compute()), rtol=1e-12)
        workers = len(client.nthreads())
        print(f"{y.npartitions} blocks on {workers} worker processes agree with NumPy")


if __name__ == "__main__":
    main()
