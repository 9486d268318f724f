"""Settings under which an emitter bakes, but hardly as it was meant to."""

from collections.abc import Iterator

from bpy.types import Modifier, Object

from ..blender import compat
from ..errors import Message
from ..timeline import takes
from . import baking
from .settings import Emitter


def cautions(obj: Object, emitter: Emitter) -> Iterator[str]:
    if take := baking.take_of(obj):
        yield from takes.cautions(take)
    if emitter.mode == "KEYS" and (frame := _missed_key(obj, emitter)) is not None:
        yield Message(
            '"{}" has Fire keyed on at frame {}, which is after its End. Move End to fire there.',
            *(obj.name, frame),
        )
    if emitter.collision == "NONE" and any(event.on == "HIT" for event in emitter.all_events):
        yield Message('"{}" has an event on Hit, but hits nothing. Choose On Hit.', obj.name)
    for collider in baking.colliders_of(obj, emitter):
        if modifier := next(filter(_is_for_render_only, collider.modifiers), None):
            yield Message(
                'Shots hit "{}" without its modifier "{}". Turn that on in the viewport too.',
                *(collider.name, modifier.name),
            )


def _missed_key(obj: Object, emitter: Emitter) -> int | None:
    data = obj.animation_data
    curves = compat.fcurves(data.action, compat.slot_handle(data)) if data and data.action else ()
    keys = (
        k.co for c in curves if c.data_path == "prefab_pool_emitter.fire" for k in c.keyframe_points
    )
    return next((round(key.x) for key in keys if key.y and key.x > emitter.frame_end), None)


def _is_for_render_only(modifier: Modifier) -> bool:
    is_coarse = getattr(modifier, "render_levels", 0) > getattr(modifier, "levels", 0) == 0
    return modifier.show_render and (is_coarse or not modifier.show_viewport)
