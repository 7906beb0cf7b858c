"""Time each feature and each kind of source, at a usual size and at ten times that, and time the first call.

python -m benchmarks.interfaces [--units 300]
"""

import os
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from compileall import compile_dir
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mixlit
from benchmarks.record import record
from benchmarks.timing import timed

UNITS, DRAWS = 300, 500
LONG: dict = {"unit": "unit", "value": "x", "verbose": False}
FIRST_CALLS = f"""
import time, numpy as np
rng = np.random.default_rng(0)
units = {{unit: rng.gamma(2 + unit % 4, size={DRAWS}) for unit in range({UNITS})}}
for _ in range(2):
    start = time.perf_counter()
    import mixlit
    mixlit.cluster(units, 4, verbose=False)
    print(time.perf_counter() - start)
"""


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    return sys.exit(done.stderr) if done.returncode else done.stdout


def gamma_readings(n_units: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A long table of units from four classes of Gamma readings, and their classes."""
    rng = np.random.default_rng(0)
    classes, unit = rng.integers(4, size=n_units), np.arange(n_units).repeat(DRAWS)
    shapes = np.array([2, 3, 4.5, 7])[classes] * rng.lognormal(0, 0.05, n_units)
    return pd.DataFrame({"unit": unit, "x": rng.gamma(shapes[unit]).round(3)}), classes


def facts(classes: np.ndarray) -> pd.DataFrame:
    """Two covariates of each unit: a number that follows its class, and a category that does not."""
    rng = np.random.default_rng(0)
    columns = {"dose": rng.normal(classes).round(2), "site": rng.choice(list("abc"), len(classes))}
    return pd.DataFrame(columns).rename_axis("unit")


def start_up() -> pd.DataFrame:
    """What a new process pays before and in its first call."""
    compile_dir(Path(mixlit.__file__).parent, quiet=1)  # as an installation would
    first, later = python("-c", FIRST_CALLS).split()
    seconds = {
        "`import mixlit`, with the start of Python": timed(lambda: python("-c", "import mixlit"), 3)[0],
        "`mixlit --help`": timed(lambda: python("-m", "mixlit", "--help"), 3)[0],
        "the first `cluster`": float(first),
        "a further `cluster`": float(later),
    }
    return pd.DataFrame({"seconds": seconds})


def commands(n_units: int, folder: Path) -> dict[str, Callable[[], object]]:
    frame, classes = gamma_readings(n_units)
    frame.to_csv(file := folder / "readings.csv", index=False)
    facts(classes).to_csv(covariates := folder / "facts.csv")
    model = folder / "model.npz"
    command, flags = partial(python, "-m", "mixlit"), ["--unit", "unit", "--value", "x", "-o", folder]
    return {
        "`mixlit cluster`, K chosen": lambda: command("cluster", file, *flags),
        "`mixlit predict`": lambda: command("predict", model, file),
        "`mixlit drift`": lambda: command("drift", model, file, "--reference", file),
        "`mixlit cluster --start`": lambda: command("cluster", file, "--start", model, "-o", folder / "next"),
        "`mixlit cluster --covariates`": lambda: command("cluster", file, "--covariates", covariates, *flags),
    }


def features(n_units: int, folder: Path) -> dict[str, Callable[[], object]]:
    frame, classes = gamma_readings(n_units)
    result = mixlit.cluster(frame, 4, **LONG)
    units, pooled = result.histograms, (frame.x / (1 + frame.x)).to_numpy()
    mixture = partial(mixlit.ProcessMixture, 4, random_state=0)
    classifier = mixlit.ProcessClassifier(random_state=0)
    return {
        "`cluster`, K given": lambda: mixlit.cluster(frame, 4, **LONG),
        "`cluster`, K chosen": lambda: mixlit.cluster(frame, **LONG),
        "`cluster`, from an earlier model": lambda: mixlit.cluster(frame, start=result, verbose=False),
        "`choose`": lambda: mixlit.choose(frame, **LONG),
        "`explore`, to its first fit": lambda: mixlit.explore(frame, **LONG),
        "`ProcessMixture.fit`, Kraft": lambda: mixture().fit(units),
        "`ProcessMixture.fit`, Dirichlet": lambda: mixture(family="dirichlet").fit(units),
        "`ProcessMixture.fit`, Gamma": lambda: mixture(family="gamma").fit(units),
        "`ProcessMixture.predict`": lambda: result.model.predict(units),
        "`ProcessClassifier.fit`": lambda: classifier.fit(units, classes),
        "`ProcessClassifier.predict`": lambda: classifier.predict(units),
        "`predict`, one unit": lambda: result.predict(frame[:DRAWS]),
        "`bootstrap`": result.bootstrap,
        "`print`": lambda: repr(replace(result)),
        "`summary`": result.summary,
        "`differences`": result.differences,
        "`outliers`": lambda: result.apply(units).outliers(),
        "`plot`": lambda: result.plot().savefig(folder / "plot.png"),
        "`relate`": lambda: result.relate(facts(classes)),
        "`representatives`": result.representatives,
        "`plot('map')`": lambda: result.plot("map").savefig(folder / "plot.png"),
        "`plot_differences`": lambda: result.plot_differences().savefig(folder / "plot.png"),
        "`check`": lambda: replace(result).check().savefig(folder / "plot.png"),
        "`report`": lambda: replace(result).report(folder / "report.html"),
        "`save` and `load`": lambda: mixlit.load(result.save(folder / "saved.npz")),
        "`DirichletProcess.sample`": lambda: mixlit.DirichletProcess().sample(n_units, 8),
        "`GammaProcess.sample`": lambda: mixlit.GammaProcess(weight=(1, 4)).sample(n_units, 8),
        "`KraftProcess.sample`": lambda: mixlit.KraftProcess().sample(n_units, 8),
        "`DirichletProcess.posterior`": lambda: mixlit.DirichletProcess().posterior(pooled).sample(100, 8),
        "`KraftProcess.posterior`": lambda: mixlit.KraftProcess().posterior(pooled).sample(100, 8),
    }


def sources(n_units: int, folder: Path) -> dict[str, Callable[[], object]]:
    """`cluster` with K = 1, so that most of the time goes to reading and counting."""
    import anndata
    import biom
    import dask.dataframe as dd
    import polars as pl
    import pyarrow as pa
    from scipy import sparse

    frame, _ = gamma_readings(n_units)
    cells = pd.crosstab(frame.unit, np.minimum(frame.x * 8, 127).astype(int))
    table = cells.rename(index="unit {}".format, columns="species {}".format).rename_axis(columns=None)
    frame.to_csv(folder / "long.csv", index=False)
    frame.to_csv(folder / "long.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1})
    frame.to_parquet(folder / "long.parquet")
    table.to_csv(folder / "wide.csv")
    table.to_excel(folder / "wide.xlsx")
    long = {
        "pandas": frame,
        "Polars": pl.from_pandas(frame),
        "Arrow": pa.Table.from_pandas(frame),
        "Dask": dd.from_pandas(frame, npartitions=4),
        "CSV": folder / "long.csv",
        "compressed CSV": folder / "long.csv.gz",
        "Parquet": folder / "long.parquet",
    }
    wide = {
        "pandas": table,
        "array": table.to_numpy(),
        "sparse array": sparse.csr_array(table.to_numpy()),
        "AnnData": anndata.AnnData(table),
        "BIOM": biom.Table(table.to_numpy().T, list(table.columns), list(table.index)),
        "CSV": folder / "wide.csv",
        "Excel": folder / "wide.xlsx",
    }
    read = partial(mixlit.cluster, n_components=1, verbose=False)
    return {
        "a mapping to readings": partial(read, dict(enumerate(frame.x.to_numpy().reshape(n_units, -1)))),
        **{f"long, {name}": partial(read, data, **LONG) for name, data in long.items()},
        **{f"wide, {name}": partial(read, data) for name, data in wide.items()},
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--units", type=int, default=UNITS, help="the usual size")
    usual = parser.parse_args().units
    os.environ["MPLBACKEND"] = "agg"
    record("start_up", start_up())

    def seconds(calls: Callable[[int, Path], dict[str, Callable[[], object]]], n_units: int) -> pd.Series:
        with TemporaryDirectory() as folder:
            found = {name: timed(call)[0] for name, call in calls(n_units, Path(folder)).items()}
        return pd.Series(found, name=f"{n_units:,} units")

    for calls in (commands, features, sources):
        if calls is not commands:
            seconds(calls, 40)  # a first call imports libraries
        record(
            f"times_of_{calls.__name__}", pd.concat([seconds(calls, n) for n in (usual, 10 * usual)], axis=1)
        )


if __name__ == "__main__":
    main()
