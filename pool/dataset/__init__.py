"""Repeatable scenes and their labels."""
