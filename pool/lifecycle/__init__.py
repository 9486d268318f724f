"""The API of pools: lives, limits, hooks and time."""
