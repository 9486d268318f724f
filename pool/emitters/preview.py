"""A few flights from the emitter as it stands, for the viewport. This changes nothing."""

from dataclasses import replace
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ..blender import context
from ..geometry import rotations
from ..geometry.colliders import Collider
from ..geometry.rows import Floats
from ..geometry.runs import firsts_of, spans
from . import baking, firing, flights, pipeline, settings
from .scene_inputs import Scenery
from .settings import Emitter

_SHOTS, _FRAMES = 16, 250
_MARK = np.array([(-1, -1, 0.2), (1, 1, 0.2), (-1, 1, 0.2), (1, -1, 0.2), (0, 0, 0), (0, 0, 2)])


class Sketch(NamedTuple):
    lines: Floats
    """Pairs of points."""
    hits: Floats
    rotations: Floats
    """Of each hit, with Z along the normal."""

    def marks(self, size: float) -> Floats:
        """Pairs of points: for each hit a cross just off the surface, and its normal."""
        turned = rotations.rotated(self.rotations[:, None], _MARK * size)
        return (self.hits[:, None] + turned).reshape(-1, 3)


class Previewer:
    """Works a sketch out again only when it would differ, and keeps the colliders' trees."""

    def __init__(self) -> None:
        self._colliders: dict[int, Collider] = {}
        self._last: tuple[object, Sketch] | None = None

    def sketch(self, obj: Object, emitter: Emitter) -> Sketch:
        others = baking.colliders_of(obj, emitter)
        used = obj, emitter.path, emitter.source, emitter.target, *others
        matrices = [np.array(o.matrix_world).tobytes() for o in used if o]
        key = settings.to_json(emitter), baking.checksum(obj, emitter), matrices
        key += (context.scene().frame_current,)  # type: ignore[assignment]
        if self._last is None or self._last[0] != key:
            settings.check(obj, emitter)
            self._last = key, _sketch(emitter, Scenery(obj, emitter, self._read(others)))
        return self._last[1]

    def _read(self, objects: list[Object]) -> list[Collider]:
        depsgraph, known = bpy.context.evaluated_depsgraph_get(), self._colliders
        self._colliders = {o.session_uid: known.get(o.session_uid, Collider()) for o in objects}
        for obj in objects:
            collider = self._colliders[obj.session_uid]
            collider.read(obj, depsgraph)
            collider.before, collider.moved = collider.now, False
        return list(self._colliders.values())


def _sketch(emitter: Emitter, scenery: Scenery) -> Sketch:
    count = min(emitter.count, _SHOTS) if emitter.mode == "BURST" else _SHOTS
    now = np.full(max(count, 1), scenery.scene.frame_current)
    # The few that are shown leave together, and might have no room.
    spacing = emitter.spacing * (emitter.mode == "BURST")
    when = firing.Times(now, np.zeros(len(now)))
    shots = pipeline.launched(replace(emitter, spacing=spacing), scenery, when)[0]
    shots = replace(shots, frames=np.minimum(shots.frames, _FRAMES))
    flown = flights.stepped(
        replace(emitter, align=False, spin=0), shots, scenery, lambda _share: None
    )
    points, firsts = flown.location, firsts_of(flown.frames + 1)
    points[firsts + flown.frames] = flown.ends.location
    if ground := scenery.ground(emitter):
        points[:, 2] = ground.follow(points, flown.frames + 1)[0]
    starts = spans(firsts, flown.frames)
    lines = np.stack([points[starts], points[starts + 1]], axis=1).reshape(-1, 3)
    return Sketch(lines, flown.hits.location, flown.hits.rotation)
