"""Tables of trajectories: a reader for each format, and the way from their rows to lives.

`formats` opens a `Source`, `rows` gathers it into a `Table`, `tracks` puts that on the scene's
frames, and `replay` gives the tracks their pools and clips. Only the last needs Blender.
"""
