"""Finding what a scene shows on each frame."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Material, Mesh, Modifier, Object, Scene
from numpy.typing import NDArray

from ..blender import context, datablocks, visibility
from ..blender.visibility import HiddenBy
from ..lifecycle import delays
from ..storage import index
from ..storage.entries import IDLE

Flags = NDArray[np.bool_]

TESSELLATED = ("CURVE", "FONT", "META", "SURFACE")
# These leave a mesh as it is, or are what glTF and FBX hold as bones.
_PLAIN_MODIFIERS = ("ARMATURE", "COLLISION", "PARTICLE_SYSTEM")


@dataclass
class Shape:
    """What the modifiers of an object give, in its own space."""

    checksum: int = 0
    instances: int = 0
    vertices: int = 0
    """With those of its instances."""
    materials: dict[Material | None, None] = field(default_factory=dict)
    changes: bool = False

    def merge(self, other: "Shape") -> None:
        """Take in another frame, and keep the higher of each count."""
        self.changes |= other.checksum != self.checksum
        self.instances = max(self.instances, other.instances)
        self.vertices = max(self.vertices, other.vertices)
        self.materials |= other.materials


@dataclass
class Survey:
    times: list[float] = field(default_factory=list)
    """The time of each frame's keys, which Time Stretching scales."""
    seen: dict[Object, Flags] = field(default_factory=dict)
    """On which frames each object renders. Those that never do are left out."""
    sized: dict[Object, Flags] = field(default_factory=dict)
    """On which frames each object has a scale other than zero."""
    powers: dict[Object, list[float]] = field(default_factory=dict)
    """That of each light, on each frame."""
    shapes: dict[Object, Shape] = field(default_factory=dict)
    """That of each object with modifiers or of a tessellated type, over all frames."""


def has_modifiers(obj: Object) -> bool:
    return any(map(_is_shaping, obj.modifiers))


def _is_shaping(modifier: Modifier) -> bool:
    return modifier.show_render and modifier.type not in _PLAIN_MODIFIERS


def candidates(scene: Scene) -> list[Object]:
    """Return the objects that no collection keeps out of renders, but for idle instances."""
    pools = index.current().pools().values()
    idle = {obj for pool in pools for entry in pool.having(*IDLE) for obj in entry.present()}
    objects = [obj for obj in datablocks.listed(scene.objects) if obj not in idle]
    state = visibility.layer_state(scene, context.view_layer_of(scene), [])
    state |= dict.fromkeys(datablocks.listed(scene.collection.objects), HiddenBy.TOP)
    marks = zip(objects, visibility.as_opened(objects, state), strict=True)
    found = [obj for obj, mark in marks if HiddenBy.RENDER not in mark]
    backdrop = candidates(scene.background_set) if scene.background_set else []
    return list(dict.fromkeys(found + backdrop))


def take(scene: Scene, objects: list[Object], check: Callable[[Object, Shape], None]) -> Survey:
    """Step through the frame range. The objects must be enabled in viewports.

    :param check: Hears of each shape as it grows, so that a refusal need not wait for the end.
    """
    frames = np.arange(scene.frame_start, scene.frame_end + 1)
    survey = Survey(powers={obj: [] for obj in objects if obj.type == "LIGHT"})
    seen, sized = np.empty((2, len(objects), len(frames)), bool)
    watched = {obj for obj in objects if has_modifiers(obj) or obj.type in TESSELLATED}
    for position, frame in enumerate(frames.tolist()):
        updated = _go_to(scene, frame)
        survey.times.append(scene.frame_current_final)
        seen[:, position] = [not obj.hide_render for obj in objects]
        sized[:, position] = [any(obj.matrix_world.to_scale()[:]) for obj in objects]
        for obj, powers in survey.powers.items():
            powers.append(obj.data.energy)  # type: ignore[union-attr]
        due = {obj for obj in watched if obj in updated or obj not in survey.shapes}
        for obj, shape in _shapes({obj for obj in due if not obj.hide_render}).items():
            survey.shapes.setdefault(obj, shape).merge(shape)
            check(obj, survey.shapes[obj])
    survey.sized = dict(zip(objects, sized, strict=True))
    found = dict(zip(objects, seen, strict=True))
    for entry, end in delays.last_frames(scene):
        for obj in found.keys() & entry.present():
            found[obj] &= frames < end
    survey.seen = {obj: flags for obj, flags in found.items() if flags.any()}
    return survey


def _go_to(scene: Scene, frame: int) -> set[object]:
    """Change the frame, and return the data-blocks whose geometry that has evaluated."""
    updated: set[object] = set()

    def note(_scene: Scene, graph: Depsgraph) -> None:
        updates: Any = graph.updates
        updated.update(update.id.original for update in updates if update.is_updated_geometry)

    handlers: Any = bpy.app.handlers.frame_change_post
    handlers.append(note)
    try:
        scene.frame_set(frame)
    finally:
        handlers.remove(note)
    return updated


def _shapes(objects: set[Object]) -> dict[Object, Shape]:
    found: dict[Object, Shape] = defaultdict(Shape)
    meshes: dict[object, tuple[int, int]] = {}
    items: Any = bpy.context.evaluated_depsgraph_get().object_instances if objects else ()
    for item in items:
        owner = item.parent if item.is_instance else item.object
        if owner.original in objects:
            shape, data = found[owner.original], item.object.data
            if data not in meshes:
                meshes[data] = _vertices(data)
            count, checksum = meshes[data]
            shape.vertices += count
            if count:
                shape.materials |= {m and m.original: None for m in data.materials or [None]}
            numbers = [checksum]
            if item.is_instance:
                shape.instances += 1
                local = owner.matrix_world.inverted_safe() @ item.matrix_world
                numbers += [round(value * 1000) for row in local for value in row]
            shape.checksum = hash((shape.checksum, *numbers))
    return {obj: found[obj] for obj in objects}


def _vertices(data: object) -> tuple[int, int]:
    """Return how many a mesh has, and a checksum of their places."""
    if not isinstance(data, Mesh):
        return 0, 0
    points = np.empty(3 * len(data.vertices), np.float32)
    data.vertices.foreach_get("co", points)
    return len(data.vertices), zlib.crc32(points.tobytes())
