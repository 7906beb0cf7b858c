"""Cross-validate ProcessClassifier beside a random forest on quantiles.

    python -m benchmarks.classifier DATA [SET ...]

DATA holds a folder for each set, as `labelled.py` describes. By default, eight of the sets are used.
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
from benchmarks.labelled import NAMES, Units, load, quantile_features, side_by_side
from benchmarks.record import record

SETS = "age_pyramids bonn_eeg digits federalist reaction_times textures vaginal_ravel watch_exercises"


def measure(model: BaseEstimator, X: Units | np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Accuracy, log-loss, mean confidence and CPU seconds for each fit, over five stratified folds."""
    began = time.process_time()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    return {
        "accuracy": np.mean(np.unique(y)[proba.argmax(axis=1)] == y),
        "log-loss": log_loss(y, proba),
        "confidence": proba.max(axis=1).mean(),
        "CPU seconds": (time.process_time() - began) / 5,
    }


def compare(folder: Path) -> dict[str, float]:
    units, labels = load(folder)
    ours = mixlit.ProcessClassifier(random_state=0)
    ours = make_pipeline(mixlit.DyadicBinner(), ours) if isinstance(units, list) else ours
    forest = RandomForestClassifier(500, random_state=0)
    found = {
        "mixlit": measure(ours, units, labels),
        "forest": measure(forest, quantile_features(units), labels),
    }
    return {f"{who}, {what}": value for who in found for what, value in found[who].items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS.split())
    arguments = parser.parse_args()
    rows = side_by_side(compare, [(arguments.data / name,) for name in arguments.sets])
    table = pd.DataFrame(rows, pd.Index([NAMES.get(name, name) for name in arguments.sets], name="set"))
    table.loc["mean"] = table.mean()
    record("classifier", table)


if __name__ == "__main__":
    main()
