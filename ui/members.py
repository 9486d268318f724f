"""The Members sub-panel, for the crowd that is the active object."""

from bpy.types import Context, Menu, UILayout

from ..operators import messages
from ..operators.members import edited_crowds, offered_clips
from ..pool.editor import member_tools, overview
from .widgets import SidebarPanel, paragraph


def _draw_tools(layout: UILayout) -> None:
    context = messages.CONTEXT
    layout.operator("prefab_pool.turn_members", text="Turn", text_ctxt=context)
    layout.operator("prefab_pool.scale_members", text="Scale", text_ctxt=context)
    layout.menu("PREFAB_POOL_MT_member_clips")
    layout.operator("prefab_pool.set_member_color", text="Set Color")
    layout.menu("PREFAB_POOL_MT_member_pools")
    layout.operator("prefab_pool.promote_members", text="Promote")


class PREFAB_POOL_MT_member_clips(Menu):
    bl_label = "Set Clip"
    bl_description = "Have the selected members play another clip"

    def draw(self, context: Context) -> None:
        layout = self.layout
        for name in offered_clips(context):
            layout.operator("prefab_pool.set_member_clip", text=name, translate=False).action = name
        layout.operator("prefab_pool.set_member_clip", text="As the Prefab").action = ""


class PREFAB_POOL_MT_member_pools(Menu):
    bl_label = "Move to Pool"
    bl_description = "Replace the selected members by those of another pool, in the same places"

    def draw(self, context: Context) -> None:
        own = {crowd.key for crowd in edited_crowds(context, with_selection=True)}
        keys = [key for key in overview.pools() if {key} != own]
        for key in keys:
            self.layout.operator("prefab_pool.move_members", text=key, translate=False).key = key
        if not keys:
            self.layout.label(text="There is no other pool")


class PREFAB_POOL_MT_members(Menu):
    bl_label = "Members"

    def draw(self, _context: Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        self.layout.operator("prefab_pool.edit_members")
        _draw_tools(self.layout)


class PREFAB_POOL_PT_members(SidebarPanel):
    bl_label = "Members"
    bl_parent_id = "PREFAB_POOL_PT_pools"
    bl_order = 1

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = context.view_layer.objects.active
        return bool(obj and (member_tools.viewport_fields(obj) or member_tools.crowds_among([obj])))

    def draw(self, context: Context) -> None:
        layout, obj = self.layout, context.view_layer.objects.active
        assert obj is not None
        if edited_crowds(context) and context.tool_settings.mesh_select_mode[0]:
            paragraph(
                layout,
                context,
                "Select the points at their feet, with X-Ray if they are covered. "
                "G moves members, and X deletes them.",
            )
            grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
            _draw_tools(grid)
            layout.prop(context.space_data.shading, "show_xray", text="X-Ray")
        elif member_tools.crowds_among([obj]):
            paragraph(layout, context, "Move, delete and change single members in Edit Mode.")
            layout.operator("prefab_pool.edit_members", icon="EDITMODE_HLT")
        if fields := member_tools.viewport_fields(obj):
            amount, proxy = fields
            layout.prop(*amount, text="Viewport Amount", slider=True)
            layout.prop(*proxy, text="Boxes in Viewport")


classes = (
    PREFAB_POOL_MT_member_clips,
    PREFAB_POOL_MT_member_pools,
    PREFAB_POOL_MT_members,
    PREFAB_POOL_PT_members,
)
