"""Capturing a prefab, and comparing objects with it."""
