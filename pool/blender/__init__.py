"""Blender's API made usable. Nothing here knows what a pool is."""
