"""Time mixlit on simulated data, beside its peers in one run, and record the quality of both fits.

    python -m benchmarks.speed [NAME ...]

The peers are pandas with scikit-learn, and the PyPI package nongaussian-mixtures.
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

import mixlit
from benchmarks.interfaces import UNITS, gamma_readings, python
from benchmarks.record import record
from benchmarks.timing import against_target, on_one_thread, timed
from mixlit import ProcessMixture


def dirichlet_classes(
    n_units: int, n_cells: int, n_classes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Compositions from overlapping Dirichlet classes of unequal size, and the classes."""
    shapes = rng.gamma(4, 0.5, n_cells) * rng.lognormal(0, 0.35, (n_classes, n_cells))
    shares = rng.dirichlet(np.full(n_classes, 8))
    classes = rng.choice(n_classes, n_units, p=shares)
    gammas = rng.standard_gamma(shapes[classes])
    return gammas / gammas.sum(axis=1, keepdims=True), classes


def sparse_counts(
    n_units: int, n_categories: int, n_classes: int, draws: int
) -> tuple[np.ndarray, np.ndarray]:
    """Counts of mostly rare categories, with totals from a tenth of `draws` up to it, and the classes."""
    rng = np.random.default_rng(0)
    classes = rng.integers(n_classes, size=n_units)
    shapes = rng.lognormal(-4, 1.5, n_categories) * rng.lognormal(0, 1, (n_classes, n_categories))
    gammas = rng.standard_gamma(shapes[classes])
    shares = gammas / gammas.sum(axis=1, keepdims=True)
    return rng.multinomial(rng.integers(draws // 10, draws, n_units), shares), classes


def long_table() -> None:
    """Ten million shuffled rows of 50,000 units in six classes, from DataFrame to labels."""
    rng = np.random.default_rng(0)
    classes, unit = rng.integers(6, size=50_000), rng.permutation(np.arange(50_000).repeat(200))
    place = 0.45 * (classes % 3) + rng.normal(0, 0.05, len(classes))
    frame = pd.DataFrame({"unit": unit, "x": rng.normal(place[unit], np.where(classes < 3, 1, 1.4)[unit])})

    def peer() -> np.ndarray:
        quantiles = frame.groupby("unit").x.quantile((np.arange(32) + 0.5) / 32).unstack()
        return KMeans(6, n_init=10, random_state=0).fit_predict(quantiles)

    theirs, their_labels = timed(peer, 3)
    ours, labels = timed(lambda: mixlit.cluster(frame, 6, unit="unit", value="x", verbose=False).labels, 3)
    record(
        "long_table",
        pd.DataFrame({"ARI": {"peer": ari(classes, their_labels), "mixlit": ari(classes, labels)}}),
    )
    against_target({"long table": (theirs, ours)})


def compositions() -> None:
    """100,000 compositions of 64 parts in eight classes."""
    from nongaussian_mixtures import DirichletMixture

    shares, _ = dirichlet_classes(100_000, 64, 8, np.random.default_rng(0))
    theirs, peer = timed(lambda: DirichletMixture(8, random_state=0).fit(shares), 3)
    ours, model = timed(lambda: ProcessMixture(8, family="dirichlet", random_state=0).fit(shares), 3)
    gain = model.score(shares) - peer.score(shares)
    record("compositions", pd.DataFrame({"log-density, less the peer's": [gain]}, ["mixlit"]))
    against_target({"compositions": (theirs, ours)})


def categories() -> None:
    """300 units of five classes in 200 categories and in 2,000, with K chosen. The totals grow in step."""
    rows = {}
    for n_categories in (200, 2000):
        counts, classes = sparse_counts(300, n_categories, 5, 50 * n_categories)
        model = ProcessMixture(ordered=False, random_state=0)
        seconds, labels = on_one_thread(partial(model.fit_predict, counts))
        rows[n_categories] = {"seconds": seconds, "K": model.n_components_, "ARI": ari(classes, labels)}
    record("categories", pd.DataFrame.from_dict(rows, orient="index"))
    against_target({"ten times the categories": (rows[200]["seconds"], rows[2000]["seconds"])})


def sparse_sweep() -> None:
    """Every K from 1 to 20 on 10,000 units of sparse counts in 500 categories, from ten classes."""
    dense, classes = sparse_counts(10_000, 500, 10, 1000)
    counts, model = sparse.csr_array(dense), ProcessMixture(range(1, 21), ordered=False, random_state=0)
    seconds, labels = timed(lambda: model.fit_predict(counts))
    found = {"filled": counts.nnz / dense.size, "K": model.n_components_, "ARI": ari(classes, labels)}
    record("sparse_sweep", pd.DataFrame([found], ["mixlit"]))
    against_target({"sparse sweep": (np.nan, seconds)})


def command() -> None:
    """`mixlit cluster` on 300 units, with K chosen, from the start of Python to the report."""
    with TemporaryDirectory() as folder:
        gamma_readings(UNITS)[0].to_csv(file := Path(folder, "readings.csv"), index=False)
        flags = ["--unit", "unit", "--value", "x", "-o"]
        seconds, _ = timed(lambda: python("-m", "mixlit", "cluster", file, *flags, folder), 3)
    against_target({"`mixlit cluster`": (np.nan, seconds)})


def bootstrap() -> None:
    """50 resamples of 300 units in four clusters."""
    result = mixlit.cluster(gamma_readings(UNITS)[0], 4, unit="unit", value="x", verbose=False)
    against_target({"`bootstrap`": (np.nan, timed(lambda: result.bootstrap(50), 3)[0])})


def warm_up() -> None:
    """Make a first fit, which imports libraries. `interfaces` times that by itself."""
    ProcessMixture(2, random_state=0).fit(sparse_counts(40, 50, 2, 1000)[0])


def large_fit(n_units: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    shares, classes = dirichlet_classes(n_units, 64, 8, rng)
    counts = rng.multinomial(300, shares)
    del shares
    seconds, labels = timed(lambda: ProcessMixture(8, random_state=0).fit_predict(counts))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )
    return {"seconds": seconds, "peak GB": peak, "ARI": ari(classes, labels)}


def million() -> None:
    """Counts in 64 cells and eight classes, each size in a fresh process. Peak memory includes the data."""
    rows = {}
    for name, n_units in {"100,000": 100_000, "1 million": 1_000_000}.items():
        with ProcessPoolExecutor(1, get_context("spawn"), initializer=warm_up) as process:
            rows[name] = process.submit(large_fit, n_units).result()
    record("many_units", pd.DataFrame.from_dict(rows, orient="index").rename_axis("units"))


def main() -> None:
    # `million` goes first, because a new process inherits the peak memory of its parent. `compositions` goes
    # last, because its peer may not be installed.
    order = (million, long_table, categories, sparse_sweep, command, bootstrap, compositions)
    cases = {case.__name__: case for case in order}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(cases)}; all by default")
    names = parser.parse_args().names or cases
    if unknown := set(names) - set(cases):
        parser.error(f"there is no case {unknown.pop()!r}")
    warm_up()
    for name in names:
        cases[name]()


if __name__ == "__main__":
    main()
