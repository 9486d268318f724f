"""Recycling, keeping, updating and selecting instances, and hiding their prefab."""

from bpy.props import FloatProperty
from bpy.types import Context

from .. import find_instance
from ..pool.editor import actions
from ..pool.errors import Message, PoolError
from ..pool.lifecycle import hidden_prefabs
from .base import (
    KeyedOperator,
    PoolOperator,
    nothing_selected,
    render_warnings,
    select_only,
    selected,
)


def _no_instance(context: Context) -> str | None:
    if any(map(find_instance, context.view_layer.objects.selected)):
        return None
    return nothing_selected(context) or "Select a spawned instance"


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

    poll_message = staticmethod(_no_instance)

    def run(self, context: Context) -> str:
        count = actions.recycle(selected(context), self.delay)
        if self.delay:
            return Message("Recycling {} instance(s) in {} s", count, f"{self.delay:g}")
        return Message("Recycled {} instance(s)", count)


class PREFAB_POOL_OT_recycle_all(KeyedOperator):
    bl_idname = "prefab_pool.recycle_all"
    bl_label = "Recycle All in Pool"
    bl_description = (
        "Return every live instance of the pool, in every scene. Baked ones stay with their bake"
    )

    def run(self, context: Context) -> str:
        pool = self.pool(context)
        here = set(context.scene.objects)
        if away := sum(shot.root not in here for shot in pool.instances):
            message = "{} of the recycled instances were outside this scene. Undo brings them back"
            self.warnings = [Message(message, away)]
        count = pool.recycle_all()
        if baked := pool.stats.baked:
            return Message("Recycled {} instance(s). Free the bake for the other {}", count, baked)
        if members := pool.stats.members:
            message = "Recycled {} instance(s). {} member(s) stay until their crowd is removed"
            return Message(message, count, f"{members:,}")
        return Message("Recycled {} instance(s)", count)


class PREFAB_POOL_OT_keep(PoolOperator):
    bl_idname = "prefab_pool.keep"
    bl_label = "Keep Instances"
    bl_description = "Make the selected instances ordinary objects, which no pool touches again"
    poll_message = staticmethod(_no_instance)

    def run(self, context: Context) -> str:
        return Message("Kept {} instance(s) as ordinary objects", actions.keep(selected(context)))


class PREFAB_POOL_OT_update_instances(KeyedOperator):
    bl_idname = "prefab_pool.update_instances"
    bl_label = "Update Instances"
    bl_description = (
        "Make the pool's instances follow the prefab as it is now. "
        "They keep what was changed on them, their names and their children"
    )

    def run(self, context: Context) -> str:
        updated, partial = actions.update_instances(self.pool(context).key)
        warnings = render_warnings([self.key])
        if partial:
            message = "The changes on {} leave no room for all of the prefab's. Restore drops them"
            warnings.append(Message(message, ", ".join(f'"{name}"' for name in partial)))
        self.warnings = warnings
        if members := self.pool(context).stats.members:
            return Message("Updated {} instance(s) and {} member(s)", updated, f"{members:,}")
        return Message("Updated {} instance(s)", updated)


class PREFAB_POOL_OT_select_instances(KeyedOperator):
    bl_idname = "prefab_pool.select_instances"
    bl_label = "Select Instances of Pool"
    bl_description = "Select the live instances and the crowds of the pool"

    def run(self, context: Context) -> str:
        pool = self.pool(context)
        objects = [obj for instance in pool.instances for obj in instance.objects]
        objects += filter(None, (crowd.object for crowd in pool.crowds))
        return Message("Selected {} object(s)", select_only(context, objects))


class PREFAB_POOL_OT_select_prefab(KeyedOperator):
    bl_idname = "prefab_pool.select_prefab"
    bl_label = "Select Prefab of Pool"
    bl_description = (
        "Select the objects that the pool copies, and bring them back if they are hidden or deleted"
    )

    def run(self, context: Context) -> str:
        prefab = actions.prefab_of_pool(self.pool(context).key)
        was_away = actions.show_prefab(self.key)
        count = select_only(context, getattr(prefab, "all_objects", [prefab]))
        if not count:
            message = (
                'The prefab "{}" is disabled or in a hidden collection. Show it in the Outliner.'
            )
            if not was_away:
                raise PoolError(message, prefab.name)
            self.warnings = [Message(message, prefab.name)]
        return Message("Selected {} object(s)", count)


class PREFAB_POOL_OT_hide_prefab(KeyedOperator):
    bl_idname = "prefab_pool.hide_prefab"
    bl_label = "Hide Prefab of Pool"
    bl_description = (
        "Take the prefab out of the scene without changing what is spawned. "
        "Select Prefab brings it back"
    )

    def run(self, context: Context) -> str:
        prefab = actions.prefab_of_pool(self.pool(context).key)
        hidden_prefabs.hide(prefab)
        self.warnings = render_warnings([self.key])
        return Message('Hid "{}". Select Prefab brings it back', prefab.name)


classes = (
    PREFAB_POOL_OT_recycle,
    PREFAB_POOL_OT_recycle_all,
    PREFAB_POOL_OT_keep,
    PREFAB_POOL_OT_update_instances,
    PREFAB_POOL_OT_select_instances,
    PREFAB_POOL_OT_select_prefab,
    PREFAB_POOL_OT_hide_prefab,
)
