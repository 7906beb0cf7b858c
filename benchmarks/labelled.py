"""Read the labelled sets that the benchmarks share.

A set is a folder with `labels.csv` (unit, label) and either `samples.csv.gz` (unit, then a column for each
variable) or `table.csv` (a row for each unit).
"""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

import mixlit
from mixlit.data.partitions import Categories

Units: TypeAlias = list[np.ndarray] | pd.DataFrame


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
