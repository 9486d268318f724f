"""The Active Object sub-panel."""

from bpy.types import Context, UILayout

from ..operators import messages
from ..operators.offline_data import KIND_ITEMS
from ..pool.editor import member_tools, overview, tint
from ..pool.editor.overview import PrefabStatus
from ..pool.errors import Message
from . import status
from .widgets import SidebarPanel, figure, paragraph

_KIND_NAMES = {identifier: name for identifier, name, _description in KIND_ITEMS}


class PREFAB_POOL_PT_object(SidebarPanel):
    bl_label = "Active Object"
    bl_parent_id = "PREFAB_POOL_PT_pools"
    bl_order = 1

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = context.view_layer.objects.active
        if obj is None or member_tools.viewport_fields(obj):
            return False
        found = status.of(obj)
        return bool(overview.role(obj) or (found and found.prefab))

    def draw(self, context: Context) -> None:
        obj = context.view_layer.objects.active
        if role := overview.role(obj):
            self._draw_instance(self.layout, context, *role)
        elif found := status.of(obj):
            self._draw_prefab(self.layout, context, found)

    def _draw_instance(self, layout: UILayout, context: Context, key: str, state: str) -> None:
        role = {"LIVE": 'Instance of "{}"', "BAKED": 'Baked instance of "{}"'}
        text = Message(role.get(state, 'Idle instance of "{}"'), key)
        paragraph(layout, context, text, "DUPLICATE")
        if state != "LIVE":
            return
        settings = context.scene.prefab_pool_settings
        layout.row().prop(settings, "color")
        if settings.color[:] != (1, 1, 1, 1) and not tint.is_shown(key):
            layout.operator("prefab_pool.show_color", icon="MATERIAL").key = key
        row = layout.row(align=True)
        row.operator("prefab_pool.restore", text="Restore")
        row.operator("prefab_pool.keep", text="Keep", text_ctxt=messages.CONTEXT)
        row.operator("prefab_pool.demote", text="Demote")

    def _draw_prefab(self, layout: UILayout, context: Context, found: PrefabStatus) -> None:
        text = Message('Prefab "{}"', found.prefab)
        paragraph(layout, context, text, "OUTLINER_OB_GROUP_INSTANCE")
        if found.error:
            paragraph(layout, context, found.error, "ERROR")
        else:
            self._draw_kind(layout.column(align=True), found)
            if not found.changed:
                paragraph(layout, context, "Offline data is up to date", "CHECKMARK")
                return
            paragraph(layout, context, "Differs from its offline data", "ERROR")
        column = layout.column(align=True)
        button = column.operator("prefab_pool.generate_offline_data", text="Update Offline Data")
        button.update, button.kind = True, found.kind or "AUTO"
        if not found.error:
            column.operator("prefab_pool.restore", text="Restore")

    def _draw_kind(self, layout: UILayout, found: PrefabStatus) -> None:
        split = layout.split(factor=0.6)
        left = split.row()
        left.alignment = "RIGHT"
        left.label(text="Kind")
        name = messages.label(_KIND_NAMES[found.kind])
        split.operator_menu_enum("prefab_pool.set_kind", "kind", text=name, translate=False)
        figure(layout, "Parts", found.parts)


classes = (PREFAB_POOL_PT_object,)
