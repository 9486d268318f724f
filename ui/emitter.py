"""The Emitter and Takes sub-panels."""

from bpy.types import Context, UILayout

from .. import all_takes
from ..operators.emitter_properties import PREFAB_POOL_PG_emitter, emitter_of
from ..pool.errors import Message, PoolError
from ..pool.timeline import emitters
from .panels import PoolSubpanel
from .widgets import paragraph


class PREFAB_POOL_PT_emitter(PoolSubpanel):
    bl_label = "Emitter"

    def draw(self, context: Context) -> None:
        layout = self.layout
        obj = context.view_layer.objects.active
        if obj is None:
            layout.label(text="No active object")
        else:
            take = emitters.take_of(obj)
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


class PREFAB_POOL_PT_takes(PoolSubpanel):
    bl_label = "Takes"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.operator("prefab_pool.import_trajectories", icon="IMPORT")
        for take in all_takes():
            column = layout.column(align=True)
            column.label(text=take.name, translate=False)
            row = column.row(align=True)
            row.operator("prefab_pool.bake_take", text="Bake").take = take.name
            button = row.operator("prefab_pool.bake_take", text="As Crowd")
            button.take, button.crowd = take.name, True
            row.operator("prefab_pool.free_bake", text="", icon="X").take = take.name


classes = (PREFAB_POOL_PT_emitter, PREFAB_POOL_PT_takes)
