"""Membership of rigid-body worlds. A body collides however it is hidden, until it leaves.

A body that has played stays in the physics engine's world after it has left the collection, until
it is released. Without that, memory is corrupted when it joins another scene's world, or is deleted
while several scenes have worlds, or after its own was built again.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from itertools import dropwhile

import bpy
from bpy.types import Collection, Object, RigidBodyObject, RigidBodyWorld, Scene

from . import bullet, context, datablocks

# The scene whose world each body last left, both by `session_uid`. Like the engine's state, this
# outlasts an undo and means nothing after a load.
_last_scene: dict[int, int] = {}
# What has left since the last release, and the joints that stayed but may hold some of it.
_left: list[Object] = []
_loose_joints: list[Object] = []
has_played = False
"""Whether a simulation may have run. Until then the engine holds nothing."""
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


def left_out(scene: Scene, objects: Iterable[Object]) -> set[Object]:
    """Return the bodies and joints that stand still, as they are in the scene and in no world."""
    found = _bodies(objects) if scene.rigidbody_world else set()
    for collection in collections() if found else ():
        found.difference_update(datablocks.listed(collection.all_objects))
    return found.intersection(datablocks.listed(scene.objects)) if found else found


def leave(objects: Iterable[Object]) -> None:
    """Take bodies out of their worlds. No other world is touched."""
    global has_played
    worlds = _worlds()
    found = memberships(objects if worlds else ())
    for scene, world, collection in worlds if found else ():
        # Some leave with the child collection that they are in.
        if inside := found.keys() & datablocks.listed(collection.all_objects):
            has_played |= is_running(scene)
            loose = _tied_to(inside, world) if has_played else []
            _last_scene.update((obj.session_uid, scene.session_uid) for obj in (*inside, *loose))
            _left.extend(inside)
            _loose_joints.extend(loose)
        if own := [obj for obj in found if collection in found[obj]]:
            _keep_the_others_in_place(scene, world, own)
            for obj in own:
                found[obj].remove(collection)
                collection.objects.unlink(obj)
            reset(world)


def _tied_to(bodies: set[Object], world: RigidBodyWorld) -> list[Object]:
    """The joints that end at one of the bodies, or did until a recycle cleared that end."""
    ends = {None, *bodies}
    return [
        obj
        for obj in (world.constraints.all_objects if world.constraints else ())
        if (joint := obj.rigid_body_constraint) and {joint.object1, joint.object2} & ends
    ]


def _keep_the_others_in_place(scene: Scene, world: RigidBodyWorld, leaving: list[Object]) -> None:
    """The cache lists bodies by position, so each later one would jump to its neighbour's place."""
    group = world.collection
    if not group or world.point_cache.is_baked or not is_running(scene):
        return
    going = set(leaving)
    tail = list(dropwhile(lambda obj: obj not in going, group.all_objects))
    if not going.issuperset(tail):
        bullet.remove_bodies(scene, group, [])


def release() -> None:
    """Have the engine forget what has left its world and not come back. It keeps its settings.

    Call it once that is out of the scenes. Else bodies with the same mesh lose their place.
    """
    left = set(datablocks.existing(_left))
    _left.clear()
    for collection in collections() if left else ():
        left.difference_update(datablocks.listed(collection.all_objects))
    _release(left, are_deleted=False)
    _loose_joints.clear()


def prepare_to_delete(objects: set[Object]) -> None:
    leave(objects)
    _release(objects, are_deleted=True)


def _release(objects: set[Object], *, are_deleted: bool) -> None:
    last = {obj: _last_scene.pop(obj.session_uid, None) for obj in objects if _last_scene}
    if not (has_played and any(last.values())):
        return
    scenes = [scene for scene in bpy.data.scenes if scene.rigidbody_world]
    for scene in scenes:
        world = scene.rigidbody_world
        assert world is not None
        own = [o for o in last if last[o] == scene.session_uid and datablocks.is_local(o)]
        bodies = [obj for obj in own if obj.rigid_body and obj.type == "MESH"]
        joints = [obj for obj in own if obj.rigid_body_constraint]
        loose = _take_loose_joints(scene, objects) if bodies else []
        with ExitStack() as stack:
            if world.constraints:
                kept = loose if are_deleted else joints + loose
                stack.enter_context(
                    bullet.keeping(kept, "rigid_body_constraint", world.constraints)
                )
                bullet.remove_joints(scene, joints + loose)
            # A deletion takes a body out of each scene's world, which is right if there is one.
            if bodies and world.collection and not (are_deleted and len(scenes) == 1):
                kept = [] if are_deleted else bodies
                stack.enter_context(bullet.keeping(kept, "rigid_body", world.collection))
                bullet.remove_bodies(scene, world.collection, bodies)


def _take_loose_joints(scene: Scene, others: set[Object]) -> list[Object]:
    found = dict.fromkeys(datablocks.existing(_loose_joints))
    own = [obj for obj in found if _last_scene.get(obj.session_uid) == scene.session_uid]
    _loose_joints[:] = [obj for obj in found if obj not in own]
    usable = (obj for obj in own if obj.rigid_body_constraint and datablocks.is_local(obj))
    return [obj for obj in usable if obj not in others]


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
