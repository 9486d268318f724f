"""Filling, emptying and checking pools."""

from bpy.props import BoolProperty, IntProperty
from bpy.types import Context, Event

from .. import all_pools, audit, clear, clear_all, park
from ..pool.editor import actions, overview
from ..pool.errors import Message
from . import messages
from .base import KeyedOperator, PoolOperator, Result, no_pools
from .properties import active_key


class PREFAB_POOL_OT_prewarm(KeyedOperator):
    bl_idname = "prefab_pool.prewarm"
    bl_label = "Prewarm Pool"
    bl_description = "Make idle instances ahead of time"

    count: IntProperty(
        name="Count",
        description="How many instances should be idle",
        default=10,
        min=0,
        soft_max=1000,
    )

    def run(self, context: Context) -> str:
        return Message("Made {} idle instance(s)", self.pool(context).prewarm(self.count))


class PREFAB_POOL_OT_trim(KeyedOperator):
    bl_idname = "prefab_pool.trim"
    bl_label = "Trim Pool"
    bl_description = "Destroy idle instances"

    keep: IntProperty(name="Keep", description="How many idle instances to keep", min=0)

    def run(self, context: Context) -> str:
        return Message("Destroyed {} idle instance(s)", self.pool(context).trim(self.keep))


def _confirm(
    operator: PoolOperator, context: Context, event: Event, pools: list[overview.PoolSummary]
) -> Result:
    in_use, members = sum(p.in_use for p in pools), sum(p.stats.members for p in pools)
    if not in_use + members:
        return operator.execute(context)
    message = "This destroys {} instance(s) and {} member(s) in the scene"
    return context.window_manager.invoke_confirm(
        operator,
        event,
        message=messages.label(Message(message, in_use, f"{members:,}")),
        confirm_text="Clear",
        icon="WARNING",
    )


class PREFAB_POOL_OT_clear(KeyedOperator):
    bl_idname = "prefab_pool.clear"
    bl_label = "Clear Pool"
    bl_description = "Destroy the pool with its live and idle instances. The prefab stays"
    bl_options = {"UNDO"}

    def invoke(self, context: Context, event: Event) -> Result:
        pool = overview.pools().get(self.key or active_key(context))
        return _confirm(self, context, event, [pool] if pool else [])

    def run(self, context: Context) -> str:
        clear(self.pool(context).key)
        actions.note_findings([])
        return Message('Cleared "{}"', self.key)


class PREFAB_POOL_OT_clear_all(PoolOperator):
    bl_idname = "prefab_pool.clear_all"
    bl_label = "Clear All Pools"
    bl_description = "Destroy every pool with its live and idle instances. The prefabs stay"
    bl_options = {"UNDO"}
    poll_message = staticmethod(no_pools)

    def invoke(self, context: Context, event: Event) -> Result:
        return _confirm(self, context, event, list(overview.pools().values()))

    def run(self, context: Context) -> str:
        count = len(all_pools())
        clear_all()
        actions.note_findings([])
        return Message("Cleared {} pool(s)", count)


class PREFAB_POOL_OT_park(PoolOperator):
    bl_idname = "prefab_pool.park"
    bl_label = "Park Idle Instances"
    bl_description = "Move the idle instances of warm pools out of the scene"

    poll_message = staticmethod(no_pools)

    def run(self, context: Context) -> str:
        park()
        return "Idle instances are in the cache"


class PREFAB_POOL_OT_check(PoolOperator):
    bl_idname = "prefab_pool.check"
    bl_label = "Check Pools"
    bl_description = "Look for pools and offline data that edits have broken"

    repair: BoolProperty(
        name="Repair", description="Mend what can be mended", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> str:
        findings = audit(repair=self.repair)
        left = [finding for finding in findings if not finding.repaired]
        actions.note_findings([finding.message for finding in left])
        for finding in left:
            self.tell("WARNING", finding.message)
        if not findings:
            return "All is well"
        return Message("Found {} problem(s), repaired {}", len(findings), len(findings) - len(left))


classes = (
    PREFAB_POOL_OT_prewarm,
    PREFAB_POOL_OT_trim,
    PREFAB_POOL_OT_clear,
    PREFAB_POOL_OT_clear_all,
    PREFAB_POOL_OT_park,
    PREFAB_POOL_OT_check,
)
