"""The Clips panel: how fast each clip of a pool moves, and where its model looks."""

import bpy
from bpy.types import Context, UILayout

from ..operators.properties import active_key
from ..pool.editor import overview, speeds
from .panels import PoolSubpanel
from .widgets import figure, paragraph


class PREFAB_POOL_PT_clips(PoolSubpanel):
    bl_label = "Clips"
    bl_order = 4

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(overview.clips(active_key(context)))

    def draw(self, context: Context) -> None:
        layout, key = self.layout, active_key(context)
        settings, listed = context.scene.prefab_pool_settings, speeds.listed(key)
        layout.operator("prefab_pool.measure_clips")
        split = layout.split(factor=0.45)
        split.enabled = context.mode == "OBJECT"
        split.label(text="Forward")
        split.prop(settings, "forward", text="")
        if settings.forward == "MEASURED" and (axis := speeds.measured_forward(key)):
            figure(layout, "Looks Along", axis)
        if any(clip.has_no_stride for clip in listed):
            text = "A marked clip plants no feet. To use it as a gait, click it and give its speed."
            paragraph(layout, context, text, "INFO")
        column = layout.column(align=True)
        for clip in listed:
            _draw_clip(column.split(factor=0.45, align=True), clip, context)


def _draw_clip(layout: UILayout, clip: speeds.ClipSpeed, context: Context) -> None:
    layout.label(text=clip.name, translate=False)
    row, units, shown = layout.row(align=True), context.scene.unit_settings, "?"
    if clip.speed is not None:
        speed = clip.speed * units.scale_length
        shown = bpy.utils.units.to_string(units.system, "VELOCITY", speed, precision=3)
    icon = "ERROR" if clip.has_no_stride else "NONE"
    button = row.operator("prefab_pool.set_clip_speed", text=shown, icon=icon, translate=False)
    button.clip, button.speed = clip.name, clip.speed or 0
    if clip.is_set:
        button = row.operator("prefab_pool.set_clip_speed", text="", icon="LOOP_BACK")
        button.clip, button.reset = clip.name, True


classes = (PREFAB_POOL_PT_clips,)
