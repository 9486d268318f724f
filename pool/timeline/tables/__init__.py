"""Tables of trajectories: a reader for each format, and the way from their rows to lives.

`formats` opens a `Source`, `rows` gathers it into a `Table`, and `tracks` puts that on the scene's
frames. None of those needs Blender. `replay` makes lives of the tracks, with their pools from
`casting` and their clips and turns from `acting`.
"""
