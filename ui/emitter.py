"""The Emitter sub-panel."""

from bpy.types import Context, UILayout

from .. import all_takes
from ..operators.properties import PREFAB_POOL_PG_emitter, emitter_of
from ..pool.errors import Message, PoolError
from ..pool.timeline import emitters
from .panels import PoolSubpanel
from .widgets import paragraph


class PREFAB_POOL_PT_emitter(PoolSubpanel):
    bl_label = "Emitter"

    def draw(self, context: Context) -> None:
        layout = self.layout
        obj = context.view_layer.objects.active
        take = obj and emitters.take_of(obj)
        if obj is None:
            layout.label(text="No active object")
        else:
            self._draw_settings(layout.column(), obj.prefab_pool_emitter)
            try:
                if take and take.baked and emitters.is_outdated(take, emitter_of(obj)):
                    paragraph(layout, context, "Settings changed since the bake", "ERROR")
                elif take and take.baked:
                    paragraph(
                        layout, context, Message("Baked {} spawn(s)", take.lives), "CHECKMARK"
                    )
            except PoolError as error:
                paragraph(layout, context, error.message, "ERROR")
            row = layout.row(align=True)
            row.operator("prefab_pool.bake", text="Bake")
            row.operator("prefab_pool.free_bake", text="Free Bake")
        # Also those of scripts, and of emitters that were deleted.
        others = [item for item in all_takes() if item != take]
        if others:
            layout.label(text="Other takes:")
        for other in others:
            row = layout.row()
            row.label(text=other.name, translate=False)
            row.operator("prefab_pool.free_bake", text="", icon="X").take = other.name

    def _draw_settings(self, layout: UILayout, settings: PREFAB_POOL_PG_emitter) -> None:
        layout.use_property_split = True
        layout.use_property_decorate = False
        layout.prop(settings, "pool")
        layout.row().prop(settings, "mode", expand=True)
        timing = ("frame_end", "rate") if settings.mode == "RATE" else ("count",)
        ending = ("end_life",) if settings.end_pool else ()
        for group in (
            ("frame_start", *timing, "life"),
            ("axis", "speed", "spread", "gravity", "seed"),
            ("end_pool", *ending),
        ):
            layout.separator(factor=0.5)
            column = layout.column(align=True)
            for name in group:
                column.prop(settings, name)


classes = (PREFAB_POOL_PT_emitter,)
