"""Scripts that build and check the project. The Makefile runs them as `python -m tools.NAME`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
