"""The sparse package."""
