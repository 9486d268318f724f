"""The objects that an emitter depends on, as they are on each frame."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Depsgraph, Object, Scene

from ..blender import context
from ..errors import PoolError
from ..geometry import paths
from ..geometry.colliders import GEOMETRY, Collider, has_surface
from ..geometry.paths import Line
from ..lifecycle import timers
from ..prefab.aspects.modifiers import simulates
from ..storage import index
from ..storage.entries import Status
from .settings import Emitter


def colliders_of(obj: Object, emitter: Emitter, take: str | None) -> list[Object]:
    """`take` is the uid of the emitter's last bake, which the next must not hit."""
    if not emitter.collides:
        return []
    if emitter.colliders:
        found = list(filter(has_surface, emitter.colliders.all_objects))
    else:
        with_physics = (o for o in context.scene().objects if o.collision and o.collision.use)
        found = [o for o in with_physics if any(m.type == "COLLISION" for m in o.modifiers)]
    known = index.current()

    def is_in_the_shot(other: Object) -> bool:
        entry = known.owner(other)
        return not entry or entry.status is Status.LIVE or entry.row.take not in (None, take)

    return [other for other in found if other != obj and is_in_the_shot(other)]


class Scenery:
    """Shows the current frame, whichever is asked for. That is what a preview needs."""

    def __init__(self, obj: Object, path: Object | None, colliders: list[Collider]) -> None:
        self.scene, self.obj, self.path, self.colliders = context.scene(), obj, path, colliders
        self._splines: list[Line] = []

    def visit(self, _frame: int) -> Depsgraph:
        return bpy.context.evaluated_depsgraph_get()

    def emitter_on(self, frame: int) -> Object:
        return self.obj.evaluated_get(self.visit(frame))

    def splines_on(self, frame: int) -> list[Line]:
        self._splines = self._splines or self._read_splines(frame)
        return self._splines

    def colliders_on(self, _frame: int) -> list[Collider]:
        """Each knows where it was a frame before."""
        return self.colliders

    def _read_splines(self, frame: int) -> list[Line]:
        assert self.path is not None
        tracks = paths.tracks(self.path, self.visit(frame))
        found = [Line(track) for track in tracks if (track.points != track.points[0]).any()]
        if not found:
            raise PoolError('The path "{}" has no length. Give it two points.', self.path.name)
        return found


class Playing(Scenery):
    """Goes to each frame that is asked for."""

    def __init__(self, obj: Object, path: Object | None, colliders: list[Object]) -> None:
        super().__init__(obj, path, [Collider() for _ in colliders])
        self._collider_objects = colliders
        self.watched = [obj, *filter(None, [path]), *colliders]
        self._frame: int | None = None
        self._collider_frame: int | None = None
        modifiers = (modifier for other in self.watched for modifier in other.modifiers)
        self._is_simulated = bool(self.scene.rigidbody_world) or any(map(simulates, modifiers))

    def visit(self, frame: int) -> Depsgraph:
        if frame != self._frame:
            # A simulation gives a frame only after those before it.
            first = min(self.scene.frame_start, frame) if self._is_simulated else frame
            if self._frame is not None and first <= self._frame < frame:
                first = self._frame + 1
            for each in range(first, frame + 1):
                self.scene.frame_set(each)
            self._frame = frame
        return super().visit(frame)

    def splines_on(self, frame: int) -> list[Line]:
        return self._read_splines(frame)

    def colliders_on(self, frame: int) -> list[Collider]:
        for each in range(frame - (self._collider_frame != frame - 1), frame + 1):
            depsgraph = self.visit(each)
            for collider, other in zip(self.colliders, self._collider_objects, strict=True):
                collider.read(other, depsgraph)
        self._collider_frame = frame
        return self.colliders


@contextmanager
def playing(obj: Object, emitter: Emitter, colliders: list[Object]) -> Iterator[Scenery]:
    path = emitter.path
    if path and not path.users_collection:
        message = 'The path "{}" of the emitter "{}" has been deleted. Choose another.'
        raise PoolError(message, path.name, obj.name)
    if emitter.collides and not colliders:
        raise PoolError(
            'The emitter "{}" has nothing to hit. Choose a collection of meshes as its Colliders, '
            "or give objects Collision physics.",
            obj.name,
        )
    scenery = Playing(obj, path, colliders)
    # Dimensions depend on both the geometry and the transform.
    needed = [
        (other, "dimensions[0]" if other.type in GEOMETRY else "matrix_world[0][0]")
        for other in scenery.watched
    ]
    needed.append((obj, "prefab_pool_emitter.fire"))
    with timers.visiting_frames(scenery.scene), _evaluated(needed, scenery.scene):
        yield scenery


@contextmanager
def _evaluated(properties: list[tuple[Object, str]], scene: Scene) -> Iterator[None]:
    """Blender evaluates a disabled or excluded object only if something visible depends on it."""
    watcher = bpy.data.objects.new("Emitter Bake", None)
    try:
        driver = watcher.driver_add("empty_display_size").driver
        assert driver is not None
        driver.type = "SUM"
        for obj, path in properties:
            target = driver.variables.new().targets[0]
            target.id, target.data_path = obj, path
        scene.collection.objects.link(watcher)
        yield
    finally:
        bpy.data.objects.remove(watcher)
