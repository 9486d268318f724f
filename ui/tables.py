"""The options of Import Trajectories in the file browser, below what the chosen file holds."""

from typing import Any

from bpy.types import Context, Panel, UILayout

from ..operators.messages import CONTEXT
from ..pool.timeline.tables import importing
from .widgets import paragraph


class ImportPanel(Panel):
    bl_space_type = "FILE_BROWSER"
    bl_region_type = "TOOL_PROPS"
    bl_parent_id = "FILE_PT_operator"
    bl_translation_context = CONTEXT

    @classmethod
    def poll(cls, context: Context) -> bool:
        operator = context.space_data.active_operator
        return bool(operator and operator.bl_idname == "PREFAB_POOL_OT_import_trajectories")

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.draw_options(context, context.space_data.active_operator)

    def draw_options(self, context: Context, operator: Any) -> None:
        raise NotImplementedError


def _prop_if(layout: UILayout, operator: Any, name: str, *, is_used: bool) -> None:
    row = layout.row()
    row.active = is_used
    row.prop(operator, name)


def _switched(layout: UILayout, operator: Any, name: str, *, text: str) -> None:
    """Draw a field behind its checkbox."""
    row = layout.row(align=True, heading=text, heading_ctxt=CONTEXT)
    row.prop(operator, f"use_{name}", text="")
    field = row.row()
    field.active = getattr(operator, f"use_{name}")
    field.prop(operator, name, text="", placeholder="Automatic")


class PREFAB_POOL_PT_import_table(ImportPanel):
    bl_label = "Table"

    def draw_options(self, context: Context, operator: Any) -> None:
        layout, found = self.layout, importing.describe(operator.filepath, operator.form())
        box = layout.box().column(align=True)
        if found is None:
            paragraph(box, context, "Choose a file to see what it holds.")
        else:
            for line in found.lines:
                paragraph(box, context, line, "ERROR" if found.is_refused else "NONE")
        column = layout.column()
        column.prop(operator, "columns", placeholder="x=east, y=north")
        _prop_if(column, operator, "fps", is_used=not (found and found.has_rate))
        _prop_if(column, operator, "unit", is_used=not (found and found.has_unit))
        column.prop(operator, "window", placeholder="60, 90")
        column.prop(operator, "origin", placeholder="Automatic")


class PREFAB_POOL_PT_import_take(ImportPanel):
    bl_label = "Take"

    def draw_options(self, _context: Context, operator: Any) -> None:
        column = self.layout.column()
        column.prop(operator, "key")
        column.prop(operator, "types", placeholder="truck=trucks")
        column.prop(operator, "take", placeholder="Automatic")
        _switched(column, operator, "start", text="Start")
        column.prop(operator, "set_range")
        column.prop(operator, "crowd")


class PREFAB_POOL_PT_import_walking(ImportPanel):
    bl_label = "Walking"

    def draw_options(self, _context: Context, operator: Any) -> None:
        column = self.layout.column()
        column.prop(operator, "face")
        _switched(column, operator, "gaits", text="Gaits")
        column.prop(operator, "action")
        column.prop(operator, "loop")
        column.prop(operator, "ground")
        _prop_if(column, operator, "tilt", is_used=bool(operator.ground))


classes = (PREFAB_POOL_PT_import_table, PREFAB_POOL_PT_import_take, PREFAB_POOL_PT_import_walking)
