"""Updating live instances to the present state of their prefab."""
