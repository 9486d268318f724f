"""Membership of the rigid-body world. A body collides however it is hidden, until it leaves."""

from collections.abc import Iterable

import bpy
from bpy.types import Collection, Object, RigidBodyWorld, Scene


def _worlds() -> list[RigidBodyWorld]:
    return [scene.rigidbody_world for scene in bpy.data.scenes if scene.rigidbody_world]


def collections() -> set[Collection]:
    return {item for world in _worlds() for item in (world.collection, world.constraints) if item}


def leave(objects: Iterable[Object]) -> None:
    bodies = [obj for obj in objects if obj.rigid_body or obj.rigid_body_constraint]
    if not bodies:
        return
    for collection in collections():
        for obj in bodies:
            if collection.objects.get(obj.name) == obj:
                collection.objects.unlink(obj)
    for world in _worlds():
        reset(world)


def join(objects: Iterable[Object], scene: Scene) -> None:
    """Add the bodies last, as a new copy would be: the simulation depends on the order."""
    if scene.rigidbody_world is None:
        with bpy.context.temp_override(scene=scene):
            bpy.ops.rigidbody.world_add()
    world = scene.rigidbody_world
    assert world is not None
    for obj in objects:
        if obj.rigid_body:
            _link(world, "collection", "RigidBodyWorld", obj)
        if obj.rigid_body_constraint:
            _link(world, "constraints", "RigidBodyConstraints", obj)
    reset(world)


def _link(world: RigidBodyWorld, attribute: str, name: str, obj: Object) -> None:
    if getattr(world, attribute) is None:
        setattr(world, attribute, bpy.data.collections.new(name))
    # It is there already where the world uses the collection that the spawn goes to.
    if getattr(world, attribute).objects.get(obj.name) != obj:
        getattr(world, attribute).objects.link(obj)


def reset(world: RigidBodyWorld) -> None:
    # Any write to the speed drops the cache.
    world.time_scale = world.time_scale
