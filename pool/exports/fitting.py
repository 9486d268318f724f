"""Fitting what a scene shows to what a format can hold, or refusing it.

Formats lose keyed visibility, so all that is exported stays visible, and has a scale of zero
while it is not seen.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import FCurve, Object

from ..blender import keyed
from ..blender.hierarchy import ancestry
from ..errors import BlockedDriverError, Message, PoolError
from ..storage import index
from . import stand_ins, survey
from .formats import ALEMBIC, FBX, GLTF, USD, Format
from .staging import Stage
from .survey import Flags, Shape, Survey

MAX_INSTANCES = 100_000
MAX_VERTICES = 5_000_000

_SCALING_CONSTRAINTS = ("COPY_TRANSFORMS", "COPY_SCALE", "LIMIT_SCALE")


def fit(stage: Stage, kind: Format) -> None:
    """Leave in the stage's collection what the exporter is to write."""
    found = _survey(stage, kind)
    if block := keyed.with_blocked_driver():
        raise BlockedDriverError(
            'Blender has blocked a Python driver of "{}", so the export would be wrong. '
            "If you trust the file, open it with Trusted Source, "
            "or give the command --enable-autoexec.",
            block.name,
        )
    drawn = [obj for obj in found.seen if _draws(obj, kind)]
    _check_effects(found, drawn, kind)
    rigs = [rig for obj in drawn if (rig := obj.find_armature())]
    # An exporter gives a child its place in the world if the parent is left out.
    parents = (obj for own in [*found.seen, *rigs] for obj in ancestry(own))
    kept = [obj for obj in parents if obj in found.seen or not _draws(obj, kind)]
    stage.hold_only(kept)
    for obj in dict.fromkeys(kept):
        stage.clear_flag(obj, "hide_viewport")
        stage.clear_flag(obj, "hide_render")
    _collapse_unseen(stage, found, drawn, kind)
    if kind is USD:
        for obj in filter(found.powers.__contains__, found.seen):
            if not found.seen[obj].all():
                stage.dim(obj, found.times, found.seen[obj] * found.powers[obj])
    shapes = {obj: s for obj, s in found.shapes.items() if s.instances and obj in found.seen}
    if kind.is_cache:
        for obj, shape in shapes.items():
            # They write a curve without its bevel, and some write no text.
            if shape.changes or obj.type in survey.TESSELLATED:
                stand_ins.for_changing(stage, obj, shape.materials)
        return
    if kind is FBX:
        _separate_skins(stage, drawn)
    else:
        # Blender 4.2 exports no animation from a file without an action.
        stage.own(bpy.data.actions.new("Export"))
    stage.rest()
    stand_ins.for_still(stage, dict.fromkeys(filter(survey.has_modifiers, shapes)))


def _survey(stage: Stage, kind: Format) -> Survey:
    scene = stage.scene
    objects = [obj for obj in survey.candidates(scene) if obj.animation_data or not obj.hide_render]
    stage.hold_only(objects)
    stage.show_as_rendered(objects)
    skins = [m for obj in filter(survey.has_modifiers, objects) for m in obj.modifiers]
    pools = index.current().pools().values()
    crowds = {crowd.stored_object for pool in pools for crowd in pool.record.crowds()}
    with stage.without([modifier for modifier in skins if modifier.type == "ARMATURE"]):
        return survey.take(scene, objects, partial(_check_shape, kind, crowds))


def _separate_skins(stage: Stage, drawn: list[Object]) -> None:
    """Give each rig a mesh of its own, as FBX ties a mesh to one armature."""
    rigs = {obj: rig for obj in drawn if (rig := obj.find_armature())}
    for obj in rigs:
        if obj.data and obj.data.users > 1:
            stage.copy_data(obj)
    # The FBX importer of Blender 4 loses skins unless all rigs are under one node.
    if len(tops := {list(ancestry(rig))[-1] for rig in rigs.values()}) > 1:
        stage.group("Rigs", tops)


def _draws(obj: Object, kind: Format) -> bool:
    """Say whether the format would show something of the object."""
    if obj.type == "LIGHT":
        return kind is not ALEMBIC
    return obj.instance_type == "COLLECTION" or obj.type in (
        "MESH CURVE CURVES SURFACE META FONT POINTCLOUD VOLUME".split()
    )


def _refusal(obj: Object, kind: Format, cause: str, fix: str) -> PoolError:
    return PoolError("{} {}", Message(cause, obj.name, kind.name), Message(fix))


def _check_shape(kind: Format, crowds: set[Object | None], obj: Object, shape: Shape) -> None:
    if obj in crowds and shape.instances:
        fix = "Bake it to objects or promote its members, or export to USD or Alembic."
        if kind is FBX:
            cause = '"{}" is a crowd, which {} cannot hold.'
            raise _refusal(obj, kind, cause, fix)
        if kind is GLTF and shape.changes:
            cause = 'The members of "{}" move or change, which {} cannot hold.'
            raise _refusal(obj, kind, cause, fix)
    if shape.changes and not kind.is_cache:
        cause = 'The shape of "{}" changes over time, which {} cannot hold.'
        fix = "Export to USD or Alembic, or disable it in renders."
        raise _refusal(obj, kind, cause, fix)
    if shape.instances and shape.changes and shape.vertices > MAX_VERTICES:
        message = '"{}" has {} vertices on a frame, and at most {} can be exported. Use fewer.'
        raise PoolError(message, obj.name, f"{shape.vertices:,}", f"{MAX_VERTICES:,}")
    if shape.instances > MAX_INSTANCES:
        message = '"{}" draws {} objects, and at most {} can be exported. Use fewer.'
        raise PoolError(message, obj.name, f"{shape.instances:,}", f"{MAX_INSTANCES:,}")


def _check_effects(found: Survey, drawn: list[Object], kind: Format) -> None:
    for obj in drawn:
        if _emits_objects(obj):
            cause = '"{}" emits particles, which an export to {} cannot hold.'
            fix = "Disable them in renders, in the prefab if it is baked."
            raise _refusal(obj, kind, cause, fix)
        if obj.type == "LIGHT" and kind is not USD and not found.seen[obj].all():
            cause = 'The light "{}" comes and goes, which {} cannot hold.'
            fix = "Export to USD, or disable it in renders, in the prefab if it is baked."
            raise _refusal(obj, kind, cause, fix)


def _emits_objects(obj: Object) -> bool:
    modifiers: list[Any] = [m for m in obj.modifiers if m.type == "PARTICLE_SYSTEM"]
    switched = {c.data_path for c in keyed.curves(obj) if modifiers and _is_ever_on(c)}
    return any(
        (modifier.show_render or modifier.path_from_id("show_render") in switched)
        and modifier.particle_system.settings.type == "EMITTER"
        and modifier.particle_system.settings.render_type in ("OBJECT", "COLLECTION")
        for modifier in modifiers
    )


def _is_ever_on(curve: FCurve) -> bool:
    return any(point.co.y for point in curve.keyframe_points)


def _carriers(obj: Object, kind: Format) -> Iterator[Object]:
    """Yield the objects whose scale an object takes. In glTF and FBX a skin has its rig's."""
    return ancestry(obj if kind.is_cache else obj.find_armature() or obj)


def _collapse_unseen(stage: Stage, found: Survey, drawn: list[Object], kind: Format) -> None:
    never = np.zeros(len(found.times), bool)
    carried: dict[Object, list[Object]] = {}
    for obj in [*drawn, *(obj for obj in found.seen if obj.type == "CAMERA")]:
        for carrier in _carriers(obj, kind):
            carried.setdefault(carrier, []).append(obj)
    gone: dict[Object, Flags] = {}
    for obj in drawn:
        carrier = next(_carriers(obj, kind))
        surplus = ~found.seen[obj] & found.sized.get(carrier, ~never)
        if obj.type != "LIGHT" and surplus.any():
            for other in carried[carrier]:
                if (surplus & found.seen[other]).any():
                    raise PoolError(
                        '"{}" is hidden on frames on which "{}" is seen, which moves with it. '
                        "{} cannot hold that. Hide both, or give each its own parent or rig.",
                        obj.name,
                        other.name,
                        kind.name,
                    )
            gone[carrier] = gone.get(carrier, never) | surplus
    for obj, flags in gone.items():
        if obj.rigid_body or any(c.type in _SCALING_CONSTRAINTS for c in obj.constraints):
            cause = '"{}" comes and goes under a constraint or a simulation, which {} cannot hold.'
            fix = "Bake its motion to keyframes."
            raise _refusal(obj, kind, cause, fix)
        stage.collapse(obj, found.times, flags)
