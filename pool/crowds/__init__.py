"""Crowds: rows of one point cloud, drawn by Geometry Nodes from a few real instances."""
