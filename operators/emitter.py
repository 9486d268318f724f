"""Adding, setting up and baking emitters."""

from functools import partial

import bpy
from bpy.props import IntProperty
from bpy.types import Context, Object

from ..pool.editor import tint
from ..pool.emitters import baking
from ..pool.errors import Message, PoolError
from .base import KeyedOperator, PoolOperator, no_pools, progress, select_only
from .emitter_properties import emitter_of, emitters_in, settings_of
from .takes import BakeOperator, TakeOperator, baked_render_warnings


def _active(context: Context) -> Object:
    return context.view_layer.objects.active  # type: ignore[return-value]


def _no_emitter(context: Context) -> str | None:
    if (obj := _active(context)) is None:
        return "Select an object first"
    return None if settings_of(obj).pool else "Choose the emitter's pool first"


def _make_emitter(obj: Object, key: str, context: Context) -> None:
    settings, scene = settings_of(obj), context.scene
    settings.pool = key
    settings.frame_start, settings.frame_end = scene.frame_start, scene.frame_end


class PREFAB_POOL_OT_add_emitter(KeyedOperator):
    bl_idname = "prefab_pool.add_emitter"
    bl_label = "Add Emitter"
    bl_description = "Add an arrow at the 3D cursor that fires instances of the pool over time"

    def run(self, context: Context) -> str:
        key = self.pool(context).key
        if context.collection.library or context.collection.override_library:
            raise PoolError("The active collection is linked. Make another one active.")
        obj = bpy.data.objects.new(f"{key} Emitter", None)
        obj.empty_display_type, obj.location = "SINGLE_ARROW", context.scene.cursor.location
        _make_emitter(obj, key, context)
        context.collection.objects.link(obj)
        select_only(context, [obj])
        return Message('Added "{}". Aim its arrow, then bake it', obj.name)


class PREFAB_POOL_OT_use_as_emitter(KeyedOperator):
    bl_idname = "prefab_pool.use_as_emitter"
    bl_label = "Use as Emitter"
    bl_description = "Have the active object itself fire instances of the pool, along its Z axis"

    @staticmethod
    def poll_message(context: Context) -> str | None:
        obj = context.view_layer.objects.active
        if obj is None or obj.library:
            return "Select an object first"
        return "It is an emitter already" if settings_of(obj).pool else no_pools(context)

    def run(self, context: Context) -> str:
        _make_emitter(obj := _active(context), self.pool(context).key, context)
        return Message('"{}" is now an emitter', obj.name)


class PREFAB_POOL_OT_bake(BakeOperator):
    bl_idname = "prefab_pool.bake"
    bl_label = "Bake Emitter"
    bl_description = "Write this emitter's spawns as keyframes, which play without the add-on"

    poll_message = staticmethod(_no_emitter)

    def run(self, context: Context) -> str:
        obj = _active(context)
        with progress(context, 1) as advance:
            (outcome,) = baking.bake({obj: emitter_of(obj)}, advance, crowd=self.crowd)
        return self.baked(outcome.require(), outcome.warnings)


class PREFAB_POOL_OT_bake_all(TakeOperator):
    bl_idname = "prefab_pool.bake_all"
    bl_label = "Bake All Emitters"
    bl_description = "Bake every emitter of the scene. One that is refused keeps its last bake"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> str:
        with progress(context, 1) as advance:
            outcomes = baking.bake_all(partial(emitters_in, context.scene), advance)
        if not outcomes:
            raise PoolError("The scene has no emitters. Add one first.")
        baked = [outcome.take for outcome in outcomes if outcome.take]
        refusals = [
            PoolError('"{}" was not baked: {}', outcome.name, outcome.error.message)
            for outcome in outcomes
            if outcome.error
        ]
        if not baked and not any(outcome.is_linked for outcome in outcomes):
            raise refusals[0]
        self.warnings = [
            *dict.fromkeys(warning for outcome in outcomes for warning in outcome.warnings),
            *baked_render_warnings(),
            *(refusal.message for refusal in refusals),
        ]
        return Message(
            "Baked {} spawn(s) of {} emitter(s)", sum(t.lives for t in baked), len(baked)
        )


class PREFAB_POOL_OT_add_event(PoolOperator):
    bl_idname = "prefab_pool.add_event"
    bl_label = "Add Event"
    bl_description = "Spawn from another pool where this emitter's shots start, hit or end"
    bl_options = {"UNDO", "INTERNAL"}

    poll_message = staticmethod(_no_emitter)

    def run(self, context: Context) -> str:
        settings = settings_of(_active(context))
        settings.events.add().on = "END" if settings.collision == "NONE" else "HIT"
        return "Choose the pool of the event"


class PREFAB_POOL_OT_remove_event(PoolOperator):
    bl_idname = "prefab_pool.remove_event"
    bl_label = "Remove Event"
    bl_description = "Take this event off the emitter"
    bl_options = {"UNDO", "INTERNAL"}

    index: IntProperty(
        name="Event", description="Its place in the list, from 0", min=0, options={"SKIP_SAVE"}
    )

    poll_message = staticmethod(_no_emitter)

    def run(self, context: Context) -> str:
        events = settings_of(_active(context)).events
        if self.index >= len(events):
            raise PoolError("The emitter has {} event(s). Give a lower index.", len(events))
        events.remove(self.index)
        return "Removed the event"


class PREFAB_POOL_OT_add_share(PoolOperator):
    bl_idname = "prefab_pool.add_share"
    bl_label = "Mix In a Pool"
    bl_description = "Have some of this emitter's shots come from another pool"
    bl_options = {"UNDO", "INTERNAL"}

    poll_message = staticmethod(_no_emitter)

    def run(self, context: Context) -> str:
        settings_of(_active(context)).mix.add()
        return "Choose the pool to mix in"


class PREFAB_POOL_OT_remove_share(PoolOperator):
    bl_idname = "prefab_pool.remove_share"
    bl_label = "Remove from Mix"
    bl_description = "Take this pool out of the emitter's mix"
    bl_options = {"UNDO", "INTERNAL"}

    index: IntProperty(
        name="Pool", description="Its place in the list, from 0", min=0, options={"SKIP_SAVE"}
    )

    poll_message = staticmethod(_no_emitter)

    def run(self, context: Context) -> str:
        mix = settings_of(_active(context)).mix
        if self.index >= len(mix):
            raise PoolError("The emitter mixes in {} pool(s). Give a lower index.", len(mix))
        mix.remove(self.index)
        return "Removed the pool from the mix"


class PREFAB_POOL_OT_show_color(KeyedOperator):
    bl_idname = "prefab_pool.show_color"
    bl_label = "Show Color in Materials"
    bl_description = (
        "Make the prefab's materials show the object color of each instance. "
        "White leaves them as they are"
    )
    bl_options = {"UNDO"}

    def run(self, context: Context) -> str:
        return Message("{} material(s) show the object color", tint.show(self.pool(context).key))


classes = (
    PREFAB_POOL_OT_add_emitter,
    PREFAB_POOL_OT_use_as_emitter,
    PREFAB_POOL_OT_bake,
    PREFAB_POOL_OT_bake_all,
    PREFAB_POOL_OT_add_event,
    PREFAB_POOL_OT_remove_event,
    PREFAB_POOL_OT_add_share,
    PREFAB_POOL_OT_remove_share,
    PREFAB_POOL_OT_show_color,
)
