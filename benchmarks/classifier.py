"""Cross-validate ProcessClassifier beside a random forest on quantiles.

    python -m benchmarks.classifier DATA [SET ...]

DATA holds a folder for each set, as `labelled.py` describes. Prints a Markdown table.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import mixlit
from benchmarks.labelled import Units, load, quantile_features


def measure(model: BaseEstimator, X: Units | np.ndarray, y: np.ndarray) -> dict[str, float]:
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


def compare(folder: Path) -> pd.Series:
    units, labels = load(folder)
    ours = mixlit.ProcessClassifier(random_state=0)
    ours = make_pipeline(mixlit.DyadicBinner(), ours) if isinstance(units, list) else ours
    forest = RandomForestClassifier(500, random_state=0)
    found = {
        "mixlit": measure(ours, units, labels),
        "forest": measure(forest, quantile_features(units), labels),
    }
    return pd.DataFrame(found).stack()


def main() -> None:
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
