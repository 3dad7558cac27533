"""A user's input as a source of blocks: column choice, missing rows and categories."""
