"""Membership of rigid-body worlds. A body collides however it is hidden, until it leaves.

A body that has played stays in the physics engine's world after it has left the collection, until
it is released. Without that, memory is corrupted when it joins another scene's world, or is deleted
while several scenes have worlds, or after its own was built again.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import dropwhile
from typing import Any

import bpy
from bpy.types import Collection, Object, RigidBodyObject, RigidBodyWorld, Scene, bpy_prop_array

from . import context, datablocks

# The scene whose world each body last left, both by `session_uid`. Like the engine's state, this
# outlasts an undo and means nothing after a load.
_last_scene: dict[int, int] = {}
_to_release: list[Object] = []
has_undone = False
"""An undo can take the engine's world away, and then nothing tells which bodies have played."""
# On a scene. Its value means nothing, and the underscore hides it.
_CHANGED = f"_{datablocks.PREFIX}_bodies"


def _worlds() -> list[tuple[Scene, RigidBodyWorld, Collection]]:
    worlds = [(scene, scene.rigidbody_world) for scene in bpy.data.scenes if scene.rigidbody_world]
    return [(s, w, item) for s, w in worlds for item in (w.collection, w.constraints) if item]


def collections() -> set[Collection]:
    return {collection for _scene, _world, collection in _worlds()}


def is_running(scene: Scene) -> bool:
    world = scene.rigidbody_world
    return bool(world and world.enabled and scene.frame_current > world.point_cache.frame_start)


def _bodies(objects: Iterable[Object]) -> set[Object]:
    return {obj for obj in objects if obj.rigid_body or obj.rigid_body_constraint}


def memberships(objects: Iterable[Object]) -> dict[Object, list[Collection]]:
    found: dict[Object, list[Collection]] = {obj: [] for obj in _bodies(objects)}
    for collection in collections() if found else ():
        for obj in found.keys() & datablocks.listed(collection.objects):
            found[obj].append(collection)
    return found


def leave(objects: Iterable[Object]) -> None:
    """Take bodies out of their worlds. No other world is touched."""
    worlds = _worlds()
    found = memberships(objects if worlds else ())
    for scene, world, collection in worlds if found else ():
        # These leave with the child collection that they are in.
        for obj in found.keys() & datablocks.listed(collection.all_objects):
            _last_scene[obj.session_uid] = scene.session_uid
            _to_release.append(obj)
        if own := [obj for obj in found if collection in found[obj]]:
            _keep_the_others_in_place(scene, world, own)
            for obj in own:
                found[obj].remove(collection)
                collection.objects.unlink(obj)
            reset(world)


def _keep_the_others_in_place(scene: Scene, world: RigidBodyWorld, leaving: list[Object]) -> None:
    """The cache lists bodies by position, so each later one would jump to its neighbour's place."""
    group = world.collection
    if not group or world.point_cache.is_baked or not is_running(scene):
        return
    going = set(leaving)
    tail = list(dropwhile(lambda obj: obj not in going, group.all_objects))
    if not going.issuperset(tail):
        _remove(scene, group, [])


def _remove(scene: Scene, group: Collection, bodies: list[Object]) -> None:
    """Take bodies out of the engine, drop their settings, and empty the cache.

    Only an operator does so, and it needs an active body that is not hidden.
    """
    scratch = bpy.data.objects.new("Scratch", bpy.data.meshes.new("Scratch"))
    try:
        group.objects.link(scratch)
        if body := scratch.rigid_body:
            body.collision_shape, body.collision_collections = "SPHERE", [False] * 20
        place: dict[str, Any] = {"scene": scene, "view_layer": context.view_layer_of(scene)}
        place |= {"selected_objects": [*bodies, scratch], "active_object": scratch}
        with (
            context.unobserved(),
            context.without_handlers(),
            bpy.context.temp_override(**place, object=scratch),
        ):
            bpy.ops.rigidbody.objects_remove()
    finally:
        datablocks.delete([scratch, scratch.data])


def release() -> None:
    """Have the engine forget bodies that have left their worlds. They keep their settings.

    Call it once they are out of the scenes. Else bodies with the same mesh lose their place.
    """
    left = set(datablocks.existing(_to_release))
    _to_release.clear()
    for collection in collections() if left else ():
        left.difference_update(datablocks.listed(collection.all_objects))
    last = {obj: _last_scene.pop(obj.session_uid, None) for obj in left}
    for scene, world, group in _worlds() if last else ():
        own = [obj for obj in last if last[obj] == scene.session_uid]
        played = [obj for obj in own if group == world.collection and _may_have_played(obj, world)]
        if played:
            _remove_keeping_settings(scene, world, group, played)


def _may_have_played(obj: Object, world: RigidBodyWorld) -> bool:
    if obj.type != "MESH" or obj.rigid_body is None or not datablocks.is_local(obj):
        return False
    # A sweep fails for a body that the engine lacks, and for one that is not convex.
    with suppress(RuntimeError):
        world.convex_sweep_test(obj, (0, 0, 1e6), (0, 1, 1e6))
        return True
    return has_undone or obj.rigid_body.collision_shape in ("MESH", "COMPOUND")


def _remove_keeping_settings(
    scene: Scene, world: RigidBodyWorld, group: Collection, bodies: list[Object]
) -> None:
    names = [p.identifier for p in RigidBodyObject.bl_rna.properties if not p.is_readonly]
    settings = [_read(obj.rigid_body, names) for obj in bodies]
    holders = world.constraints.all_objects if world.constraints else ()
    joints = filter(None, (obj.rigid_body_constraint for obj in holders))
    ties = [(joint, _read(joint, ("object1", "object2"))) for joint in joints]
    _remove(scene, group, bodies)
    for obj, values in zip(bodies, settings, strict=True):
        group.objects.link(obj)
        group.objects.unlink(obj)
        _write(obj.rigid_body, values)
    for joint, values in ties:
        _write(joint, values)


def _read(struct: object, names: Iterable[str]) -> dict[str, object]:
    found = {name: getattr(struct, name) for name in names}
    return {name: v[:] if isinstance(v, bpy_prop_array) else v for name, v in found.items()}


def _write(struct: object, values: dict[str, object]) -> None:
    for name, value in _read(struct, values).items():
        if value != values[name]:
            setattr(struct, name, values[name])


def can_join(objects: Iterable[Object], scene: Scene) -> bool:
    others = {other.session_uid for other in bpy.data.scenes if other != scene}
    return all(_last_scene.get(obj.session_uid) not in others for obj in objects)


def join(objects: Iterable[Object], scene: Scene, target: Collection) -> None:
    """Add the bodies last, as a new copy would be: the simulation depends on the order."""
    if scene.rigidbody_world is None:
        with context.unobserved(), bpy.context.temp_override(scene=scene):
            bpy.ops.rigidbody.world_add()
    world = scene.rigidbody_world
    assert world is not None
    for obj in objects:
        if obj.rigid_body:
            _link(world, "collection", "RigidBodyWorld", obj, target)
        if obj.rigid_body_constraint:
            _link(world, "constraints", "RigidBodyConstraints", obj, target)
    reset(world)


def _link(world: RigidBodyWorld, role: str, name: str, obj: Object, target: Collection) -> None:
    if getattr(world, role) is None:
        setattr(world, role, bpy.data.collections.new(name))
    # It is there already where the world uses the collection that the spawn goes to.
    if getattr(world, role) != target:
        getattr(world, role).objects.link(obj)


def add_settings(obj: Object, scratch: Scene) -> RigidBodyObject:
    """Make a mesh a rigid body of no world. It gets its settings by entering one."""
    join([], scratch, scratch.collection)
    assert scratch.rigidbody_world is not None
    group = scratch.rigidbody_world.collection = bpy.data.collections.new("Scratch")
    group.objects.link(obj)
    datablocks.delete([group])
    assert obj.rigid_body is not None
    return obj.rigid_body


def prepare_to_delete(objects: set[Object]) -> None:
    """Take bodies out of the engine's worlds, which only an operator can do."""
    leave(objects)
    scenes = [scene for scene in bpy.data.scenes if scene.rigidbody_world]
    last = {obj: _last_scene.pop(obj.session_uid, None) for obj in objects if _last_scene}
    for scene in scenes if len(scenes) > 1 else ():
        own = [obj for obj in last if obj.rigid_body and last[obj] == scene.session_uid]
        if own and (group := getattr(scene.rigidbody_world, "collection", None)):
            _remove(scene, group, own)


def reset(world: RigidBodyWorld) -> None:
    # Any write to the speed drops the cache.
    world.time_scale = world.time_scale
    _mark_changed(world)


def note_changed(objects: Iterable[Object]) -> None:
    """Call this for bodies that are edited while they stay in their worlds."""
    note_changed_in(memberships(objects))


def note_changed_in(members: dict[Object, list[Collection]]) -> None:
    """The same for bodies whose `memberships` are known, which saves a pass over each world."""
    found = {item for own in members.values() for item in own}
    for _scene, world, collection in _worlds() if found else ():
        if collection in found:
            _mark_changed(world)


def _mark_changed(world: RigidBodyWorld) -> None:
    # An undo that frees a body but finds its scene unchanged leaves it in the engine's world.
    if world.id_data and datablocks.is_local(world.id_data):
        world.id_data[_CHANGED] = datablocks.clock()
