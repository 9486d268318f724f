"""Cycles' noise follows the order of the suns and, without the light tree, of all that emits.

That is their order in the collections, or with persistent data the order that renders met them in.
"""

from collections.abc import Iterable
from typing import Any


def matters(scene: Any, objects: Iterable[Any]) -> bool:
    return scene.render.engine == "CYCLES" and (
        not scene.cycles.use_light_tree
        or any(obj.type == "LIGHT" and obj.data.type == "SUN" for obj in objects)
    )


def put_last(scene: Any, objects: list[Any], collection: Any) -> None:
    """Give reused objects the place that new ones would have."""
    for obj in objects:
        collection.objects.unlink(obj)
        collection.objects.link(obj)
    forget(scene)


def forget(scene: Any) -> None:
    if scene.render.use_persistent_data:
        scene.render.use_persistent_data = False
        scene.render.use_persistent_data = True
