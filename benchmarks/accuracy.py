"""Cluster labelled data with mixlit's defaults and with its peers, and print adjusted Rand indices.

    python -m benchmarks.accuracy DATA [--seeds N]

DATA holds a folder for each real set (see benchmarks/labelled.py). The simulated sets need no files.
"""

import argparse
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.mixture import GaussianMixture

import mixlit
from benchmarks.labelled import Units, load, quantile_features
from benchmarks.simulated import simulations


def binned(units: Units, spacing: str) -> list[np.ndarray]:
    """The peers' counts, a matrix for each variable: 32 bins, even or at pooled quantiles."""
    if isinstance(units, pd.DataFrame):
        return [units.to_numpy()]
    variables = []
    for j, pooled in enumerate(np.vstack(units).T):
        levels = np.linspace(0, 1, 33)
        edges = (
            np.unique(np.quantile(pooled, levels))
            if spacing == "quantile"
            else pooled.min() + np.ptp(pooled) * levels
        )
        variables.append(np.array([np.histogram(unit[:, j], edges)[0] for unit in units]))
    return variables


def peers(units: Units, k: int, seed: int) -> Iterator[tuple[str, np.ndarray]]:
    means = KMeans(k, n_init=10, random_state=seed)
    yield "k-means, quantile functions", means.fit_predict(quantile_features(units))
    for spacing in ("even", "quantile"):
        counts = binned(units, spacing)
        roots = np.hstack([np.sqrt(c / c.sum(axis=1, keepdims=True)) for c in counts])
        ratios = np.hstack([np.log(c + 0.5) - np.log(c + 0.5).mean(axis=1, keepdims=True) for c in counts])
        gaussians = GaussianMixture(k, covariance_type="diag", n_init=3, random_state=seed)
        yield f"k-means, Hellinger, {spacing} bins", means.fit_predict(roots)
        yield f"Ward, Hellinger, {spacing} bins", AgglomerativeClustering(k).fit_predict(roots)
        yield f"Gaussians, log-ratios, {spacing} bins", gaussians.fit_predict(ratios)


def measure(units: Units, truth: np.ndarray, n_seeds: int) -> dict[str, float]:
    """The mean index of each method over the seeds, with the K that mixlit chose and how its seeds agree."""
    k, data = len(set(truth)), dict(enumerate(units)) if isinstance(units, list) else units

    def fits(n_components: Any, **options: Any) -> list[np.ndarray]:
        results = (
            mixlit.cluster(data, n_components, random_state=s, verbose=False, **options)
            for s in range(n_seeds)
        )
        return [result.labels.to_numpy() for result in results]

    found = [{name: ari(truth, labels) for name, labels in peers(units, k, seed)} for seed in range(n_seeds)]
    row = pd.DataFrame(found).mean().to_dict()
    row["best peer, in hindsight"] = max(row.values())
    given, chosen = fits(k), fits("auto")
    for name, runs in {
        "mixlit": given,
        "mixlit, compact": fits(k, prior="compact"),
        "mixlit, choosing K": chosen,
    }.items():
        row[name] = np.mean([ari(truth, labels) for labels in runs])
    row["true K"], row["K chosen"] = k, np.median([len(set(labels)) for labels in chosen])
    row["agreement of seeds"] = np.mean([ari(*pair) for pair in combinations(given, 2)] or [np.nan])
    return row


def show(title: str, rows: dict[str, dict[str, float]]) -> None:
    table = pd.DataFrame(rows)
    table["mean"] = table.loc[:, table.loc["true K"] > 1].mean(axis=1)
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for title, pattern in {
        "Real sets": "*/labels.csv",
        "Published community types": "*/labels_cst.csv",
    }.items():
        if paths := sorted(arguments.data.glob(pattern)):
            show(
                title,
                {path.parent.name: measure(*load(path.parent, path.name), arguments.seeds) for path in paths},
            )
    show(
        "Simulated sets",
        {name: measure(units, classes, arguments.seeds) for name, units, classes in simulations(2027)},
    )


if __name__ == "__main__":
    main()
