"""Repeatable scenes."""
