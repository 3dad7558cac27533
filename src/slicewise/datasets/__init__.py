"""Small bundled examples, and simulators."""
