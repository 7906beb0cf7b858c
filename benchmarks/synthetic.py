"""Compare synthetic years with the real one, and weighted typical days with all the days.

python -m benchmarks.synthetic DATA
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import mixlit
from benchmarks.record import record


def facts(labels: pd.Series, real: pd.Series) -> dict[str, float]:
    """Persistence, spells, and the mean total variation from the real monthly shares of the clusters."""
    spells = (labels != labels.shift()).cumsum().value_counts()
    ours, theirs = (pd.crosstab(own.index.month, own, normalize="index") for own in (labels, real))
    return {
        "repeats": (labels.diff().iloc[1:] == 0).mean(),
        "mean spell": spells.mean(),
        "spells of 5+": (spells >= 5).mean(),
        "monthly error": (ours - theirs).abs().sum(axis=1).mean() / 2,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    solar = pd.read_csv(parser.parse_args().data / "solar_dtu" / "samples.csv.gz", parse_dates=["unit"])
    results = {
        "sunshine": mixlit.cluster(solar, 4, unit="unit", value="x"),
        "flights": mixlit.cluster(mixlit.datasets.load_flights(), 4, unit="day", value="delay"),
    }
    rows, errors, rng = {}, {}, np.random.default_rng(0)
    for name, result in results.items():
        real = result.labels.set_axis(pd.to_datetime(result.labels.index))
        chain = result.simulate(draws=1, dates=pd.date_range("2001", "2100-12-31"), random_state=0)[1]
        independent = pd.Series(rng.choice(real, len(chain)), chain.index)
        for kind, labels in {"real": real, "chain": chain, "independent": independent}.items():
            rows[f"{name}, {kind}"] = facts(labels, real)
        errors[name] = {str(4 * n): result.representatives(n).error for n in (1, 2, 3, 6)}
    record("synthetic", pd.DataFrame(rows).T.rename_axis("days"))
    record("typical_days", pd.DataFrame(errors).rename_axis("days"))

    seconds = {}
    for kind in ("model", "real"):
        start = process_time()
        results["sunshine"].simulate(
            dates=pd.date_range("2001", "2010-12-31"), real=kind == "real", random_state=0
        )
        seconds[kind] = process_time() - start
    record("synthetic_time", pd.Series(seconds).rename_axis("readings").to_frame("seconds"))


if __name__ == "__main__":
    main()
