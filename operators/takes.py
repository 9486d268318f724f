"""Baking takes and freeing them."""

import warnings
from collections.abc import Iterable

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context

from .. import Take, all_takes
from ..pool.editor import overview
from ..pool.emitters import baking
from ..pool.errors import KeptEditsWarning, Message, PoolError
from ..pool.timeline import takes
from .base import PoolOperator, Result, progress, render_warnings


def baked_render_warnings() -> list[str]:
    pools = overview.pools().values()
    return render_warnings(pool.key for pool in pools if pool.stats.baked or pool.stats.models)


class TakeOperator(PoolOperator):
    """Reports where the user's edits to baked objects are kept."""

    def execute(self, context: Context) -> Result:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", KeptEditsWarning)
            result = super().execute(context)
        for each in caught:
            if isinstance(each.message, KeptEditsWarning):
                self.tell("WARNING", each.message.message)
            else:
                warnings.showwarning(each.message, each.category, each.filename, each.lineno)
        return result


class BakeOperator(TakeOperator):
    bl_options = {"UNDO"}

    crowd: BoolProperty(
        name="As Crowd",
        description="Bake to one crowd for each pool, which stays light at any number of lives",
        options={"SKIP_SAVE"},
    )

    def baked(self, take: Take, cautions: Iterable[str] | None = None) -> str:
        cautions = takes.cautions(take) if cautions is None else cautions
        self.warnings = [*cautions, *baked_render_warnings()]
        return Message("Baked {} spawn(s)", take.lives)


class PREFAB_POOL_OT_bake_take(BakeOperator):
    bl_idname = "prefab_pool.bake_take"
    bl_label = "Bake Take"
    bl_description = "Bake the lives of this take, in place of its last bake"
    bl_options = {"UNDO", "INTERNAL"}

    take: StringProperty(name="Take", description="Name of the take", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        take = Take(self.take)
        with progress(context, 1) as advance:
            takes.rebake(take, advance, crowd=self.crowd)
        return self.baked(take)


class PREFAB_POOL_OT_free_bake(TakeOperator):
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
        take = Take(self.take) if self.take else obj and baking.take_of(obj)
        if take not in all_takes():
            raise PoolError("Nothing is baked")
        baking.free(take)
        return Message('Freed the bake of "{}"', take.name)


classes = (
    PREFAB_POOL_OT_bake_take,
    PREFAB_POOL_OT_free_bake,
)
