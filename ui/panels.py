"""The Pool tab of the sidebar."""

import bpy
from bpy.types import Context, UILayout

from ..operators import messages
from ..operators.offline_data import KIND_ITEMS
from ..operators.properties import PREFAB_POOL_PG_list, active_key, active_pool, panel_state
from ..pool.editor import overview
from ..pool.editor.overview import PrefabStatus
from ..pool.errors import Message
from . import status
from .widgets import SidebarPanel, figure, paragraph

_KIND_NAMES = {identifier: name for identifier, name, _description in KIND_ITEMS}


class PREFAB_POOL_PT_pools(SidebarPanel):
    bl_label = "Prefab Pool"

    def draw(self, context: Context) -> None:
        layout = self.layout
        pools = overview.pools()
        row = layout.row(align=True)
        if not pools:
            paragraph(row, context, "Select the object to reuse, then make a pool from it.")
            row = layout.row(align=True)
        row.operator("prefab_pool.new_pool")
        row.menu("PREFAB_POOL_MT_new", text="", icon="DOWNARROW_HLT")
        state = panel_state(context)
        if pools:
            layout.template_list(
                "PREFAB_POOL_UL_pools", "", bpy.data, "texts", state, "row", rows=3
            )
            self._draw_buttons(layout, state)
        if any(pool.hidden for pool in pools.values()):
            box = layout.box()
            text = (
                "Instances that a delay has hidden still export and collide until they are parked."
            )
            paragraph(box, context, text, "INFO")
            box.operator("prefab_pool.park", text="Park")
        findings = state.findings.splitlines() or overview.unreadable()
        if findings:
            box = layout.box()
            for finding in findings[:5]:
                paragraph(box, context, finding, "ERROR")
            box.operator("prefab_pool.check", text="Repair").repair = True

    def _draw_buttons(self, layout: UILayout, state: PREFAB_POOL_PG_list) -> None:
        row = layout.row()
        row.scale_y = 1.4
        row.operator("prefab_pool.spawn", text="Spawn", icon="ADD")
        column = layout.column(align=True)
        column.operator("prefab_pool.recycle").delay = state.delay
        column.prop(state, "delay")
        layout.operator("prefab_pool.recycle_all", text="Recycle All")


class PoolSubpanel(SidebarPanel):
    bl_parent_id = "PREFAB_POOL_PT_pools"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(overview.pools())


class PREFAB_POOL_PT_crowds(PoolSubpanel):
    bl_label = "Crowds"

    def draw(self, context: Context) -> None:
        layout = self.layout
        for name, count in overview.crowds(active_key(context)).items():
            row = layout.row(align=True)
            row.label(text=name, icon="COMMUNITY", translate=False)
            row.label(text=f"{count:,}", translate=False)
            promote = row.operator("prefab_pool.spawn", text="", icon="OBJECT_DATA")
            promote.output, promote.crowd, promote.count = "PROMOTE", name, 1
            row.operator("prefab_pool.remove_crowd", text="", icon="X").crowd = name
        button = layout.operator("prefab_pool.spawn", text="Spawn Members", icon="ADD")
        button.output, button.placement, button.count = "CROWD", "SCATTER", 100


class PREFAB_POOL_PT_actions(PoolSubpanel):
    bl_label = "Actions"
    bl_translation_context = messages.CONTEXT

    def draw(self, _context: Context) -> None:
        layout = self.layout
        column = layout.column(align=True)
        column.operator("prefab_pool.select_instances", text="Select Instances")
        column.operator("prefab_pool.select_prefab", text="Select Prefab")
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


class PREFAB_POOL_PT_object(SidebarPanel):
    bl_label = "Active Object"
    bl_parent_id = "PREFAB_POOL_PT_pools"

    def draw(self, context: Context) -> None:
        layout = self.layout
        obj = context.view_layer.objects.active
        if obj is None:
            layout.label(text="No active object")
        elif role := overview.role(obj):
            self._draw_instance(layout, context, *role, status.of(obj))
        elif found := status.of(obj):
            self._draw_prefab(layout, context, found)

    def _draw_instance(
        self, layout: UILayout, context: Context, key: str, state: str, found: PrefabStatus | None
    ) -> None:
        role = {"LIVE": 'Instance of "{}"', "BAKED": 'Baked instance of "{}"'}
        text = Message(role.get(state, 'Idle instance of "{}"'), key)
        paragraph(layout, context, text, "DUPLICATE")
        if found and found.kind:
            self._draw_snapshot(layout, found.kind, found.parts)
        if state == "LIVE":
            layout.operator("prefab_pool.restore", text="Restore")

    def _draw_prefab(self, layout: UILayout, context: Context, found: PrefabStatus) -> None:
        if found.prefab is None:
            layout.label(text="Not a prefab yet", icon="OBJECT_DATA")
            layout.operator("prefab_pool.generate_offline_data")
            return
        paragraph(
            layout, context, Message('Prefab "{}"', found.prefab), "OUTLINER_OB_GROUP_INSTANCE"
        )
        if found.error:
            paragraph(layout, context, found.error, "ERROR")
        else:
            self._draw_snapshot(layout, found.kind, found.parts)
            if found.changed:
                layout.label(text="Changed since the snapshot", icon="ERROR")
            else:
                layout.label(text="Snapshot is up to date", icon="CHECKMARK")
        text = "Update Offline Data" if found.has_offline_data else "Generate Offline Data"
        button = layout.operator("prefab_pool.generate_offline_data", text=text)
        button.update, button.kind = True, found.kind or "AUTO"

    def _draw_snapshot(self, layout: UILayout, kind: str, parts: int) -> None:
        column = layout.column(align=True)
        figure(column, "Kind", messages.label(_KIND_NAMES[kind]))
        figure(column, "Parts", parts)


classes = (
    PREFAB_POOL_PT_pools,
    PREFAB_POOL_PT_crowds,
    PREFAB_POOL_PT_actions,
    PREFAB_POOL_PT_settings,
    PREFAB_POOL_PT_statistics,
    PREFAB_POOL_PT_object,
)
