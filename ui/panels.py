"""The Pool tab of the sidebar."""

import bpy
from bpy.types import Context, UILayout

from ..operators import messages
from ..operators.properties import PREFAB_POOL_PG_list, active_key, active_pool, panel_state
from ..pool.editor import overview
from . import status
from .menus import draw_placements
from .widgets import SidebarPanel, figure, paragraph


class PREFAB_POOL_PT_pools(SidebarPanel):
    bl_label = "Prefab Pool"

    def draw(self, context: Context) -> None:
        layout = self.layout
        pools = overview.pools()
        if not pools:
            paragraph(layout, context, "Select an object to spawn and fire copies of it.")
        row = layout.row(align=True)
        row.scale_y = 1 if pools else 1.4
        row.operator("prefab_pool.new_pool")
        row.menu("PREFAB_POOL_MT_new", text="", icon="DOWNARROW_HLT")
        state = panel_state(context)
        if not pools:
            layout.operator("prefab_pool.new_pool_from_file", icon="FILE")
            layout.operator("prefab_pool.add_sample", icon="ARMATURE_DATA")
        if pools:
            layout.template_list(
                "PREFAB_POOL_UL_pools", "", bpy.data, "texts", state, "row", rows=3
            )
            row = layout.row()
            row.enabled = context.mode == "OBJECT"
            row.prop(context.scene.prefab_pool_settings, "size")
            self._draw_buttons(layout, state)
            for warning in status.render_warnings():
                paragraph(layout.box(), context, warning, "ERROR")
        if findings := overview.findings():
            box = layout.box()
            for finding in findings[:5]:
                paragraph(box, context, finding, "ERROR")
            box.operator("prefab_pool.check", text="Repair").repair = True

    def _draw_buttons(self, layout: UILayout, state: PREFAB_POOL_PG_list) -> None:
        row = layout.row(align=True)
        row.scale_y = 1.4
        row.operator("prefab_pool.spawn", text="Spawn")
        row.operator("prefab_pool.add_emitter")
        row.operator("prefab_pool.use_as_emitter", text="", icon="OBJECT_ORIGIN")
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator("prefab_pool.recycle", text="Recycle").delay = state.delay
        row.operator("prefab_pool.recycle_all", text="Recycle All")
        column.prop(state, "delay")
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator("prefab_pool.select_prefab", text="Select Prefab")
        row.operator("prefab_pool.hide_prefab", text="Hide Prefab")
        column.operator("prefab_pool.update_instances")


class PoolSubpanel(SidebarPanel):
    bl_parent_id = "PREFAB_POOL_PT_pools"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(overview.pools())


class PREFAB_POOL_PT_place(PoolSubpanel):
    bl_label = "Spawn Many"
    bl_order = 2

    def draw(self, _context: Context) -> None:
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        draw_placements(grid)


class PREFAB_POOL_PT_crowds(PoolSubpanel):
    bl_label = "Crowds"
    bl_order = 3

    def draw(self, context: Context) -> None:
        layout = self.layout
        for name, count in overview.crowds(active_key(context)).items():
            row = layout.row(align=True)
            row.label(text=name, icon="COMMUNITY", translate=False)
            row.label(text=f"{count:,}", translate=False)
            promote = row.operator("prefab_pool.spawn", text="", icon="OBJECT_DATA")
            promote.output, promote.crowd, promote.count = "PROMOTE", name, 1
            row.operator("prefab_pool.remove_crowd", text="", icon="X").crowd = name
        row = layout.row(align=True)
        for placement, button in (
            ("SCATTER", row.operator("prefab_pool.spawn", text="Spawn Members")),
            ("SURFACE", row.operator("prefab_pool.spawn", text="On Surface")),
        ):
            button.output, button.placement, button.count = "CROWD", placement, 100


class PREFAB_POOL_PT_actions(PoolSubpanel):
    bl_label = "Actions"
    bl_order = 5
    bl_translation_context = messages.CONTEXT

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.operator("prefab_pool.select_instances", text="Select Instances")
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        grid.operator("prefab_pool.prewarm", text="Prewarm")
        grid.operator("prefab_pool.trim", text="Trim")
        grid.operator("prefab_pool.park", text="Park")
        grid.operator("prefab_pool.check", text="Check")
        row = layout.row(align=True)
        row.operator("prefab_pool.clear", text="Clear")
        row.operator("prefab_pool.clear_all", text="Clear All")


class PREFAB_POOL_PT_settings(PoolSubpanel):
    bl_label = "Settings"
    bl_order = 6

    def draw(self, context: Context) -> None:
        layout = self.layout
        settings = context.scene.prefab_pool_settings
        if context.mode != "OBJECT":
            layout.label(text="Switch to Object Mode", icon="INFO")
        column = layout.column()
        column.enabled = context.mode == "OBJECT"
        column.prop(settings, "max_size")
        for name in ("overflow", "extra_children"):
            split = column.split(factor=0.45)
            split.active = name != "overflow" or settings.max_size > 0
            split.label(text=settings.bl_rna.properties[name].name)
            split.prop(settings, name, text="")
        for name in ("copy_data", "warm", "persistent"):
            column.prop(settings, name)


class PREFAB_POOL_PT_statistics(PoolSubpanel):
    bl_label = "Statistics"
    bl_order = 7

    def draw(self, context: Context) -> None:
        pool = active_pool(context)
        assert pool is not None
        stats = pool.stats
        layout = self.layout
        column = layout.column(align=True)
        figure(column, "Live", stats.live)
        figure(column, "Idle", stats.idle)
        figure(column, "Baked", stats.baked)
        if stats.members:
            figure(column, "Members", f"{stats.members:,}")
            figure(column, "Models", stats.models)
        figure(column, "Created", stats.created)
        figure(column, "Reuse Rate", f"{stats.reuse_rate:.0%}")
        figure(column, "Peak", stats.peak)
        figure(column, "Pending Delays", stats.pending)


classes = (
    PREFAB_POOL_PT_pools,
    PREFAB_POOL_PT_place,
    PREFAB_POOL_PT_crowds,
    PREFAB_POOL_PT_actions,
    PREFAB_POOL_PT_settings,
    PREFAB_POOL_PT_statistics,
)
