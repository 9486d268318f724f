"""Baking emitters."""

from bpy.props import StringProperty
from bpy.types import Context

from .. import Take, all_takes
from ..pool.errors import Message, PoolError
from ..pool.timeline import emitters
from .base import PoolOperator, progress
from .properties import emitter_of


class PREFAB_POOL_OT_bake(PoolOperator):
    bl_idname = "prefab_pool.bake"
    bl_label = "Bake Emitter"
    bl_description = "Write this emitter's spawns as keyframes, which play without the add-on"
    bl_options = {"UNDO"}

    @staticmethod
    def poll_message(context: Context) -> str | None:
        obj = context.view_layer.objects.active
        if obj is None:
            return "Select an object first"
        return None if emitter_of(obj).pool else "Choose the emitter's pool first"

    def run(self, context: Context) -> str:
        obj = context.view_layer.objects.active
        with progress(context, 1) as advance:
            take = emitters.bake(obj, emitter_of(obj), advance)
        return Message("Baked {} spawn(s)", take.lives)


class PREFAB_POOL_OT_free_bake(PoolOperator):
    bl_idname = "prefab_pool.free_bake"
    bl_label = "Free Emitter Bake"
    bl_description = "Return the baked instances to their pools"
    bl_options = {"UNDO"}

    take: StringProperty(
        name="Take",
        description="Name of the take. Empty for that of the active object",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @staticmethod
    def poll_message(context: Context) -> str | None:
        return None if all_takes() else "Nothing is baked"

    def run(self, context: Context) -> str:
        obj = context.view_layer.objects.active
        take = Take(self.take) if self.take else obj and emitters.take_of(obj)
        if take not in all_takes():
            raise PoolError("Nothing is baked")
        emitters.free(take)
        return Message('Freed the bake of "{}"', take.name)


classes = (PREFAB_POOL_OT_bake, PREFAB_POOL_OT_free_bake)
