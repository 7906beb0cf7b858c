"""From a CSV file to labels, as a whole process: mixlit beside pandas, quantiles and k-means.

    python -m benchmarks.reading [--megabytes 100 1000] [--repeats 3]

The file is a log of 11 columns, of which two are read: the host, which is the unit, and a latency. It is
written to a temporary folder under TMPDIR. Each figure is the least over the repeats. Linux or macOS only.
"""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from compileall import compile_dir
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.record import record

N_HOSTS, N_CLUSTERS = 2000, 4
WRITE = f"""
import sys, numpy as np, pyarrow as pa, pyarrow.csv
rng, n, size = np.random.default_rng(0), 100_000, float(sys.argv[2]) * 1e6
names = np.array([f"host-{{j:04}}" for j in range({N_HOSTS})])
with open(sys.argv[1], "wb") as file:
    while file.tell() < size:
        host = rng.integers({N_HOSTS}, size=n)
        shape = 1.6 ** (1 + host % {N_CLUSTERS})
        columns = {{
            "time": np.datetime64("2024-01-01T00:00:00") + rng.integers(86400 * 30, size=n),
            "host": names[host],
            "region": rng.choice(["north", "south", "east", "west"], n),
            "method": rng.choice(["GET", "POST", "PUT"], n),
            "path": rng.choice(["/", "/basket", "/search/results", "/account/orders"], n),
            "status": rng.choice([200, 304, 404, 500], n),
            "latency": (100 * rng.gamma(shape) / shape).round(2),
            "bytes": rng.integers(10**6, size=n),
            "cpu": rng.random(n).round(4),
            "memory": rng.random(n).round(4),
            "request": rng.integers(10**12, size=n),
        }}
        options = pyarrow.csv.WriteOptions(include_header=not file.tell(), quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns), file, options)
"""
ROADS = {
    "pandas and k-means": f"""
import numpy as np, pandas as pd
from sklearn.cluster import KMeans
table = pd.read_csv(sys.argv[1], usecols=["host", "latency"])
quantiles = table.groupby("host")["latency"].quantile(np.arange(1, 20) / 20).unstack()
labels = pd.Series(KMeans({N_CLUSTERS}, n_init=10, random_state=0).fit_predict(quantiles), quantiles.index)
""",
    "mixlit": f"""
import mixlit
labels = mixlit.cluster(sys.argv[1], {N_CLUSTERS}, unit="host", value="latency", verbose=False).labels
""",
}
PRINT = "print(*labels.sort_index())"


def run(code: str, file: Path) -> tuple[float, float, float, float]:
    """The seconds elapsed, the CPU seconds, the peak megabytes and the adjusted Rand index of one process."""
    start, command = time.perf_counter(), [sys.executable, "-c", "import sys" + code + PRINT, str(file)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        used = os.wait4(process.pid, 0)[2]
        labels = process.communicate()[0].split()
    seconds = time.perf_counter() - start
    score = adjusted_rand_score([host % N_CLUSTERS for host in range(N_HOSTS)], list(map(int, labels)))
    peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return seconds, used.ru_utime + used.ru_stime, peak, score


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    compile_dir(Path(__file__).parents[1] / "mixlit", quiet=1)  # as an installation would
    rows = {}
    for megabytes in given.megabytes:
        with TemporaryDirectory() as folder:
            file = Path(folder, "log.csv")
            subprocess.run([sys.executable, "-c", WRITE, file, str(megabytes)], check=True)
            for name, code in ROADS.items():
                runs = [run(code, file) for _ in range(given.repeats)]
                size = f"{megabytes} MB" if megabytes < 1000 else f"{megabytes / 1000:g} GB"
                rows[f"{size}, {name}"] = list(map(min, zip(*runs, strict=True)))
    columns = ["seconds", "CPU seconds", "peak MB", "ARI"]
    record("reading", pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("file and road"))


if __name__ == "__main__":
    main()
