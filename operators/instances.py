"""Recycling and selecting."""

from bpy.props import FloatProperty
from bpy.types import Context

from .. import find_instance
from ..pool.editor import actions
from ..pool.errors import Message, PoolError
from .base import KeyedOperator, PoolOperator, nothing_selected, select_only, selected


class PREFAB_POOL_OT_recycle(PoolOperator):
    bl_idname = "prefab_pool.recycle"
    bl_label = "Recycle Selected"
    bl_description = "Return the selected instances to their pools"

    delay: FloatProperty(
        name="Delay",
        description="Seconds to wait. Zero to recycle at once",
        soft_min=0,
        subtype="TIME_ABSOLUTE",
        options={"SKIP_SAVE"},
    )

    @staticmethod
    def poll_message(context: Context) -> str | None:
        if any(map(find_instance, context.view_layer.objects.selected)):
            return None
        return nothing_selected(context) or "Select a spawned instance"

    def run(self, context: Context) -> str:
        count = actions.recycle(selected(context), self.delay)
        if self.delay:
            return Message("Recycling {} instance(s) in {} s", count, f"{self.delay:g}")
        return Message("Recycled {} instance(s)", count)


class PREFAB_POOL_OT_recycle_all(KeyedOperator):
    bl_idname = "prefab_pool.recycle_all"
    bl_label = "Recycle All in Pool"
    bl_description = "Return every live instance of the pool"

    def run(self, context: Context) -> str:
        return Message("Recycled {} instance(s)", self.pool(context).recycle_all())


class PREFAB_POOL_OT_select_instances(KeyedOperator):
    bl_idname = "prefab_pool.select_instances"
    bl_label = "Select Instances of Pool"
    bl_description = "Select the live instances of the pool"

    def run(self, context: Context) -> str:
        objects = [obj for instance in self.pool(context).instances for obj in instance.objects]
        return Message("Selected {} object(s)", select_only(context, objects))


class PREFAB_POOL_OT_select_prefab(KeyedOperator):
    bl_idname = "prefab_pool.select_prefab"
    bl_label = "Select Prefab of Pool"
    bl_description = "Select the objects that the pool copies"

    def run(self, context: Context) -> str:
        prefab = actions.prefab_of_pool(self.pool(context).key)
        count = select_only(context, getattr(prefab, "all_objects", [prefab]))
        if not count:
            message = 'The prefab "{}" is hidden or not in this scene. Show it first.'
            raise PoolError(message, prefab.name)
        return Message("Selected {} object(s)", count)


classes = (
    PREFAB_POOL_OT_recycle,
    PREFAB_POOL_OT_recycle_all,
    PREFAB_POOL_OT_select_instances,
    PREFAB_POOL_OT_select_prefab,
)
