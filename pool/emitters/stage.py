"""Play a scene for many emitters at once.

Going to a frame evaluates the whole scene. So each visit reads all that is watched, and the next
emitter that asks for that frame needs no visit.
"""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Generic, NamedTuple, TypeVar, cast

import bpy
import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix, Vector

from ..blender import context, dependencies
from ..errors import PoolError
from ..geometry import areas, paths
from ..geometry.colliders import GEOMETRY, Collider, has_surface
from ..geometry.paths import Line
from ..lifecycle import handlers as own_handlers
from ..lifecycle import timers
from ..prefab.aspects.modifiers import simulates
from .settings import Emitter

Value = TypeVar("Value")

_STILL_MODIFIERS = "BEVEL COLLISION DECIMATE DISPLACE REMESH SOLIDIFY SUBSURF TRIANGULATE".split()
_REFERENCES = "bevel_object", "taper_object", "texture_coords_object"


def is_still(obj: Object | None) -> bool:
    """Return whether an object is surely the same on every frame, so that one visit will do."""
    if obj is None:
        handlers = [*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post]
        return all(getattr(h, "__module__", None) == own_handlers.__name__ for h in handlers)
    textures = [getattr(modifier, "texture", None) for modifier in obj.modifiers]
    blocks = [obj, obj.data, getattr(obj.data, "shape_keys", None), *textures]
    others = [getattr(s, name, None) for s in (obj.data, *obj.modifiers) for name in _REFERENCES]
    return (
        not any(getattr(block, "animation_data", None) for block in blocks)
        and not (obj.constraints or obj.rigid_body or obj.instance_collection or any(others))
        and obj.type in ("MESH", "CURVE", "EMPTY")
        and all(modifier.type in _STILL_MODIFIERS for modifier in obj.modifiers)
        and all(texture is None or texture.type != "IMAGE" for texture in textures)
        and is_still(obj.parent)
    )


class EmitterState(NamedTuple):
    matrix: Matrix
    fire: bool


class Reader(Generic[Value]):
    """Reads one object off a frame."""

    needs_frame_before = False

    def __init__(self, obj: Object) -> None:
        self.obj = obj
        self.known: dict[int, Value] = {}
        self.is_kept = True
        """False once it has changed its shape, which is too large to keep for every frame."""
        self.is_still = is_still(obj)

    def on(self, frame: int) -> Value | None:
        """Return what it is known to be on a frame."""
        return next(iter(self.known.values()), None) if self.is_still else self.known.get(frame)

    def read(self, depsgraph: Depsgraph) -> Value:
        raise NotImplementedError


class EmitterReader(Reader[EmitterState]):
    _last: EmitterState | None = None

    def read(self, depsgraph: Depsgraph) -> EmitterState:
        evaluated = self.obj.evaluated_get(depsgraph)
        state = EmitterState(evaluated.matrix_world.copy(), evaluated.prefab_pool_emitter.fire)  # type: ignore[attr-defined]
        if self._last is None or self._last != state:
            self._last = state
        return self._last


class MatrixReader(Reader[Matrix]):
    """Reads where an object is, whatever becomes of its shape."""

    def __init__(self, obj: Object) -> None:
        super().__init__(obj)
        is_moved = obj.animation_data or obj.constraints or obj.rigid_body
        self.is_still = not is_moved and is_still(obj.parent)

    def read(self, depsgraph: Depsgraph) -> Matrix:
        matrix = self.obj.evaluated_get(depsgraph).matrix_world.copy()
        areas.require_finite(self.obj, np.array(matrix))
        return matrix


def bodies_of(target: Object) -> list[Object]:
    """Return what can be hit of a target: itself, and the parts below it."""
    return list(filter(has_surface, [target, *target.children_recursive]))


class TargetReader(Reader[tuple[float, ...]]):
    """Reads the middle of a target's shape, as its origin may be at its feet."""

    def __init__(self, obj: Object) -> None:
        super().__init__(obj)
        shapes = [part for part in bodies_of(obj) if part.type in GEOMETRY]
        self._shapes = [obj] if obj in shapes else shapes
        self.is_still &= all(map(is_still, self._shapes))

    def read(self, depsgraph: Depsgraph) -> tuple[float, ...]:
        shapes = [shape.evaluated_get(depsgraph) for shape in self._shapes]
        corners = [s.matrix_world @ Vector(corner) for s in shapes for corner in s.bound_box]
        points = np.array(corners or [self.obj.evaluated_get(depsgraph).matrix_world.translation])
        areas.require_finite(self.obj, points)
        return tuple((points.min(axis=0) + points.max(axis=0)) / 2)


class PathReader(Reader[list[Line]]):
    _numbers = b""
    _lines: list[Line]

    def read(self, depsgraph: Depsgraph) -> list[Line]:
        tracks = [t for t in paths.tracks(self.obj, depsgraph) if np.ptp(t.points, axis=0).any()]
        if not tracks:
            raise PoolError('The path "{}" has no length. Give it two points.', self.obj.name)
        numbers = b"".join(column.tobytes() for track in tracks for column in track)
        if numbers != self._numbers:
            self.is_kept &= not self._numbers
            self._numbers, self._lines = numbers, list(map(Line, tracks))
        return self._lines


class ColliderReader(Reader[Collider]):
    needs_frame_before = True

    def __init__(self, obj: Object) -> None:
        super().__init__(obj)
        self._collider = Collider()

    def read(self, depsgraph: Depsgraph) -> Collider:
        self._collider.read(self.obj, depsgraph)
        before, now = self._collider.before, self._collider.now
        self.is_kept &= not (before and now) or before.surface is now.surface
        return copy.copy(self._collider)


class Stage:
    def __init__(self, emitters: Mapping[Object, Emitter], colliders: Iterable[Object]) -> None:
        self.scene = context.scene()
        curves = (e.path for e in emitters.values() if e.path and e.path.type == "CURVE")
        sources = (e.source or obj for obj, e in emitters.items() if e.has_source)
        targets = (e.target for e in emitters.values() if e.target and e.aims)
        self.sources = {obj: MatrixReader(obj) for obj in sources}
        self.targets = {obj: TargetReader(obj) for obj in targets}
        self.emitters = {obj: EmitterReader(obj) for obj in emitters}
        self.paths = {obj: PathReader(obj) for obj in curves}
        self.colliders = {obj: ColliderReader(obj) for obj in colliders}
        self._kinds = self.emitters, self.paths, self.sources, self.targets, self.colliders
        self.watched = [obj for kind in self._kinds for obj in kind]
        self.watched += [part for obj in self.targets for part in bodies_of(obj)]
        modifiers = (modifier for obj in self.watched for modifier in obj.modifiers)
        self._is_simulated = bool(self.scene.rigidbody_world) or any(map(simulates, modifiers))
        self._frame: int | None = None
        self._last_read: dict[object, int] = {}

    def on(self, frame: int, readers: list[Reader[Value]]) -> list[Value]:
        """Return what each of the readers finds on a frame."""
        missing = [reader for reader in readers if reader.on(frame) is None]
        if any(r.needs_frame_before and self._last_read.get(r) != frame - 1 for r in missing):
            self._visit(frame - 1, missing)
        found = self._visit(frame, missing) if missing else {}
        return cast(list[Value], [found.get(reader) or reader.on(frame) for reader in readers])

    def _visit(self, frame: int, wanted: list[Reader[Value]]) -> dict[Reader[Value], Value]:
        is_new = frame != self._frame
        depsgraph = self.go_to(frame)
        found = {reader: self._read(reader, frame, depsgraph) for reader in wanted}
        for kind in self._kinds if is_new else ():
            for reader in kind.values():
                if reader.is_kept and reader.on(frame) is None and reader not in found:
                    # The emitter that asks for this frame gets the error.
                    with suppress(PoolError):
                        self._read(reader, frame, depsgraph)  # type: ignore[misc]
        return found

    def _read(self, reader: Reader[Value], frame: int, depsgraph: Depsgraph) -> Value:
        is_whole = not reader.needs_frame_before or self._last_read.get(reader) == frame - 1
        value = reader.read(depsgraph)
        self._last_read[reader] = frame
        if is_whole and reader.is_kept:
            reader.known[frame] = value
        return value

    def go_to(self, frame: int) -> Depsgraph:
        """Evaluate a frame, and return its graph."""
        if frame != self._frame:
            # A simulation gives a frame only after those before it.
            first = min(self.scene.frame_start, frame) if self._is_simulated else frame
            if self._frame is not None and first <= self._frame < frame:
                first = self._frame + 1
            for each in range(first, frame + 1):
                self.scene.frame_set(each)
            self._frame = frame
        return bpy.context.evaluated_depsgraph_get()

    @contextmanager
    def playing(self) -> Iterator[None]:
        """Have all that is watched evaluated, also if hidden, and return to the current frame."""
        # Dimensions depend on both the geometry and the transform.
        needed = [
            (obj, "dimensions[0]" if obj.type in GEOMETRY else "matrix_world[0][0]")
            for obj in self.watched
        ]
        needed += [(obj, "prefab_pool_emitter.fire") for obj in self.emitters]
        with timers.visiting_frames(self.scene):
            watcher = bpy.data.objects.new("Emitter Bake", None)
            try:
                dependencies.add(watcher, "watched", needed)
                self.scene.collection.objects.link(watcher)
                yield
            finally:
                bpy.data.objects.remove(watcher)
