"""Cross-validate ProcessClassifier beside a random forest on quantiles.

    python benchmarks/classifier.py DATA [SET ...]

DATA holds a folder for each set, with `labels.csv` (unit, label) and either `samples.csv.gz` (unit, then
a column for each variable) or `table.csv` (a row for each unit). Prints a Markdown table.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import mixlit
from mixlit.data.partitions import Categories

LEVELS = (np.arange(32) + 0.5) / 32


def load(folder):
    """The units for mixlit, the forest's features, and the labels: shuffled, and without their names."""
    rng = np.random.default_rng(0)
    labels = pd.read_csv(folder / "labels.csv", index_col="unit")["label"].sample(frac=1, random_state=rng)
    if (folder / "samples.csv.gz").exists():
        groups = pd.read_csv(folder / "samples.csv.gz", index_col="unit").groupby("unit")
        units = [groups.get_group(name).to_numpy(float) for name in labels.index]
        features = np.array([np.nanquantile(unit, LEVELS, axis=0).ravel() for unit in units])
        return units, features, labels.to_numpy(str)
    units = pd.read_csv(folder / "table.csv", index_col=0).loc[labels.index].reset_index(drop=True)
    if named := isinstance(mixlit.Histograms.from_table(units).partitions[0], Categories):
        units = units.sample(frac=1, axis=1, random_state=rng)
    shares = units.div(units.sum(axis=1), axis=0).to_numpy()
    return units, shares if named else shares.cumsum(axis=1), labels.to_numpy(str)


def measure(model, X, y):
    """Accuracy, log-loss, mean confidence and CPU seconds for each fit, over five stratified folds."""
    began = time.process_time()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    return {
        "accuracy": np.mean(np.unique(y)[proba.argmax(axis=1)] == y),
        "log-loss": log_loss(y, proba),
        "confidence": proba.max(axis=1).mean(),
        "seconds": (time.process_time() - began) / 5,
    }


def compare(folder):
    units, features, labels = load(folder)
    ours = mixlit.ProcessClassifier(random_state=0)
    ours = make_pipeline(mixlit.DyadicBinner(), ours) if isinstance(units, list) else ours
    forest = RandomForestClassifier(500, random_state=0)
    found = {"mixlit": measure(ours, units, labels), "forest": measure(forest, features, labels)}
    return pd.DataFrame(found).stack()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    arguments = parser.parse_args()
    names = arguments.sets or sorted(path.parent.name for path in arguments.data.glob("*/labels.csv"))
    if not names:
        parser.error(f"no folder in {arguments.data} has a labels.csv")
    table = pd.DataFrame({name: compare(arguments.data / name) for name in names}).T
    table.loc["mean"] = table.mean()
    print("| set |", " | ".join(f"{what}, {who}" for what, who in table.columns), "|")
    print("|---" * (1 + table.shape[1]) + "|")
    for name, row in table.iterrows():
        print(f"| {name} |", " | ".join(f"{value:.3f}" for value in row), "|")


if __name__ == "__main__":
    main()
