"""The Takes sub-panel."""

from bpy.types import Context

from .. import all_takes
from .panels import PoolSubpanel
from .widgets import paragraph


class PREFAB_POOL_PT_takes(PoolSubpanel):
    bl_label = "Takes"
    bl_order = 4

    def draw(self, context: Context) -> None:
        layout = self.layout
        paragraph(layout, context, "A take holds the shots of an emitter, a table or a script.")
        layout.operator("prefab_pool.import_trajectories", icon="IMPORT")
        for take in all_takes():
            column = layout.column(align=True)
            column.label(text=take.name, translate=False)
            row = column.row(align=True)
            row.operator("prefab_pool.bake_take", text="Bake").take = take.name
            button = row.operator("prefab_pool.bake_take", text="As Crowd")
            button.take, button.crowd = take.name, True
            row.operator("prefab_pool.free_bake", text="", icon="X").take = take.name
        layout.operator("prefab_pool.export", icon="EXPORT")


classes = (PREFAB_POOL_PT_takes,)
