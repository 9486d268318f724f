"""Cycles' noise follows the order of the suns and, without the light tree, of all that emits.

That is their order in the collections, or with persistent data the order that renders met them in.
"""

from collections.abc import Iterable

from bpy.types import Collection, Object, Scene


def matters(scene: Scene, objects: Iterable[Object]) -> bool:
    return str(scene.render.engine) == "CYCLES" and (
        not getattr(scene.cycles, "use_light_tree", True)
        or any(obj.type == "LIGHT" and getattr(obj.data, "type", "") == "SUN" for obj in objects)
    )


def put_last(scene: Scene, objects: list[Object], collection: Collection) -> None:
    """Give reused objects the place that new ones would have."""
    for obj in objects:
        collection.objects.unlink(obj)
        collection.objects.link(obj)
    forget(scene)


def forget(scene: Scene) -> None:
    if scene.render.use_persistent_data:
        scene.render.use_persistent_data = False
        scene.render.use_persistent_data = True
