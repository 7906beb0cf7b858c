"""Cluster units that are distributions, by mixtures of Dirichlet, Gamma and Kraft processes."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each public name and its module. They load on first use, so that `import mixlit` is immediate.
_PUBLIC = {
    "cluster": "api.clustering",
    "choose": "api.choice",
    "load": "api.storage",
    "add_increments": "insights.sequences",
    "explore": "api.exploring",
    "Histograms": "data.histograms",
    "DyadicBinner": "estimators.binner",
    "ProcessClassifier": "estimators.classifier",
    "ProcessMixture": "estimators.mixture",
    "DirichletProcess": "processes.dirichlet",
    "GammaProcess": "processes.gamma",
    "KraftProcess": "processes.kraft",
}
__all__ = [*_PUBLIC, "datasets"]


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module(".datasets", __name__)
    if name in _PUBLIC:
        return getattr(import_module(f".{_PUBLIC[name]}", __name__), name)
    raise AttributeError(f"module 'mixlit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
