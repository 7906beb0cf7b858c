"""Cluster a long table that is larger than the memory of its Dask workers.

    python -m benchmarks.cluster_scale [--rows 200000000] [--workers 2] [--memory 2GB]

The rows are shuffled, so every unit has readings in every file. They are written as Parquet to a temporary
folder (about 11 bytes for each row, under TMPDIR), which is removed at the end.
"""

import resource
import sys
import time
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

import mixlit
from benchmarks.record import record

N_CLUSTERS, FILE_ROWS = 6, 2_000_000


def write_part(folder: str, n_units: int, n_rows: int, first: int) -> None:
    """Readings with Gamma laws. A unit's cluster sets its shape, and it has a mean of its own, near one."""
    means = np.random.default_rng(0).lognormal(sigma=0.03, size=n_units)
    rng = np.random.default_rng([1, first])
    units = rng.integers(n_units, size=min(FILE_ROWS, n_rows - first))
    shapes = 1.5 ** (units % N_CLUSTERS)
    table = pd.DataFrame({"unit": units, "value": means[units] * rng.gamma(shapes) / shapes})
    table.to_parquet(Path(folder, f"{first:012}.parquet"))


def usage() -> tuple[float, float]:
    """The CPU seconds and the peak memory, in GB, of this process."""
    used = resource.getrusage(resource.RUSAGE_SELF)
    return used.ru_utime + used.ru_stime, used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200_000_000)
    parser.add_argument("--units", type=int, default=50_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", default="2GB", help="the cap on each worker")
    given = parser.parse_args()
    cluster = LocalCluster(
        n_workers=given.workers,
        threads_per_worker=1,
        memory_limit=given.memory,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )
    with TemporaryDirectory() as folder, cluster, Client(cluster) as client:
        write = partial(write_part, folder, given.units, given.rows)
        client.gather(client.map(write, range(0, given.rows, FILE_ROWS)))
        on_disk = sum(path.stat().st_size for path in Path(folder).iterdir())
        before, started = {"client": usage()} | client.run(usage), time.perf_counter()
        result = mixlit.cluster(
            dd.read_parquet(folder), N_CLUSTERS, unit="unit", value="value", verbose=False
        )
        seconds, after = time.perf_counter() - started, {"client": usage()} | client.run(usage)
    if after.keys() != before.keys():
        sys.exit("a worker was restarted, so the figures would mislead")
    figures = {
        "rows": int(result.histograms.values.sum()),
        "units": len(result.labels),
        "GB of Parquet": on_disk / 1e9,
        "workers": given.workers,
        "cap": given.memory,
        "seconds": seconds,
        "CPU seconds": sum(cpu - before[name][0] for name, (cpu, _) in after.items()),
        "peak GB of the client": after.pop("client")[1],
        "peak GB of a worker": max(peak for _, peak in after.values()),
        "ARI": adjusted_rand_score(result.labels.index % N_CLUSTERS, result.labels),
    }
    record("dask", pd.DataFrame([figures], ["Parquet"]))


if __name__ == "__main__":
    main()
