"""Read the labelled sets that the benchmarks share.

A set is a folder with `labels.csv` (unit, label) and either `samples.csv.gz` (unit, then a column for each
variable) or `table.csv` (a row for each unit).
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import mixlit
from mixlit.data.partitions import Categories

T = TypeVar("T")
Units: TypeAlias = list[np.ndarray] | pd.DataFrame
# What the book calls each folder's set.
NAMES = {
    "age_pyramids": "ages",
    "appliance_power": "appliances",
    "bonn_eeg": "EEG",
    "federalist": "essays",
    "flow_tcell_dose": "T cells",
    "gut_countries": "gut",
    "olive_oils": "olive oils",
    "pbmc_cells": "blood cells",
    "reaction_times": "times",
    "spoken_digit_voices": "voices",
    "stock_returns": "stocks",
    "vaginal_ravel": "flora",
    "watch_exercises": "watch",
}


def labelled(data: Path, labels: str = "labels.csv") -> Iterator[tuple[str, Units, np.ndarray]]:
    """The name, the units and the classes of each set that has such a file of labels."""
    if not (paths := sorted(data.glob(f"*/{labels}"))):
        raise SystemExit(f"no folder in {data} has a {labels}")
    for path in paths:
        yield NAMES.get(path.parent.name, path.parent.name), *load(path.parent, labels)


def side_by_side(work: Callable[..., T], jobs: Iterable[tuple]) -> list[T]:
    """The result of each job, from a process on every core, each on one thread."""
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=one_thread) as pool:
        return list(pool.map(work, *zip(*jobs, strict=True)))


def one_thread() -> None:
    import_module("sklearn.cluster")  # the limit reaches only the libraries that are loaded
    threadpool_limits(1)


def has_categories(units: Units) -> bool:
    return isinstance(units, pd.DataFrame) and isinstance(
        mixlit.Histograms.from_table(units).partitions[0], Categories
    )


def load(folder: Path, labels: str = "labels.csv") -> tuple[Units, np.ndarray]:
    """The units and their labels, shuffled and nameless. Columns of categories are shuffled too."""
    rng = np.random.default_rng(0)
    known = pd.read_csv(folder / labels, index_col="unit").iloc[:, 0].sample(frac=1, random_state=rng)
    if (folder / "samples.csv.gz").exists():
        groups = pd.read_csv(folder / "samples.csv.gz", index_col="unit").groupby("unit")
        return [groups.get_group(name).to_numpy(float) for name in known.index], known.to_numpy(str)
    table = pd.read_csv(folder / "table.csv", index_col=0).loc[known.index].reset_index(drop=True)
    return table.sample(frac=1, axis=1, random_state=rng) if has_categories(table) else table, known.to_numpy(
        str
    )


def quantile_features(units: Units) -> np.ndarray:
    """32 quantiles of each variable; for a table, cumulative shares of bins or plain shares of categories."""
    if isinstance(units, list):
        return np.array([np.nanquantile(unit, (np.arange(32) + 0.5) / 32, axis=0).ravel() for unit in units])
    shares = units.div(units.sum(axis=1), axis=0).to_numpy()
    return shares if has_categories(units) else shares.cumsum(axis=1)
