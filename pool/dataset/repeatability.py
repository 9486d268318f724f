"""What makes an episode render the same whatever came before it: names, and the order of lights.

Cryptomatte and Object Info's Random follow the names. Cycles' noise follows the order of the suns
and, without the light tree, of all that emits. That is their order in the collections, or with
persistent data the order that renders met them in.
"""

import zlib
from collections.abc import Iterable

import bpy
from bpy.types import Collection, Object, Scene

from ..blender import datablocks
from ..blender.datablocks import SUFFIX
from ..copies.copying import part_name

# The limit of Blender 4, also used on 5 so that both give the same names.
_MAX_BYTES = 63


def episode_name(part: str, key: str, number: int) -> str:
    name = f"{part} ({key} {number})" if part else f"{key} {number}"
    encoded = name.encode()
    if len(encoded) <= _MAX_BYTES:
        return name
    return f"{encoded[: _MAX_BYTES - 9].decode(errors='ignore')}~{zlib.crc32(encoded):08x}"


def name_by_order(obj: Object, key: str, number: int) -> None:
    """Name a part as that of spawn `number` of its pool."""
    part = part_name(obj)
    # Metaballs fuse with those whose names differ only in the number at the end.
    suffix = found[0] if obj.type == "META" and (found := SUFFIX.search(part)) else ""
    obj.name = wanted = episode_name(part.removesuffix(suffix), key, number) + suffix
    # A file that was saved in the middle of an episode has instances with such names.
    if obj.name != wanted and datablocks.has(
        other := bpy.data.objects[wanted], datablocks.PART_KEY
    ):
        name_plainly(other, key)
        obj.name = wanted


def name_plainly(obj: Object, key: str) -> None:
    obj.name = part_name(obj) or key


def light_order_matters(scene: Scene, objects: Iterable[Object]) -> bool:
    return str(scene.render.engine) == "CYCLES" and (
        not getattr(scene.cycles, "use_light_tree", True)
        or any(obj.type == "LIGHT" and getattr(obj.data, "type", "") == "SUN" for obj in objects)
    )


def put_lights_last(scene: Scene, objects: list[Object], collection: Collection) -> None:
    """Give reused objects the place that new ones would have."""
    for obj in objects:
        collection.objects.unlink(obj)
        collection.objects.link(obj)
    forget_light_order(scene)


def forget_light_order(scene: Scene) -> None:
    if scene.render.use_persistent_data:
        scene.render.use_persistent_data = False
        scene.render.use_persistent_data = True
