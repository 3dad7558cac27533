"""Timings beside peers, and simulations of levels, coverage and accuracy."""

from pathlib import Path

# Reference values and real files. Studies that need them are skipped where the folder is absent.
SHARED = Path(__file__).resolve().parents[2] / "shared"
