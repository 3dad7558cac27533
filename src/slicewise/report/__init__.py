"""Plots, one-file pages and exports of any result."""
