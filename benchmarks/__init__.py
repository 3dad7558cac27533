"""Timings beside peers, and simulations of levels, coverage and accuracy."""
