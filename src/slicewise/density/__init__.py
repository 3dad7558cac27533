"""The density package."""
