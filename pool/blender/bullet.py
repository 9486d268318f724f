"""Taking bodies and joints out of the physics engine.

Only operators do so, and they drop the settings too. Each call of one evaluates the scene.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Collection, Object, Scene, bpy_prop_array

from . import context, datablocks


@contextmanager
def _acting_on(scene: Scene, active: Object, selected: list[Object]) -> Iterator[None]:
    with (
        context.unobserved(),
        context.without_handlers(),
        context.inside(scene),
        bpy.context.temp_override(selected_objects=selected, active_object=active, object=active),
    ):
        yield


def remove_bodies(scene: Scene, group: Collection, bodies: list[Object]) -> None:
    """This also empties the cache. The operator needs an active body that is not hidden."""
    scratch = bpy.data.objects.new("Scratch", bpy.data.meshes.new("Scratch"))
    try:
        group.objects.link(scratch)
        if body := scratch.rigid_body:
            body.collision_shape, body.collision_collections = "SPHERE", [False] * 20
        with _acting_on(scene, scratch, [*bodies, scratch]):
            bpy.ops.rigidbody.objects_remove()
    finally:
        datablocks.delete([scratch, scratch.data])


def remove_joints(scene: Scene, joints: list[Object]) -> None:
    """Call it before their bodies go: the engine's joints and bodies write to each other."""
    top, objects = scene.collection.objects, context.view_layer_of(scene).objects
    active = objects.active
    # The operator takes the view layer's own active object, which must not be hidden.
    guests = set(joints).difference(datablocks.listed(top))
    hidden = [obj for obj in joints if obj.hide_viewport]
    try:
        for obj in guests:
            top.link(obj)
        for obj in hidden:
            obj.hide_viewport = False
        for obj in joints:
            objects.active = obj
            with _acting_on(scene, obj, [obj]):
                bpy.ops.rigidbody.constraint_remove()
    finally:
        for obj in hidden:
            obj.hide_viewport = True
        for obj in guests:
            top.unlink(obj)
        if joints:
            objects.active = active


@contextmanager
def keeping(objects: list[Object], name: str, group: Collection) -> Iterator[None]:
    """Afterwards give the objects their settings `name` back, and their place in `group`."""
    saved = [_read(getattr(obj, name)) for obj in objects]
    members = set(datablocks.listed(group.objects))
    try:
        yield
    finally:
        for obj, values in zip(objects, saved, strict=True):
            if getattr(obj, name) is None:
                # Entering a world's collection gives an object new settings.
                group.objects.link(obj)
                if obj not in members:
                    group.objects.unlink(obj)
            settings = getattr(obj, name)
            for key, value in _read(settings).items():
                if value != values[key]:
                    setattr(settings, key, values[key])


def _read(settings: Any) -> dict[str, object]:
    names = (p.identifier for p in settings.bl_rna.properties if not p.is_readonly)
    found = {name: getattr(settings, name) for name in names}
    return {name: v[:] if isinstance(v, bpy_prop_array) else v for name, v in found.items()}
