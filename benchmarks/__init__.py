"""Measurements beside the peers. From the repository root, `python -m benchmarks DATA` runs them all."""
