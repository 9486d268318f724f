"""A checksum of what a bake depends on beside its settings. It is the same on every frame."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
from bpy.types import (
    ID,
    AnimData,
    Curve,
    FCurve,
    Mesh,
    NlaStrip,
    Object,
    Scene,
    bpy_prop_collection,
    bpy_struct,
)

from ..blender import compat
from ..prefab import encoding, rna
from ..prefab.aspects.objects import TRANSFORM_FIELDS
from ..storage import index, points
from ..timeline import recording
from . import firing, scene_inputs, standing
from .settings import Emitter
from .stage import bodies_of

_PLACEMENT = [*TRANSFORM_FIELDS.split(), "parent_type", "parent_bone"]
_OF_MEMBERS = points.ROTATION, points.FIRST, points.END, points.VELOCITY, points.GRAVITY
_MOST_WEIGHTS = 5000


def checksum(obj: Object, emitter: Emitter, colliders: list[Object], scene: Scene) -> int:
    marked = firing.marked(emitter, scene) if emitter.mode == "MARKERS" else []
    found = _sum([recording.fps_of(scene), recording.gravity_of(scene), marked])
    found = _sum([found, *(_version(key) for key in emitter.keys)])
    for role in ([obj], [emitter.path] if emitter.path else [], colliders):
        # Sorted, as the order of a collection does not matter.
        found = _sum([found, sorted(_sum(_Walk().through(other)) for other in role)])
    if ground := scene_inputs.ground_of(emitter):
        found = _sum([found, sorted(_sum(_Walk().through(other)) for other in ground)])
    for pool in filter(None, map(index.current().pools().get, emitter.shares)):
        if emitter.gaits:
            found = _sum([found, pool.settings.forward, sorted(pool.settings.speeds.items())])
    if emitter.has_source:
        found = _sum([found, *_source(emitter.source or obj, emitter.density)])
    if emitter.target and emitter.aims:
        parts = {emitter.target, *bodies_of(emitter.target)}
        found = _sum([found, sorted(_sum(_Walk().through(part)) for part in parts)])
    return found >> 1


def _source(obj: Object, density: str) -> Iterator[object]:
    if (rows := standing.rows_of(obj)) is not None:
        # Not its modifier, whose inputs only change how it is drawn.
        yield from _Walk().through(obj, modifiers=False)
        yield (rows.read(points.MODEL) >= 0).tobytes()
        yield from (rows.read(column).tobytes() for column in _OF_MEMBERS)
        crowd = standing.record_of(obj)[1]
        yield from _Walk().through(crowd.paths if crowd else None)
        return
    yield from _Walk().through(obj)
    if isinstance(mesh := obj.data, Mesh) and (group := obj.vertex_groups.get(density)):
        # Weights are read one by one, and a stroke of the brush changes many.
        rows_read = range(0, len(mesh.vertices), len(mesh.vertices) // _MOST_WEIGHTS + 1)
        weights = (mesh.vertices[row].groups for row in rows_read)
        yield [[g.weight for g in groups if g.group == group.index] for groups in weights]


def _version(key: str) -> int | None:
    """Of the offline data that a pool spawns."""
    pool = index.current().pools().get(key)
    if pool and (prefab := pool.record.prefab):
        return encoding.offline_checksum(prefab)
    return pool.record.source if pool else None


def _sum(values: Iterable[object]) -> int:
    found = 0
    for value in values:
        found = zlib.crc32(value if isinstance(value, bytes) else repr(value).encode(), found)
    return found


class _Walk:
    """Goes through an object and those that move it, and gives no name of any."""

    def __init__(self) -> None:
        self._seen: set[Object] = set()

    def through(self, obj: Object | None, *, modifiers: bool = True) -> Iterator[object]:
        if obj is None or obj in self._seen:
            return
        self._seen.add(obj)
        bones = obj.pose.bones[:] if obj.pose else []
        values = [(s, {n: getattr(s, n, None) for n in _PLACEMENT}) for s in (obj, *bones)]
        stacks = [*(obj.modifiers if modifiers else ()), *obj.constraints]
        stacks += [constraint for bone in bones for constraint in bone.constraints]
        yield from self._block(obj, [*values, *((item, rna.capture(item)) for item in stacks)])
        yield np.array(obj.matrix_parent_inverse).tobytes()
        yield from self._shape(obj.data)
        instanced = obj.instance_collection.all_objects[:] if obj.instance_collection else []
        for other in (obj.parent, *instanced):
            yield from self.through(other)

    def _shape(self, data: ID | None) -> Iterator[object]:
        if isinstance(data, Mesh) and data.vertices:
            yield _numbers(data.attributes["position"].data, "vector", 3)  # type: ignore[attr-defined]
        for spline in data.splines if isinstance(data, Curve) else ():
            yield spline.use_cyclic_u, spline.order_u, spline.use_endpoint_u
            yield _numbers(spline.points, "co", 4)
            for name in ("co", "handle_left", "handle_right"):
                yield _numbers(spline.bezier_points, name, 3)
        if keys := getattr(data, "shape_keys", None):
            yield from self._block(keys, [(key, {"value": key.value}) for key in keys.key_blocks])

    def _block(self, block: ID, structs: list[tuple[bpy_struct, rna.Tree]]) -> Iterator[object]:
        """The animation of a data-block, and those of its values that this does not set."""
        animated = set()
        for curve in _curves(block):
            animated.add((curve.data_path, curve.array_index))
            yield from self._curve(curve)
        for strip in _strips(block):
            yield strip.frame_start, strip.frame_end, strip.scale, strip.repeat, strip.mute
        for struct, tree in structs:
            prefix = "" if struct == block else f"{struct.path_from_id()}."
            for name, value in tree.items():
                if isinstance(value, Object):
                    yield from self.through(value)
                for position, item in enumerate(_items(value)):
                    if (prefix + name, position) not in animated:
                        yield item

    def _curve(self, curve: FCurve) -> Iterator[object]:
        yield curve.data_path, curve.array_index, curve.mute, curve.extrapolation
        yield [point.interpolation for point in curve.keyframe_points], len(curve.modifiers)
        for name in ("co", "handle_left", "handle_right"):
            yield _numbers(curve.keyframe_points, name, 2)
        if driver := curve.driver:
            yield driver.expression
            for target in (target for variable in driver.variables for target in variable.targets):
                yield from self.through(target.id if isinstance(target.id, Object) else None)


def _items(value: object) -> list[object]:
    """The plain numbers and words of a property."""
    if isinstance(value, (bool, int, float, str)):
        return [value]
    if isinstance(value, (ID, dict, list, set)) or not hasattr(value, "__getitem__"):
        return []
    return [item for item in value[:] if isinstance(item, (int, float))]


def _numbers(items: bpy_prop_collection, name: str, width: int) -> bytes:  # type: ignore[type-arg]
    found = np.empty(len(items) * width, np.float32)
    items.foreach_get(name, found)
    return found.tobytes()


def _strips(block: ID) -> list[NlaStrip]:
    data = compat.animation_data(block)
    tracks = [track for track in data.nla_tracks if not track.mute] if data else []
    return [strip for track in tracks for strip in track.strips]


def _curves(block: ID) -> Iterator[FCurve]:
    if data := compat.animation_data(block):
        yield from data.drivers
        users: list[AnimData | NlaStrip] = [data, *_strips(block)]
        for user in users:
            yield from compat.fcurves(user.action, compat.slot_handle(user)) if user.action else ()
