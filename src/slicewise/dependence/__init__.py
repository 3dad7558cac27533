"""The dependence package."""
