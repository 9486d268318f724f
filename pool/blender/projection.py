"""Where triangles lie in the picture that a scene's camera renders."""

from collections.abc import Callable
from typing import cast

import numpy as np
from bpy.types import Camera, Depsgraph, Object
from numpy.typing import NDArray

Points = NDArray[np.float64]
# Left, top, right and bottom, in pixels from the top left corner.
Rectangle = list[float]

_BORDER = ("min_x", "min_y", "max_x", "max_y")


class Picture:
    """The render of one graph, as its camera, resolution and region frame it."""

    def __init__(self, graph: Depsgraph, camera: Object) -> None:
        assert graph.scene_eval is not None
        render = graph.scene_eval.render
        size = np.array([render.resolution_x, render.resolution_y])
        width, height = (size * render.resolution_percentage // 100).tolist()
        lens = camera.calc_matrix_camera(
            graph, x=width, y=height, scale_x=render.pixel_aspect_x, scale_y=render.pixel_aspect_y
        )
        region = np.array([0, 0, 1, 1])
        if render.use_border:
            region = np.array([getattr(render, f"border_{n}") for n in _BORDER], np.float32)
        left, bottom, right, top = np.floor(region * np.array([width, height] * 2, np.float32))
        x, y, z, w = np.array(lens @ camera.matrix_world.normalized().inverted_safe())
        x, y = (w + x) * width / 2, (w + y) * height / 2
        # Each of these gives a point of the world a positive number on the side that is seen.
        self._sides = np.array(
            [w + z, w - z, x - left * w, right * w - x, y - bottom * w, top * w - y]
        )
        corner = (left, top) if render.use_border and render.use_crop_to_border else (0, height)
        self._to_pixels = np.array([x - corner[0] * w, corner[1] * w - y, w])

    @classmethod
    def of(cls, graph: Depsgraph) -> "Picture | None":
        """Return None without a camera, and for a panorama, in which lines are not straight."""
        camera = graph.scene_eval and graph.scene_eval.camera
        if not camera or getattr(cast(Camera, camera.data), "type", "") not in ("PERSP", "ORTHO"):
            return None
        return cls(graph, camera.evaluated_get(graph))

    def around(self, points: Points, triangles: Callable[[], Points]) -> Rectangle | None:
        """Return the rectangle round what is seen of a mesh, which has those vertices and faces."""
        is_inside = _applied(self._sides, points) >= 0
        if not is_inside.any(axis=1).all():
            return None
        if not is_inside.all():
            corners = triangles()
            for side in self._sides[~is_inside.all(axis=1)]:
                corners = _cut(corners, corners @ side[:3] + side[3])
            if not len(points := corners.reshape(-1, 3)):
                return None
        x, y, w = _applied(self._to_pixels, points)
        pixels = np.maximum([x / w, y / w], 0)
        return [*pixels.min(axis=1).round(3).tolist(), *pixels.max(axis=1).round(3).tolist()]


def _applied(rows: Points, points: Points) -> Points:
    return rows[:, :3] @ points.T + rows[:, 3:]


def _cut(triangles: Points, heights: Points) -> Points:
    """Return the parts of triangles above a plane, given the height of each corner over it."""
    is_above = heights >= 0
    counts = is_above.sum(axis=1)
    rows = np.flatnonzero((counts == 1) | (counts == 2))
    has_one = counts[rows] == 1
    # With the corner that is alone on its side first.
    order = ((is_above[rows] == has_one[:, None]).argmax(axis=1) + np.arange(3)[:, None]) % 3
    (a, b, c), (at_a, at_b, at_c) = triangles[rows, order], heights[rows, order, None]
    ab, ac = a + (b - a) * at_a / (at_a - at_b), a + (c - a) * at_a / (at_a - at_c)
    tips = np.stack([a, ab, ac], axis=1)[has_one]
    bases = [np.stack(corners, axis=1)[~has_one] for corners in ([b, c, ac], [b, ac, ab])]
    return np.concatenate([triangles[counts == 3], tips, *bases])


def joined(first: Rectangle | None, second: Rectangle | None) -> Rectangle | None:
    if first is None or second is None:
        return first or second
    return [*map(min, first[:2], second[:2]), *map(max, first[2:], second[2:])]
