"""Repeat the analysis of the Twins gut microbiomes by Holmes, Harris and Quince, with their prior.

    python -m benchmarks.twins DATA

DATA/twins holds table.csv, and the fit that ships with R's DirichletMultinomial as reference_*.csv.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import mixlit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "twins"
    table = pd.read_csv(folder / "table.csv", index_col=0)
    choice = mixlit.choose(table, range(1, 8), family="dirichlet", prior=(0.1, 0.1), criterion="laplace")

    published = -pd.read_csv(folder / "reference_fit_criteria.csv", index_col=0)["Laplace"]
    found = choice.table[["log_likelihood", "laplace"]].assign(published_laplace=published)
    print(found.round(1).to_string())
    print(f"K by Laplace: {choice.k}; published: {published.idxmax()}")

    theirs = pd.read_csv(folder / "reference_k4_assignments.csv", index_col=0)["component"]
    ours = choice.at(4)
    print(f"At K = 4, ARI {adjusted_rand_score(theirs[ours.labels.index], ours.labels):.2f}")
    print(f"weights {np.round(ours.model.weights_, 2)}")


if __name__ == "__main__":
    main()
